//! Attributes unwind data to the code that it describes.

use std::ops::Range;

use foldhash::HashMap;

use super::object_file::{ObjectFile, Relocation, Role};
use crate::elf::Elf;

/// Some bytes of an unwind section.
pub struct Record {
    pub section: usize,
    pub range: Range<usize>,
}

impl Record {
    pub fn relocations<'a>(&self, object: &'a ObjectFile) -> &'a [Relocation] {
        object.sections[self.section].relocations_in(&self.range)
    }
}

/// The records of each code section. `image` gives the byte order.
pub fn records(object: &ObjectFile, image: &Elf) -> HashMap<usize, Vec<Record>> {
    let mut records: HashMap<usize, Vec<Record>> = HashMap::default();
    for (index, section) in object.sections.iter().enumerate() {
        let record = |range| Record { section: index, range };
        if section.role != Role::Unwind {
            continue;
        }
        if section.name != ".eh_frame" {
            records.entry(section.link).or_default().push(record(0..section.bytes.len()));
            continue;
        }
        let word = |at: usize| Some(image.number(section.bytes.get(at..at + 4)?) as usize);
        // An entry is a length, the distance back to its common entry, and a body.
        let body = |start: usize| {
            let end = start + 4 + word(start).filter(|length| *length >= 4)?;
            (end <= section.bytes.len()).then_some(start + 8..end)
        };
        for entry in std::iter::successors(body(0), |entry| body(entry.end)) {
            let distance = word(entry.start - 4).filter(|distance| *distance != 0);
            let common =
                distance.and_then(|distance| body((entry.start - 4).checked_sub(distance)?));
            let first = section.relocations_in(&entry).first();
            let code = first.and_then(|relocation| object.symbols[relocation.symbol].section);
            if let (Some(common), Some(code)) = (common, code) {
                records.entry(code).or_default().extend([record(common), record(entry)]);
            }
        }
    }
    records
}
