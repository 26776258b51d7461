//! Finds the bytes of stamp symbols: variables that differ in every build.

use std::ops::Range;

use object::elf;

use crate::elf::{Elf, Symbol};
use crate::mask::Mask;
use crate::{archive, stamp_names};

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

/// A stamp symbol that masks nothing.
#[derive(Debug, PartialEq, Eq)]
pub enum Unmasked<'a> {
    Absent(&'a str),
    Sizeless(&'a str),
    /// Its bytes are another symbol's too, or its address does not locate them.
    Inseparable(&'a str),
}

impl Unmasked<'_> {
    pub fn describe(&self, product: &str) -> String {
        match self {
            Self::Absent(name) => {
                format!("the stamp symbol `{name}` is in none of {product}'s artifacts")
            }
            Self::Sizeless(name) => {
                format!("the stamp symbol `{name}` has no size in {product}, so it masks nothing")
            }
            Self::Inseparable(name) => format!(
                "the stamp symbol `{name}` has no bytes of its own in {product}, so it masks nothing"
            ),
        }
    }

    pub fn fix(&self) -> &'static str {
        match self {
            Self::Absent(_) => {
                "correct or remove the name, unless another product has it; list the unstripped ELF"
            }
            Self::Sizeless(_) => "give it a size, with `.size` in assembly, or define it in C",
            Self::Inseparable(_) => "give it a variable of its own, or pin the stamp",
        }
    }
}

/// Those of `names` that none of `files` has masked.
pub fn unmasked_symbols<'a, 'b>(
    files: impl Iterator<Item = &'b [u8]>,
    names: &'a [String],
) -> Vec<Unmasked<'a>> {
    let files = files.filter(|_| !names.is_empty()).flat_map(archive::members_or_itself);
    let files: Vec<Elf> = files.filter_map(Elf::parse).collect();
    let masked: Vec<String> = files.iter().flat_map(|file| find(file, names).names).collect();
    let cause = |name: &'a String| {
        let symbols = files.iter().flat_map(|file| &file.symbols);
        let defined = symbols.filter(|it| it.raw_section != elf::SHN_UNDEF.0 && is_stamp(it, name));
        match defined.map(|symbol| symbol.size).max() {
            None => Unmasked::Absent(name),
            Some(0) => Unmasked::Sizeless(name),
            Some(_) => Unmasked::Inseparable(name),
        }
    };
    names.iter().filter(|name| !masked.contains(name)).map(cause).collect()
}

fn is_stamp(symbol: &Symbol, stamp: &str) -> bool {
    let is_variable = matches!(symbol.kind, elf::STT_OBJECT | elf::STT_TLS);
    let names_variable = |name| stamp_names::names_variable(name, stamp);
    !stamp.is_empty()
        && (symbol.name == stamp.as_bytes()
            || (is_variable && str::from_utf8(symbol.name).is_ok_and(names_variable)))
}
