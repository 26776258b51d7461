//! For the hook, which has no new build: the source files whose code each test set may run.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::Footprint;
use crate::image_parts::{ImageParts, Kind};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// The sets in which every test has current function coverage.
    #[serde(rename = "traced")]
    pub measured: Vec<String>,
    /// Each source with code in the image, and the sets that reach it, as indices into `measured`.
    pub sources: BTreeMap<String, BTreeSet<u32>>,
}

impl Reach {
    /// Adds the footprints of the set at this index of `measured`, taken on these images.
    pub fn add<'a>(
        &mut self,
        set: u32,
        parts_of_images: &[&ImageParts],
        footprints: impl Iterator<Item = &'a Footprint>,
    ) {
        let parts = || parts_of_images.iter().flat_map(|image_parts| &image_parts.parts);
        let mut reached = FixedBitSet::with_capacity(parts().count());
        footprints
            .flat_map(|footprint| footprint.all.runs())
            .for_each(|run| reached.insert_range(run));
        for (index, part) in parts().enumerate() {
            if part.kind != Kind::Data && !part.functions.is_empty() {
                if !self.sources.contains_key(&part.source) {
                    self.sources.insert(part.source.clone(), BTreeSet::new());
                }
                if let Some(sets) = self.sources.get_mut(&part.source) {
                    sets.extend(reached.contains(index).then_some(set));
                }
            }
        }
    }

    /// The sets that run no code of any of these sources; `None` if a source is not known.
    pub fn sets_apart_from<'a>(
        &self,
        sources: impl Iterator<Item = &'a str>,
    ) -> Option<BTreeSet<&str>> {
        let reaching: Vec<&BTreeSet<u32>> =
            sources.map(|source| self.sources.get(source)).collect::<Option<_>>()?;
        let apart = |(_, set): &(&String, u32)| reaching.iter().all(|sets| !sets.contains(set));
        Some(self.measured.iter().zip(0..).filter(apart).map(|(name, _)| name.as_str()).collect())
    }
}
