//! Sets of byte ranges in a file.

use std::ops::Range;

use crate::digest::Digest;

/// Sorted ranges that neither overlap nor touch.
pub struct Mask(Vec<Range<usize>>);

impl Mask {
    pub fn new(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        Self(ranges)
    }

    /// The masked parts of `range`.
    pub fn within(&self, range: &Range<usize>) -> impl Iterator<Item = Range<usize>> + use<'_> {
        let Range { start, end } = *range;
        let first = self.0.partition_point(|masked| masked.end <= start);
        let overlapping = self.0[first..].iter().take_while(move |masked| masked.start < end);
        overlapping.map(move |masked| masked.start.max(start)..masked.end.min(end))
    }

    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        self.within(range).next().is_some()
    }

    /// The parts of `range` before, between and after the masked ones. Some may be empty.
    pub fn gaps(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let mut gaps = Vec::new();
        let mut start = range.start;
        for masked in self.within(range) {
            gaps.push(start..masked.start);
            start = masked.end;
        }
        gaps.push(start..range.end);
        gaps
    }

    /// Hashes `file[range]`. Masked parts count by their place and length alone.
    pub fn hash(&self, file: &[u8], range: &Range<usize>, digest: &mut Digest) {
        let gaps = self.gaps(range);
        digest.numbers(&[gaps.len() as u64]);
        for gap in gaps {
            digest.numbers(&[(gap.start - range.start) as u64]).bytes(&file[gap]);
        }
    }
}
