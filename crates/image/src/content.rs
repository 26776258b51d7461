//! The content of a file of any format: the text in it, and the file without its stamps.

use std::borrow::Cow;
use std::ops::Range;

use testsieve_core::build::Stamp;

use crate::elf::Elf;
use crate::mask::Mask;
use crate::records::Records;
use crate::sections::{self, Role};
use crate::stamp_texts::{self, SHORTEST_STAMP};
use crate::{archive, stamp_symbols};

/// The file in its own format, with marks in place of the stamps that count. It is borrowed if it
/// has none. Only a text file changes its length.
pub fn unstamped<'a>(file: &'a [u8], stamp_symbols: &[String], stamps: &[Stamp]) -> Cow<'a, [u8]> {
    if stamps.is_empty() {
        return file.into();
    }
    let mut marked = file.to_vec();
    if let Some(mut records) = Records::parse(file) {
        records.runs.iter_mut().for_each(|(_, run)| stamp_texts::blank(stamps, run));
        records.write_into(&mut marked);
    } else if file.contains(&0) {
        for range in counted(file, stamp_symbols) {
            stamp_texts::blank(stamps, &mut marked[range]);
        }
        if let Some(way) = (marked != file).then(|| closing_crc(file)).flatten() {
            marked[file.len() - 4..].copy_from_slice(&[b'C', b'R', b'C', way]);
        }
    } else {
        marked = stamp_texts::shortened(stamps, file);
    }
    if marked == file { file.into() } else { marked.into() }
}

/// In which way the file ends with the CRC-32 of all that precedes, as a DFU file does. That tells
/// nothing new, and would change with each stamp.
fn closing_crc(file: &[u8]) -> Option<u8> {
    let (content, end) = file.split_last_chunk::<4>()?;
    let crc = crc32fast::hash(content);
    let ways = [crc, !crc].into_iter().flat_map(|it| [it.to_le_bytes(), it.to_be_bytes()]);
    ways.zip(0..).find_map(|(bytes, way)| (bytes == *end).then_some(way))
}

/// The runs of ASCII in what counts of a file, UTF-16 too. Each is followed by NUL if it ends as a
/// string or a line does, and else by a line feed.
pub fn text_in(file: &[u8], stamp_symbols: &[String]) -> String {
    let mut text = String::new();
    let mut add = |bytes: &[u8]| {
        add_runs(bytes.iter().map(|byte| u16::from(*byte)), &mut text);
        for start in 0..bytes.len().min(2) {
            let pairs = bytes[start..].as_chunks().0.iter();
            add_runs(pairs.map(|pair| u16::from_le_bytes(*pair)), &mut text);
        }
    };
    match Records::parse(file) {
        Some(records) => records.runs.iter().for_each(|(_, run)| add(run)),
        None => counted(file, stamp_symbols).into_iter().for_each(|range| add(&file[range])),
    }
    text
}

fn add_runs(characters: impl Iterator<Item = u16>, text: &mut String) {
    let mut start = text.len();
    for character in characters.chain([0]) {
        if matches!(character, 0x20..0x7f) {
            text.push(char::from(character as u8));
        } else if text.len() - start >= SHORTEST_STAMP {
            text.push(if matches!(character, 0 | 0x0a | 0x0d) { '\0' } else { '\n' });
            start = text.len();
        } else if text.len() > start {
            text.truncate(start);
        }
    }
}

/// All but an ELF file's headers, debug data, symbols, and the variables that are masked whole.
fn counted(file: &[u8], stamp_symbols: &[String]) -> Vec<Range<usize>> {
    let Some(members) = archive::members(file) else {
        return counted_in_member(file, stamp_symbols);
    };
    let members = members.iter().filter(|member| !member.content.is_empty());
    let ranges = members.flat_map(|member| {
        let start = member.content.as_ptr().addr() - file.as_ptr().addr();
        let ranges = counted_in_member(member.content, stamp_symbols).into_iter();
        ranges.map(move |range| start + range.start..start + range.end)
    });
    ranges.collect()
}

fn counted_in_member(bytes: &[u8], names: &[String]) -> Vec<Range<usize>> {
    let mut left_out = Vec::new();
    if let Some(file) = Elf::parse(bytes) {
        left_out = stamp_symbols::find(&file, names).ranges;
        left_out.extend([&file.header, &file.segment_table, &file.section_table].map(Range::clone));
        let sections = file.sections.iter().zip(sections::roles(&file));
        let others = sections.filter(|(_, role)| !matches!(role, Role::Content(_)));
        left_out.extend(others.map(|(section, _)| section.range.clone()));
    }
    Mask::new(left_out).gaps(&(0..bytes.len()))
}
