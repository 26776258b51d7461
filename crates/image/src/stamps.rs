//! Finds the bytes of stamp symbols: variables that differ in every build.

use std::ops::Range;

use object::elf;

use crate::elf::{Elf, Symbol};
use crate::mask::Mask;
use crate::stamp_names;

#[derive(Default)]
pub struct Stamps {
    pub ranges: Vec<Range<usize>>,
    /// Sorted, and spelled as configured.
    pub names: Vec<String>,
}

pub fn find(file: &Elf, stamp_symbols: &[String]) -> Stamps {
    let mut stamps = Stamps::default();
    if stamp_symbols.is_empty() {
        return stamps;
    }
    let mut candidates = Vec::new();
    let mut other_ranges = Vec::new();
    let is_sized = |symbol: &&Symbol| symbol.size > 0 && symbol.kind != elf::STT_SECTION;
    for symbol in file.symbols.iter().filter(is_sized) {
        let Some(range) = file.range_of(symbol) else { continue };
        let earlier_count = candidates.len();
        let names = stamp_symbols.iter().filter(|stamp| is_stamp(symbol, stamp));
        candidates.extend(names.map(|name| (name, range.clone())));
        if candidates.len() == earlier_count {
            other_ranges.push(range);
        }
    }
    // Linkers fold equal constants and functions, and then the bytes are not the stamp's alone.
    let others = Mask::new(other_ranges);
    for (name, range) in candidates.into_iter().filter(|(_, range)| !others.overlaps(range)) {
        stamps.ranges.push(range);
        if !stamps.names.contains(name) {
            stamps.names.push(name.clone());
        }
    }
    stamps.names.sort_unstable();
    stamps
}

fn is_stamp(symbol: &Symbol, stamp: &str) -> bool {
    let is_variable = matches!(symbol.kind, elf::STT_OBJECT | elf::STT_TLS);
    let names_variable = |name| stamp_names::names_variable(name, stamp);
    !stamp.is_empty()
        && (symbol.name == stamp.as_bytes()
            || (is_variable && str::from_utf8(symbol.name).is_ok_and(names_variable)))
}
