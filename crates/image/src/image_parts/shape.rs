//! An object's section without its stamps, with offsets that do not depend on their lengths.

use std::borrow::Cow;
use std::ops::Range;

use testsieve_core::build::Stamp;

use super::object_file::ObjectFile;
use crate::digest::Digest;
use crate::mask::Mask;
use crate::stamp_texts::{self, Sequel};

pub struct Shape<'a> {
    bytes: Cow<'a, [u8]>,
    /// The stamps that push what follows them, with their marks, and the padding after them.
    cuts: Vec<(Range<usize>, Vec<u8>)>,
    /// What counts by its place and length alone.
    masked: Mask,
}

impl<'a> Shape<'a> {
    pub fn of(object: &'a ObjectFile, index: usize, stamps: &[Stamp], masked: Mask) -> Self {
        let section = &object.sections[index];
        let mut shape = Self { bytes: section.bytes[..].into(), cuts: Vec::new(), masked };
        let mut hits = stamp_texts::find(stamps, &section.bytes);
        hits.retain(|hit| !shape.masked.overlaps(&hit.range));
        let symbols_before = |offset: usize| {
            section.symbols.partition_point(|&at| object.symbols[at].offset < offset as u64)
        };
        let symbol = |place: usize| Some(&object.symbols[*section.symbols.get(place)?]);
        let mut first = 0;
        for (last, hit) in hits.iter().enumerate() {
            let sequel = stamp_texts::sequel(&section.bytes, &hits[last..]);
            let end = match sequel {
                Sequel::NextStamp => continue,
                Sequel::Terminator(at) => at + 1,
                Sequel::Unterminated => hit.range.end,
            };
            let string = &hits[std::mem::replace(&mut first, last + 1)..=last];
            let start = string[0].range.start;
            let variable = symbols_before(start + 1).checked_sub(1).and_then(symbol);
            let has_room =
                variable.is_some_and(|it| it.offset.saturating_add(it.size) > end as u64);
            if has_room || section.is_code() || matches!(sequel, Sequel::Unterminated) {
                stamp_texts::blank(stamps, &mut shape.bytes.to_mut()[start..end]);
                continue;
            }
            shape.cuts.extend(string.iter().map(|hit| (hit.range.clone(), hit.mark.to_vec())));
            let zeros = section.bytes[end..].iter().take_while(|byte| **byte == 0).count();
            let relocated = section.relocations_in(&(end..end + zeros)).first().map(|it| it.offset);
            let named = symbol(symbols_before(end)).map(|it| it.offset as usize);
            let next =
                [relocated, named].into_iter().flatten().fold(end + zeros, usize::min).max(end);
            let alignment = (next - end + 1).next_power_of_two();
            let is_padding =
                next.is_multiple_of(alignment) && alignment as u64 <= section.alignment;
            shape.cuts.push((end..if is_padding { next } else { end }, Vec::new()));
        }
        shape
    }

    /// Whether its size, and so the alignment that a compiler chooses, follow a stamp's length.
    pub fn stretches(&self) -> bool {
        !self.cuts.is_empty()
    }

    /// How many cuts lie before `offset`, and its distance from the last of those.
    pub fn locate(&self, offset: u64) -> [u64; 2] {
        let before = self.cuts.partition_point(|(cut, _)| cut.end as i64 <= offset as i64);
        let origin = self.cuts[..before].last().map_or(0, |(cut, _)| cut.end);
        [before as u64, offset.wrapping_sub(origin as u64)]
    }

    pub fn hash(&self, digest: &mut Digest) {
        let mut done = 0;
        for (cut, mark) in &self.cuts {
            self.masked.hash(&self.bytes, &(done..cut.start), digest.tag("cut").bytes(mark));
            done = cut.end;
        }
        self.masked.hash(&self.bytes, &(done..self.bytes.len()), digest);
    }
}
