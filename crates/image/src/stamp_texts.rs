//! Finds the texts of stamps in plain bytes, and puts a mark for their form in their place.

use std::cmp::Reverse;
use std::ops::Range;

use testsieve_core::build::Stamp;

use crate::digest::Digest;

/// The length of a mark. No shorter text is masked.
pub const SHORTEST_STAMP: usize = 5;
/// Follows the mark of a stamp whose length counts.
const FILLER: u8 = 0x80;

pub struct Hit {
    pub range: Range<usize>,
    /// Stands for the stamp's form. It holds no ASCII.
    pub mark: [u8; SHORTEST_STAMP],
}

/// In rising order, and of overlapping ones the first and longest. USB descriptors are UTF-16.
pub fn find(stamps: &[Stamp], bytes: &[u8]) -> Vec<Hit> {
    let mut hits = Vec::new();
    for stamp in stamps.iter().filter(|it| (SHORTEST_STAMP..=bytes.len()).contains(&it.text.len()))
    {
        let wide: Vec<u8> = stamp.text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (encoding, text) in [("narrow", stamp.text.as_bytes()), ("wide", &wide)] {
            let hit = |start| {
                let digest = Digest::new(encoding).tag(&stamp.form).finish();
                Hit {
                    range: start..start + text.len(),
                    mark: std::array::from_fn(|at| digest[at] | 0x80),
                }
            };
            hits.extend(memchr::memmem::find_iter(bytes, text).map(hit));
        }
    }
    hits.retain(|hit| hit.range.len() >= SHORTEST_STAMP);
    hits.sort_by_key(|hit| (hit.range.start, Reverse(hit.range.end)));
    hits.dedup_by(|next, kept| next.range.start < kept.range.end);
    hits
}

/// With each stamp's mark in its place, so shorter.
pub fn shortened(stamps: &[Stamp], bytes: &[u8]) -> Vec<u8> {
    let (mut marked, mut done) = (Vec::new(), 0);
    for hit in find(stamps, bytes) {
        marked.extend([&bytes[done..hit.range.start], &hit.mark].concat());
        done = hit.range.end;
    }
    marked.extend(&bytes[done..]);
    marked
}

/// How a stamp's string goes on.
pub enum Sequel {
    NextStamp,
    /// It ends with the NUL at this offset.
    Terminator(usize),
    Unterminated,
}

/// How the string goes on after the first of `hits`.
pub fn sequel(bytes: &[u8], hits: &[Hit]) -> Sequel {
    let (start, next) = (hits[0].range.end, hits.get(1).map(|next| next.range.start));
    let is_text = |byte: &&u8| **byte >= b' ' || b"\t\n\r\x1b".contains(byte);
    let end = start + bytes[start..next.unwrap_or(bytes.len())].iter().take_while(is_text).count();
    match bytes.get(end) {
        _ if next == Some(end) => Sequel::NextStamp,
        Some(0) => Sequel::Terminator(end),
        _ => Sequel::Unterminated,
    }
}

/// Marks the stamps in place. The rest of a stamp's string moves up and zeros follow it, so that
/// a stamp's length does not count where the string has room to grow.
pub fn blank(stamps: &[Stamp], bytes: &mut [u8]) {
    let hits = find(stamps, bytes);
    // Everything before `read` has been dealt with, and its result ends at `written`.
    let (mut read, mut written) = (0, 0);
    for (index, hit) in hits.iter().enumerate() {
        let sequel = sequel(bytes, &hits[index..]);
        bytes.copy_within(read..hit.range.start, written);
        written += hit.range.start - read;
        bytes[written..][..SHORTEST_STAMP].copy_from_slice(&hit.mark);
        (read, written) = (hit.range.end, written + SHORTEST_STAMP);
        let (end, filler) = match sequel {
            Sequel::NextStamp => continue,
            Sequel::Terminator(end) => (end, 0),
            Sequel::Unterminated => (read, FILLER),
        };
        bytes.copy_within(read..end, written);
        bytes[written + end - read..end].fill(filler);
        (read, written) = (end, end);
    }
}
