//! Fingerprints of firmware images: equal when two builds put the same thing on the target.
//!
//! Only what is known not to matter is left out. A file that cannot be understood, in whole or in
//! part, counts by all its bytes.

mod archive;
mod budget;
pub mod code;
mod content;
mod digest;
mod dynamic;
mod elf;
mod elf_digest;
pub mod image_parts;
mod linkage;
mod mask;
mod original;
pub mod package;
mod records;
mod runs;
mod sections;
mod stamp_names;
mod stamp_symbols;
mod stamp_texts;
mod symbols;
pub mod wrapping;

use digest::Digest;
use elf::Elf;

pub use archive::{archive_members, members_defining, thin_archive_members};
pub use content::{text_in, unstamped};
pub use original::{Original, encoding_of};
pub use runs::Runs;
pub use stamp_symbols::{Unmasked, unmasked_symbols};
pub use stamp_texts::SHORTEST_STAMP;
pub use symbols::{Symbol, symbols};

/// How a file was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Elf,
    Archive,
    /// Any other format, and damaged files.
    Bytes,
}

/// What a built file amounts to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub digest: [u8; 32],
    pub kind: Kind,
    /// The stamp symbols that were masked or lie in `.bss`: sorted, and spelled as configured.
    pub masked: Vec<String>,
    /// The shared libraries in `DT_NEEDED`.
    pub needed: Vec<String>,
    /// The folders in `DT_RPATH` and `DT_RUNPATH`, with `$ORIGIN` unexpanded.
    pub search_path: Vec<String>,
}

impl Image {
    fn new(kind: Kind, digest: Digest) -> Self {
        let digest = digest.finish();
        Self { digest, kind, masked: Vec::new(), needed: Vec::new(), search_path: Vec::new() }
    }
}

/// Fingerprints a file, leaving out the content of the variables named in `stamp_symbols`.
pub fn fingerprint(bytes: &[u8], stamp_symbols: &[String]) -> Image {
    archive::fingerprint(bytes, stamp_symbols)
        .unwrap_or_else(|| fingerprint_member(bytes, stamp_symbols))
}

/// An archive within an archive counts by its bytes, which bounds the recursion.
fn fingerprint_member(bytes: &[u8], stamp_symbols: &[String]) -> Image {
    elf_digest::fingerprint(bytes, stamp_symbols).unwrap_or_else(|| {
        let mut digest = Digest::new("bytes");
        digest.bytes(bytes);
        Image::new(Kind::Bytes, digest)
    })
}

/// The distinct strings in an ELF file's `.comment`, where compilers and linkers name themselves.
pub fn compilers(object_file: &[u8]) -> Vec<String> {
    let Some(elf) = Elf::parse_without_symbols(object_file) else {
        return Vec::new();
    };
    let comment = elf.sections.iter().find(|section| section.name == b".comment");
    let strings = comment.map_or(&[][..], |section| elf.content(section)).split(|&byte| byte == 0);
    let mut seen = std::collections::HashSet::new();
    strings.filter(|string| !string.is_empty() && seen.insert(*string)).map(lossy).collect()
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
