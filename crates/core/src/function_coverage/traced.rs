//! From the parts that a trace of the shipped image shows to a test's footprint.
//!
//! A trace misses no code, so nothing has to be assumed about inlining or the compiler's own calls.

use fixedbitset::FixedBitSet;

use super::Footprint;
use crate::execution::Execution;
use crate::image_parts::{ImageParts, Kind, Part};

/// An [`Execution`] of a trace has an index for each part of these images, and after those one for
/// each image, which says that the trace shows its start.
pub struct TracedImages<'a> {
    images: &'a [ImageParts],
    /// Each with the index of its image's first part.
    parts: Vec<(&'a Part, usize)>,
    /// What no trace rules out.
    always: FixedBitSet,
}

impl<'a> TracedImages<'a> {
    /// `images` is in the order of [`crate::baseline::Baseline::sorted_builds`].
    pub fn new(images: &'a [ImageParts]) -> Self {
        let (mut parts, mut always) = (Vec::new(), FixedBitSet::new());
        for image in images {
            let (offset, referred) = (parts.len(), image.referred());
            for (index, part) in image.parts.iter().enumerate() {
                let is_reached_by_references = part.kind == Kind::Data && referred.contains(index);
                if part.place.is_none() && !is_reached_by_references {
                    always.grow_and_insert(offset + index);
                }
                parts.push((part, offset));
            }
        }
        always.grow(parts.len());
        Self { images, parts, always }
    }

    pub fn footprint(&self, execution: &Execution) -> Result<Footprint, &'static str> {
        let count = self.parts.len();
        let has_started = |image: usize| execution.executed.contains(count + image);
        if !(0..self.images.len()).any(has_started) {
            return Err(
                "its traces do not show the firmware starting, so they lack what set it up",
            );
        }
        let executed: FixedBitSet = execution.executed.ones().filter(|it| *it < count).collect();
        let mut all = &self.always | &executed;
        let mut offset = 0;
        for (index, image) in self.images.iter().enumerate() {
            // It may have run on a processor that was not traced.
            if !has_started(index) {
                all.insert_range(offset..offset + image.parts.len());
            }
            offset += image.parts.len();
        }
        let mut pending: Vec<usize> = all.ones().collect();
        while let Some((from, offset)) = pending.pop().map(|index| self.parts[index]) {
            for to in from.refers.iter().map(|to| offset + *to as usize) {
                if self.parts[to].0.kind == Kind::Data && !all.put(to) {
                    pending.push(to);
                }
            }
        }
        Ok(Footprint { executed: (&executed).into(), all: (&all).into() })
    }
}
