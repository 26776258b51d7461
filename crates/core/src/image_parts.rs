//! An image, taken apart into functions and data whose digests do not move when other code does.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use crate::{Digest, FileList};

/// The source of every part of an image that was taken apart by its symbols alone.
pub const LINKED_IMAGE: &str = "(linked image)";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageParts {
    /// All that goes into the image and is no part, each entry named for people: flags, linker
    /// scripts, libraries, other artifacts. A change here counts for every test.
    pub rest: FileList,
    /// Sorted by source, then name; no two share both.
    pub parts: Vec<Part>,
    /// The bytes that its variables take. What they leave is for the heap and the stack.
    #[serde(default)]
    pub static_ram: u64,
}

/// The smallest piece that the linker places: one function or variable, or all of a file's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The compiled file, relative to the repository root where it lies inside.
    pub source: String,
    /// For people, and to find the same part in another build.
    pub name: String,
    pub kind: Kind,
    /// A digest of its kind, size, alignment and bytes. A reference counts by its target's
    /// identity.
    pub digest: Digest,
    /// The symbols of the functions in it, as the linker spells them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<String>,
    /// Indices of the parts that it refers to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refers: Vec<u32>,
    /// Its addresses, if it holds nothing but functions. Only then can a trace rule it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Range<u64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Code,
    /// Code that may jump to a function that the compiler found identical, or run in its place.
    Stub,
    /// A constructor or a destructor: it may run while the counters do not record.
    StartUp,
    /// Reached only through the references to it.
    Data,
    /// Found by its address, such as a vector table. Counts for every test.
    Fixed,
    /// The entry point. It may clear memory, and with it the counts of what it has called.
    Entry,
    /// Functions that an instrumented build cannot count, such as those written in assembly.
    Uncounted,
}

impl ImageParts {
    /// Whether every index is valid, and the order holds. A list from outside may be damaged.
    pub fn is_consistent(&self) -> bool {
        let mut targets = self.parts.iter().flat_map(|part| &part.refers);
        targets.all(|target| (*target as usize) < self.parts.len())
            && self.parts.is_sorted_by(|a, b| a.identity() < b.identity())
    }

    pub fn is_by_symbols(&self) -> bool {
        self.parts.first().is_some_and(|part| part.source == LINKED_IMAGE)
    }

    /// The parts that some other part refers to.
    pub fn referred(&self) -> FixedBitSet {
        let targets =
            self.parts.iter().zip(0..).flat_map(|(part, index)| {
                part.refers.iter().filter(move |target| **target != index)
            });
        targets.map(|target| *target as usize).collect()
    }
}

impl Part {
    pub fn identity(&self) -> (&str, &str) {
        (&self.source, &self.name)
    }
}
