//! Recognises raw, Intel HEX and S-record files that hold nothing but sections of an ELF file.

use std::collections::BTreeSet;

use object::elf;

use crate::elf::Elf;
use crate::lossy;

/// Bytes, and the address that they are loaded at.
type Run = (u64, Vec<u8>);

/// How `encoded` was made from `image`: its format, sections and filler. `None` if it holds
/// anything else, such as a header or a checksum.
pub fn encoding_of(image: &[u8], encoded: &[u8]) -> Option<String> {
    let file = Elf::parse_without_symbols(image)?;
    let sections = loaded_sections(&file);
    let described = |format, runs: &[Run]| Some(format!("{format} {}", describe(&sections, runs)?));
    if let Some(runs) = records(encoded, file.entry) {
        return described("records", &runs);
    }
    let starts = sections.iter().filter(|(_, _, bytes)| encoded.starts_with(bytes));
    starts.into_iter().find_map(|(start, ..)| described("raw", &[(*start, encoded.to_vec())]))
}

/// Load address, name and content, by rising address.
pub fn loaded_sections<'a>(file: &Elf<'a>) -> Vec<(u64, &'a [u8], &'a [u8])> {
    let with_content = file.sections.iter().filter(|it| it.is_allocated() && !it.range.is_empty());
    let loaded = with_content.filter_map(|section| {
        let mut segments = file.segments.iter().filter(|it| it.kind == elf::PT_LOAD);
        let segment = segments.find(|it| it.range.contains(&section.range.start))?;
        let offset = (section.range.start - segment.range.start) as u64;
        Some((segment.physical_address.checked_add(offset)?, section.name, file.content(section)))
    });
    let mut loaded: Vec<_> = loaded.collect();
    loaded.sort_unstable();
    loaded
}

fn describe(sections: &[(u64, &[u8], &[u8])], runs: &[Run]) -> Option<String> {
    let (mut names, mut fillers) = (Vec::new(), BTreeSet::<u8>::new());
    for (start, run) in runs {
        let mut done = 0;
        for (address, name, content) in sections {
            let offset = address.checked_sub(*start).and_then(|it| usize::try_from(it).ok());
            let Some(offset) = offset.filter(|offset| (done..run.len()).contains(offset)) else {
                continue;
            };
            if run[offset..].starts_with(content) {
                fillers.extend(&run[done..offset]);
                names.push(lossy(name));
                done = offset + content.len();
            }
        }
        fillers.extend(&run[done..]);
    }
    // Whether there is room between two sections depends on their sizes.
    fillers.remove(&0);
    (!names.is_empty() && fillers.iter().all(|byte| *byte == 0xff))
        .then(|| format!("{names:?} {fillers:?}"))
}

/// `None` for other formats, and for a start address other than `entry`.
fn records(text: &[u8], entry: u64) -> Option<Vec<Run>> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    let (mut runs, mut base): (Vec<Run>, u64) = (Vec::new(), 0);
    for line in str::from_utf8(text).ok()?.split_ascii_whitespace() {
        let (address, data) = if let Some(digits) = line.strip_prefix(':') {
            let bytes = from_hex(digits)?;
            match bytes[..] {
                [_, high, low, 0, ref data @ .., _] => (base + number(&[high, low]), data.to_vec()),
                [0, _, _, 1, _] => continue,
                [2, _, _, kind @ (2 | 4), high, low, _] => {
                    base = number(&[high, low]) << if kind == 2 { 4 } else { 16 };
                    continue;
                }
                [4, _, _, 3, a, b, c, d, _]
                    if (number(&[a, b]) << 4) + number(&[c, d]) == entry =>
                {
                    continue;
                }
                [4, _, _, 5, a, b, c, d, _] if number(&[a, b, c, d]) == entry => continue,
                _ => return None,
            }
        } else {
            let (kind, digits) = line.strip_prefix('S')?.split_at_checked(1)?;
            let [_, ref body @ .., _] = from_hex(digits)?[..] else { return None };
            match kind.parse().ok()? {
                0 | 5 | 6 => continue,
                width @ 1..=3 => (number(body.get(..=width)?), body[width + 1..].to_vec()),
                7..=9 if body.len() <= 4 && number(body) == entry => continue,
                _ => return None,
            }
        };
        match runs.last_mut() {
            Some((start, run)) if *start + run.len() as u64 == address => run.extend(data),
            _ => runs.push((address, data)),
        }
    }
    Some(runs)
}

fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}
