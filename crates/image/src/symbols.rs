//! Digests of single functions and variables. They explain a difference and never decide one.

use std::collections::BTreeMap;

use object::elf;

use crate::digest::Digest;
use crate::elf::Elf;
use crate::mask::Mask;
use crate::{archive, lossy, stamp_symbols};

/// A function or variable, or several statics of one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    /// Covers size and bytes. Code that refers to something that moved has other bytes too.
    pub digest: u64,
}

/// The sized functions and variables of an ELF file or an archive, sorted by name.
pub fn symbols(bytes: &[u8], stamp_symbols: &[String]) -> Vec<Symbol> {
    let mut digests = BTreeMap::new();
    for file in archive::members_or_itself(bytes).into_iter().filter_map(Elf::parse) {
        add_symbols(&file, stamp_symbols, &mut digests);
    }
    digests.into_iter().map(|(name, digest)| Symbol { name, digest }).collect()
}

fn add_symbols(file: &Elf, stamp_symbols: &[String], digests: &mut BTreeMap<String, u64>) {
    let mask = Mask::new(stamp_symbols::find(file, stamp_symbols).ranges);
    for symbol in &file.symbols {
        let is_wanted = matches!(symbol.kind, elf::STT_FUNC | elf::STT_OBJECT | elf::STT_TLS);
        if !is_wanted || symbol.size == 0 || symbol.raw_section == elf::SHN_UNDEF.0 {
            continue;
        }
        let range = file.range_of(symbol).unwrap_or_default();
        if file.budget.spend(range.len()).is_none() {
            return;
        }
        let mut digest = Digest::new("symbol");
        mask.hash(file.bytes, &range, digest.numbers(&[symbol.size]));
        // A sum does not depend on the order of linking.
        let sum = digests.entry(lossy(symbol.name)).or_default();
        *sum = sum.wrapping_add(digest.finish_short());
    }
}
