//! Hashes of files that differ between two builds of the same firmware. A file that holds one
//! differs too.

use aho_corasick::{AhoCorasick, MatchKind};
use sha2::Digest;

/// A hash may be cut short. Fewer bytes could be found by chance.
const LEAST_BYTES: usize = 8;

pub fn hashes_of(content: &[u8]) -> Vec<Vec<u8>> {
    // A CRC is long enough to search for only when it is written as text.
    let crc = crc32fast::hash(content);
    vec![
        format!("{crc:08x}").into(),
        format!("{crc:08X}").into(),
        crc.to_string().into(),
        sha2::Sha256::digest(content).to_vec(),
        sha2::Sha512::digest(content).to_vec(),
        <sha1::Sha1 as sha1::Digest>::digest(content).to_vec(),
        md5::Md5::digest(content).to_vec(),
    ]
}

/// Finds such hashes in a file, as bytes and as hexadecimal text.
pub struct Marks(Option<AhoCorasick>);

impl Marks {
    pub fn new(hashes: &[Vec<u8>]) -> Self {
        let hashes =
            hashes.iter().filter(|it| it.len() >= LEAST_BYTES && it.iter().any(|it| *it != 0));
        let spellings = hashes.flat_map(|hash| [hash, &hash[..LEAST_BYTES]]).flat_map(|hash| {
            let digits: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
            [hash.to_vec(), digits.to_uppercase().into(), digits.into()]
        });
        Self(AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings).ok())
    }

    pub fn are_in(&self, content: &[u8]) -> bool {
        self.0.as_ref().is_some_and(|marks| marks.is_match(content))
    }

    /// For a text, in which a number's length may differ too.
    pub fn replaced(&self, text: &[u8]) -> Vec<u8> {
        let Some(marks) = &self.0 else { return text.into() };
        marks.replace_all_bytes(text, &vec!["<hash>"; marks.patterns_len()])
    }

    pub fn masked(&self, content: &[u8]) -> Vec<u8> {
        let mut masked = content.to_vec();
        let found = self.0.iter().flat_map(|marks| marks.find_iter(content));
        found.for_each(|mark| masked[mark.range()].fill(0));
        masked
    }
}
