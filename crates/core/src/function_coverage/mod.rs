//! Selection by function: a pass on one image counts on another if all that the test can have
//! touched, its *footprint*, is the same in both.

mod difference;
mod function_map;
mod imported;
mod names;
mod reach;
mod traced;
mod units;

pub use difference::{Difference, Image, readable_part};
use fixedbitset::FixedBitSet;
pub use function_map::FunctionMap;
pub use imported::{Subject, tests_named};
pub use names::readable;
pub use reach::Reach;
use serde::{Deserialize, Serialize};
pub use traced::TracedImages;
pub use units::{ByTest, DID_NOT_PASS, Unmeasured, executions_of, measurements_of};

use crate::Digest;

/// Tests with this tag depend on more than they execute, such as the image's size.
pub const WHOLE_IMAGE_TAG: &str = "testsieve:whole-image";

/// The footprints from one coverage run or import.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measurements {
    /// Each unit's key, sorted, with an index into `footprints`.
    pub units: Vec<(Digest, u32)>,
    pub footprints: Vec<Footprint>,
}

impl Measurements {
    pub fn of(&self, unit: Digest) -> Option<&Footprint> {
        let at = self.units.binary_search_by_key(&unit, |(key, _)| *key).ok()?;
        self.footprints.get(self.units[at].1 as usize)
    }

    /// Whether look-ups work, and the footprints lie within so many parts.
    pub fn is_consistent(&self, parts: usize) -> bool {
        let mut sets = self.footprints.iter().flat_map(|own| [&own.executed, &own.all]);
        self.units.is_sorted_by(|a, b| a.0 < b.0)
            && self.units.iter().all(|(_, at)| (*at as usize) < self.footprints.len())
            && sets.all(|Parts(edges)| {
                edges.len() % 2 == 0
                    && edges.is_sorted_by(|a, b| a < b)
                    && edges.last().is_none_or(|last| *last as usize <= parts)
            })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Footprint {
    pub executed: Parts,
    /// `executed`, the data that it refers to, and whatever function coverage cannot rule out.
    pub all: Parts,
}

/// Indices into the parts of a baseline's images, as the start and the end of each run of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parts(Vec<u32>);

impl Parts {
    pub fn contains(&self, part: u32) -> bool {
        self.0.partition_point(|edge| *edge <= part) % 2 == 1
    }

    pub fn runs(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.0.chunks_exact(2).map(|run| run[0] as usize..run[1] as usize)
    }
}

impl From<&FixedBitSet> for Parts {
    fn from(set: &FixedBitSet) -> Self {
        let mut edges: Vec<u32> = Vec::new();
        for part in set.ones().map(|part| part as u32) {
            match edges.last_mut() {
                Some(end) if *end == part => *end += 1,
                _ => edges.extend([part, part + 1]),
            }
        }
        Self(edges)
    }
}
