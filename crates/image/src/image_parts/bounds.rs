//! Tables that a linker script gathers from ordinary sections, and marks with symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf;

use super::linked::Linked;
use super::references::{Reference, Target};
use crate::elf::{Section, Symbol};
use crate::lossy;

pub struct Bounds<'a> {
    pub image: &'a Linked<'a>,
    /// The sorted addresses of all parts.
    pub starts: Vec<u64>,
    /// The sorted addresses of the linker's symbols.
    pub marks: Vec<u64>,
}

impl Bounds<'_> {
    /// What one part may walk, from the linker's symbols that it refers to.
    pub fn tables(&self, references: &[Reference]) -> Vec<Range<u64>> {
        let file = &self.image.file;
        let mut by_section: BTreeMap<usize, BTreeMap<usize, &Symbol>> = BTreeMap::new();
        for reference in references {
            let Target::Outer { name, .. } = &reference.target else { continue };
            for &index in self.image.named(name) {
                let symbol = &file.symbols[index];
                if let Some(section) = symbol.section.filter(|_| symbol.size == 0) {
                    by_section.entry(section).or_default().insert(index, symbol);
                }
            }
        }
        let mut tables = Vec::new();
        for (section, symbols) in by_section {
            let section = &file.sections[section];
            let addresses = || symbols.values().map(|symbol| symbol.value);
            let between = addresses().min().unwrap_or(0)..addresses().max().unwrap_or(0);
            if self.is_table(section, &between) {
                let is_alone = between.is_empty();
                let beside = symbols.values().flat_map(|it| self.beside(it, section, is_alone));
                tables.extend(beside.filter(|range| self.is_table(section, range)));
                tables.push(between);
            }
        }
        tables
    }

    /// The other bound may be another function's, or a last entry. The table then reaches as far as
    /// the linker's next symbol, on the side that the name tells.
    fn beside(&self, symbol: &Symbol, section: &Section, is_alone: bool) -> Vec<Range<u64>> {
        let (name, at) = (lossy(symbol.name).to_lowercase(), symbol.value);
        let says = |words: [&str; 2]| words.iter().any(|word| name.contains(word));
        let (opens, closes) = (says(["start", "begin"]), says(["end", "stop"]));
        let before = self.marks[..self.marks.partition_point(|mark| *mark < at)].last();
        let after = self.marks.get(self.marks.partition_point(|mark| *mark <= at));
        let from = before.map_or(0, |mark| *mark).max(section.address);
        let to = after.map_or(u64::MAX, |mark| *mark).min(section.address + section.size);
        let sides =
            [(from..at, closes || (is_alone && !opens)), (at..to, opens || (is_alone && !closes))];
        let sides = sides.into_iter().filter(|(range, is_read)| *is_read && !range.is_empty());
        sides.map(|(range, _)| range).collect()
    }

    /// Whether `range` may be a table. A range over all variables or constants is not: start-up
    /// code copies, clears and protects those without looking at them.
    fn is_table(&self, section: &Section, range: &Range<u64>) -> bool {
        let count = |range: &Range<u64>| {
            self.starts.partition_point(|at| *at < range.end)
                - self.starts.partition_point(|at| *at < range.start)
        };
        let name = lossy(section.name).to_lowercase();
        let is_ordinary = section.kind == elf::SHT_NOBITS
            || ["data", "text", "relocate"].iter().any(|word| name.contains(word));
        !is_ordinary || count(range) < count(&(section.address..section.address + section.size))
    }
}
