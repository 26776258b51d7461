//! What a file holds around the code of an ELF file: headers, trailers and other images.

use std::collections::BTreeSet;

use memchr::memmem;

use crate::original::{Original, SAMPLE_SIZE, is_padding};
use crate::runs::Runs;

/// Headers, checksums and signatures lie this near to the image that they belong to.
const MARGIN: usize = 4096;
/// So many digits in a row may be a checksum that is written as text.
const CHECKSUM_DIGITS: usize = 8;

/// A stretch that holds no section of the ELF files.
pub enum Stretch<'a> {
    /// Near to the file's start, or before a section.
    Header(&'a [u8]),
    /// After a section.
    Trailer(&'a [u8]),
    /// Far from every section, so neither of those.
    Other(&'a [u8]),
}

pub fn stretches<'r>(originals: &[&Original], file: &'r Runs) -> Vec<Stretch<'r>> {
    let sections = originals.iter().flat_map(|original| original.contents());
    let sections: Vec<_> =
        sections.filter(|it| it.len() >= SAMPLE_SIZE && !is_padding(it)).collect();
    let mut stretches = Vec::new();
    for (_, run) in &file.runs {
        let places = sections
            .iter()
            .flat_map(|section| memmem::find_iter(run, section).map(|at| (at, at + section.len())));
        let mut done = 0;
        for (start, end) in places.chain([(run.len(), run.len())]).collect::<BTreeSet<_>>() {
            let gap = run.get(done..start).unwrap_or_default();
            let (first, rest) = gap.split_at(gap.len().min(MARGIN));
            let (middle, last) = rest.split_at(rest.len().saturating_sub(MARGIN));
            stretches.push(if done == 0 {
                Stretch::Header(first)
            } else {
                Stretch::Trailer(first)
            });
            stretches.extend(without_padding(middle).map(Stretch::Other));
            stretches.push(if start < end {
                Stretch::Header(last)
            } else {
                Stretch::Trailer(last)
            });
            done = done.max(end);
        }
    }
    stretches
}

fn without_padding(bytes: &[u8]) -> Option<&[u8]> {
    let is_content = |byte: &u8| !is_padding(&[*byte]);
    Some(&bytes[bytes.iter().position(is_content)?..=bytes.iter().rposition(is_content)?])
}

/// The words of four bytes that a checksum or a signature would hardly be: texts, and in a header
/// also small and round numbers. A trailer often has a checksum of one or two bytes.
pub fn legible(bytes: &[u8], is_header: bool) -> Vec<u8> {
    let runs = bytes.chunk_by(|a, b| a.is_ascii_hexdigit() == b.is_ascii_hexdigit());
    let is_number = |run: &[u8]| run.len() >= CHECKSUM_DIGITS && run[0].is_ascii_hexdigit();
    let bytes: Vec<u8> = runs
        .flat_map(|run| if is_number(run) { &[0; CHECKSUM_DIGITS] } else { run })
        .copied()
        .collect();
    let words = bytes.as_chunks::<4>().0;
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b" \"+,-.:=_".contains(byte);
    let is_text = |word: &[u8; 4]| word.iter().all(is_letter);
    let is_plain = |word: &[u8; 4]| {
        word.iter().filter(|byte| is_padding(&[**byte])).count() >= 2
            || word.iter().all(|byte| *byte < b' ')
    };
    let ends_text =
        |word: &[u8; 4]| word[3] == 0 && word.iter().all(|it| *it == 0 || is_letter(it));
    let counts = |(at, word): &(usize, &[u8; 4])| {
        let before = at.checked_sub(1).map(|at| &words[at]);
        let mut neighbours = before.into_iter().chain(words.get(at + 1));
        (is_header && is_plain(word))
            || (is_text(word) && neighbours.any(|it| is_text(it) || is_plain(it) || ends_text(it)))
            || (ends_text(word) && (is_header || before.is_some_and(is_text)))
    };
    let counted = words.iter().enumerate().filter(counts).filter(|(_, word)| !is_padding(*word));
    counted.flat_map(|(_, word)| *word).collect()
}
