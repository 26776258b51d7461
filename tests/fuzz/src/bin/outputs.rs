//! A build's further outputs: packages, HEX, S-record and UF2 files, and images with a header.
#![no_main]

use testsieve_image::wrapping::{self, Stretch};
use testsieve_image::{Original, Runs, package};

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let files = testsieve_fuzz::files(input);
    let [image, other] = ["fw.elf", "other"].map(|name| *files.get(name).unwrap_or(&&[][..]));
    package::members(other);
    let (runs, Some(original)) = (Runs::of(other), Original::parse(image)) else { return };
    let _ = (original.repeated_by(&runs), original.is_in(&runs));
    for stretch in wrapping::stretches(&[&original], &runs) {
        let (Stretch::Header(bytes) | Stretch::Trailer(bytes) | Stretch::Other(bytes)) = stretch;
        assert!(wrapping::legible(bytes, true).len() <= bytes.len());
    }
}
