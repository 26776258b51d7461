//! Tables that a linker script gathers from ordinary sections, and marks with a symbol at each end.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf;

use super::linked::Linked;
use super::references::{Reference, Target};
use crate::lossy;

/// What lies between the linker's symbols that one part refers to, in each output section.
/// `starts` are the sorted addresses of all parts.
pub fn tables(image: &Linked, references: &[Reference], starts: &[u64]) -> Vec<Range<u64>> {
    let mut bounded: BTreeMap<usize, Range<u64>> = BTreeMap::new();
    for reference in references {
        let Target::Outer { name, .. } = &reference.target else { continue };
        let symbols = image.named(name).iter().map(|&index| &image.file.symbols[index]);
        for symbol in symbols.filter(|symbol| symbol.size == 0) {
            let (Some(section), at) = (symbol.section, symbol.value) else { continue };
            let range = bounded.entry(section).or_insert(at..at);
            *range = range.start.min(at)..range.end.max(at);
        }
    }
    let count = |range: &Range<u64>| {
        starts.partition_point(|at| *at < range.end)
            - starts.partition_point(|at| *at < range.start)
    };
    // Start-up code copies, clears and protects all variables or constants without looking at them.
    let is_table = |(index, range): &(usize, Range<u64>)| {
        let section = &image.file.sections[*index];
        let name = lossy(section.name).to_lowercase();
        let is_ordinary = section.kind == elf::SHT_NOBITS
            || ["data", "text", "relocate"].iter().any(|word| name.contains(word));
        !is_ordinary || count(range) < count(&(section.address..section.address + section.size))
    };
    bounded.into_iter().filter(is_table).map(|(_, range)| range).collect()
}
