//! Holds fingerprints against real builds: what must change them, and what must not.

mod firmware;
mod hosted;
mod image_parts;
mod linked;
mod objects;
mod properties;
mod stamps;
mod workshop;

use testsieve_image::{Image, Kind, fingerprint};

/// Fails if the file was not understood, since falling back to bytes would hide a lost change.
#[track_caller]
fn image(bytes: &[u8]) -> Image {
    let image = fingerprint(bytes, &stamp_symbols());
    assert_ne!(image.kind, Kind::Bytes);
    image
}

#[track_caller]
fn digest(bytes: &[u8]) -> [u8; 32] {
    image(bytes).digest
}

fn stamp_symbols() -> Vec<String> {
    vec!["build_stamp".to_owned()]
}

fn position(bytes: &[u8], needle: &[u8]) -> usize {
    bytes.windows(needle.len()).position(|window| window == needle).unwrap()
}
