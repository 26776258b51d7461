//! Compares the sections of one object with the image.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use object::elf;

use super::fields::{self, Reading};
use super::linked::Linked;
use super::object_file::{ObjectFile, Relocation, Role, Section, Symbol};
use crate::mask::Mask;

/// Where a section lies in the image.
#[derive(Clone)]
pub struct Span {
    pub range: Range<u64>,
    /// The linker deleted bytes, so offsets in the object no longer lead to addresses.
    pub is_shrunk: bool,
    /// Its data was changed after linking.
    pub is_patched: bool,
}

/// What has been found of one object.
#[derive(Default)]
pub struct Found {
    pub spans: HashMap<usize, Span>,
    /// Its strings and merged constants.
    pub constants: Vec<Range<u64>>,
}

pub struct Matcher<'a> {
    pub image: &'a Linked<'a>,
    pub object: &'a ObjectFile,
    pub allows_patches: bool,
}

impl Matcher<'_> {
    /// Adds the section at `address`, and all that it leads to within the object; or else nothing.
    pub fn place(&self, found: &mut Found, section: usize, address: u64) -> bool {
        let (mut added, constants) = (Vec::new(), found.constants.len());
        let fits = self.follow(found, vec![(section, address)], &mut added).is_some();
        if !fits {
            for section in added {
                found.spans.remove(&section);
            }
            found.constants.truncate(constants);
        }
        fits
    }

    /// Adds what `symbol` names, taking that to lie at `address`.
    pub fn place_symbol(&self, found: &mut Found, symbol: &Symbol, address: u64) -> bool {
        let Some(section) = symbol.section else { return false };
        match self.object.sections[section].role {
            Role::Merged => self.place_constant(found, symbol, 0, address).is_some(),
            Role::Copied if found.spans.get(&section).is_some_and(|span| span.is_shrunk) => true,
            Role::Copied => {
                // The code before the symbol may have shrunk.
                let own = &self.object.sections[section];
                let shrinking = own.relocations_in(&(0..symbol.offset as usize)).iter();
                let most: usize =
                    shrinking.filter(|it| it.field.shrinks).map(|it| it.field.size).sum();
                let start = address.wrapping_sub(symbol.offset);
                let mut starts = (0..=most.min(MOST_LEADING_LOSS) as u64).step_by(2);
                starts.any(|lost| self.place(found, section, start.wrapping_add(lost)))
            }
            Role::Unwind | Role::Unloaded => true,
        }
    }

    fn place_constant(
        &self,
        found: &mut Found,
        symbol: &Symbol,
        addend: i64,
        at: u64,
    ) -> Option<()> {
        let (bytes, offset) = self.object.constant(symbol, addend)?;
        let start = at.wrapping_sub(offset as u64);
        let is_there = self.image.bytes_from(start).starts_with(bytes);
        is_there.then(|| found.constants.push(start..start + bytes.len() as u64))
    }

    fn follow(
        &self,
        found: &mut Found,
        mut pending: Vec<(usize, u64)>,
        added: &mut Vec<usize>,
    ) -> Option<()> {
        while let Some((index, address)) = pending.pop() {
            if let Some(span) = found.spans.get(&index) {
                (span.range.start == address).then_some(())?;
                continue;
            }
            let section = &self.object.sections[index];
            let span = self.span(section, address)?;
            let mut partial: HashMap<(usize, i64), Reading> = HashMap::default();
            for (relocation, addend, reading) in readings(self.image, section, &span) {
                let symbol = &self.object.symbols[relocation.symbol];
                if !symbol.is_local() {
                    binding(self.image, symbol, relocation, Some(reading)).next()?;
                    continue;
                }
                let Some(target) = symbol.section else { continue };
                let known = partial.entry((relocation.symbol, addend)).or_default();
                ((known.bits ^ reading.bits) & known.mask & reading.mask == 0
                    || relocation.field.form.is_branch())
                .then_some(())?;
                let bits = known.bits & !reading.mask | reading.bits & reading.mask;
                *known = Reading { bits, mask: known.mask | reading.mask };
                let target_section = &self.object.sections[target];
                let Some(pointed) = self.whole_address(*known, target_section, address) else {
                    continue;
                };
                let offset = value_for(relocation, symbol.value, symbol.offset);
                let offset = offset.wrapping_add(addend as u64);
                let may_have_moved = fields::shrinks_code(self.object.machine)
                    && target_section.is_code()
                    && offset != 0;
                match target_section.role {
                    _ if may_have_moved || takes_detour(self.image, relocation, pointed) => {}
                    _ if symbol.kind == elf::STT_GNU_IFUNC => {}
                    Role::Merged => self.place_constant(found, symbol, addend, pointed)?,
                    Role::Copied => {
                        let start = pointed.wrapping_sub(offset);
                        pending.push((target, self.wrapped(start, pointed)));
                    }
                    Role::Unwind | Role::Unloaded => {}
                }
            }
            found.spans.insert(index, span);
            added.push(index);
        }
        Some(())
    }

    /// `address`, with the bits that no field holds taken from `near`.
    fn wrapped(&self, address: u64, near: u64) -> u64 {
        let low = if self.object.machine == elf::EM_AVR && near >= AVR_RAM {
            0xffff
        } else {
            0xffff_ffff
        };
        address & low | near & !low
    }

    fn whole_address(&self, reading: Reading, target: &Section, from: u64) -> Option<u64> {
        let bits = u64::from(reading.bits);
        if reading.mask == !0 {
            return Some(self.wrapped(bits, from));
        }
        let memory = match target.name.as_str() {
            name if name.starts_with(".eeprom") => AVR_EEPROM,
            name if name.starts_with(".progmem") || target.is_code() => return None,
            _ => AVR_RAM,
        };
        (self.object.machine == elf::EM_AVR && reading.mask == 0xffff).then_some(memory | bits)
    }

    fn span(&self, section: &Section, address: u64) -> Option<Span> {
        let range = address..address.checked_add(section.size)?;
        let exact = Span { range, is_shrunk: false, is_patched: false };
        let is_tbss = section.kind == elf::SHT_NOBITS && section.flags & elf::SHF_TLS.0 != 0;
        if section.size == 0 || is_tbss {
            return Some(Span { range: address..address, ..exact });
        }
        let output = self.image.section_at(address)?;
        let has_room = exact.range.end <= output.address + output.size;
        let Some(file) = self.image.range_from(address) else {
            return (has_room && !section.is_code()).then_some(exact);
        };
        if has_room && self.is_equal(section, file.start) {
            Some(exact)
        } else if section.is_code() && fields::shrinks_code(self.object.machine) {
            let size = shrunk_size(section, &self.image.file.bytes[file])?;
            Some(Span { range: address..address + size as u64, is_shrunk: true, ..exact })
        } else {
            let is_patched = has_room && self.allows_patches && !section.is_code();
            is_patched.then_some(Span { is_patched, ..exact })
        }
    }

    fn is_equal(&self, section: &Section, start: usize) -> bool {
        let is_equal = |range: Range<usize>| {
            let linked = &self.image.file.bytes[range.clone()];
            let own = section.bytes.get(range.start - start..range.end - start);
            own.map_or_else(|| linked.iter().all(|&byte| byte == 0), |own| own == linked)
        };
        unrelocated(section).into_iter().map(|run| start + run.start..start + run.end).all(|run| {
            is_equal(run.clone()) || self.image.stamps.gaps(&run).into_iter().all(is_equal)
        })
    }
}

/// In bytes. Only assembly has code before its first symbol, and little of it.
const MOST_LEADING_LOSS: usize = 64;
/// Where the GNU tools put the AVR's other memories among the addresses.
const AVR_RAM: u64 = 0x80_0000;
const AVR_EEPROM: u64 = 0x81_0000;

fn hole(relocation: &Relocation) -> Range<usize> {
    relocation.offset - relocation.field.before..relocation.offset + relocation.field.size
}

/// The runs of bytes that the linker leaves alone.
pub fn unrelocated(section: &Section) -> Vec<Range<usize>> {
    Mask::new(section.relocations.iter().map(hole)).gaps(&(0..section.size as usize))
}

/// How much of `linked` is the section, if instructions were shortened or deleted.
fn shrunk_size(section: &Section, linked: &[u8]) -> Option<usize> {
    let (mut ends, mut done) = (BTreeSet::from([0]), 0);
    let advance = |ends: BTreeSet<usize>, run: &[u8]| -> BTreeSet<usize> {
        let continues = |end: &usize| linked.get(*end..).is_some_and(|rest| rest.starts_with(run));
        ends.into_iter().filter(continues).map(|end| end + run.len()).collect()
    };
    for relocation in &section.relocations {
        let hole = hole(relocation);
        if hole.end <= done {
            continue;
        }
        let start = hole.start.max(done);
        let size = hole.end - start;
        let least = if relocation.field.shrinks { 0 } else { size };
        let starts = advance(ends, &section.bytes[done..start]);
        ends = starts.iter().flat_map(|at| (at + least..=at + size).step_by(2)).collect();
        done = hole.end;
    }
    advance(ends, &section.bytes[done..]).pop_last()
}

/// What the linker wrote for each relocation that can be read, with its addend.
pub fn readings<'a>(
    image: &'a Linked,
    section: &'a Section,
    span: &Span,
) -> impl Iterator<Item = (&'a Relocation, i64, Reading)> + use<'a> {
    let linked = if span.is_shrunk { &[] } else { image.bytes_from(span.range.start) };
    let (start, mut rewritten_to) = (span.range.start, 0);
    let (file, filled) = (&image.file as &crate::elf::Elf<'a>, &image.filled_by_loader);
    section.relocations.iter().filter_map(move |relocation| {
        let (offset, field) = (relocation.offset, relocation.field);
        // Access to thread-local data is rewritten together with the call that follows it.
        let is_swallowed = offset < rewritten_to;
        rewritten_to = rewritten_to.max(offset + field.size);
        let place = start.wrapping_add(offset as u64);
        let written =
            file.number(linked.get(offset..offset + field.size).filter(|_| !is_swallowed)?);
        let value = filled.get(&place).copied().unwrap_or(Some(written))?;
        Some((relocation, relocation.addend?, field.form.read(value, field.size, place)?))
    })
}

fn value_for(relocation: &Relocation, value: u64, without_mode_bit: u64) -> u64 {
    if relocation.field.form.is_branch() { without_mode_bit } else { value }
}

fn takes_detour(image: &Linked, relocation: &Relocation, pointed: u64) -> bool {
    let target = pointed.wrapping_sub(relocation.addend.unwrap_or(0) as u64);
    // Against a section's symbol, the addend also holds the offset of the function.
    let after_pipeline = [0, 4, 8].map(|ahead| pointed.wrapping_add(ahead));
    relocation.field.form.is_branch()
        && (image.is_detour(target) || after_pipeline.iter().any(|at| image.is_detour(*at)))
}

/// The names that a reference to a global symbol can have been bound to, given what it reads.
pub fn binding<'a>(
    image: &'a Linked,
    symbol: &'a Symbol,
    relocation: &'a Relocation,
    reading: Option<Reading>,
) -> impl Iterator<Item = Vec<u8>> + 'a {
    let addend = relocation.addend.unwrap_or(0) as u64;
    let is_possible = move |name: &Vec<u8>| {
        let Some(reading) = reading else { return true };
        let leads_there = |&index: &usize| {
            let target = &image.file.symbols[index];
            let address = image.file.without_mode_bit(target);
            let pointed = address & !0xffff_ffff | u64::from(reading.bits);
            target.kind == elf::STT_GNU_IFUNC
                || reading
                    .agrees_with(value_for(relocation, target.value, address).wrapping_add(addend))
                || (reading.mask == !0 && image.is_detour(pointed.wrapping_sub(addend)))
        };
        let targets = image.named(name);
        if targets.is_empty() {
            // An import, or a weak symbol that is absent. Neither leads to a function of the image.
            let target = u64::from(reading.bits).wrapping_sub(addend) & 0xffff_ffff;
            let is_function = |it: &crate::elf::Symbol| it.kind == elf::STT_FUNC && it.size > 0;
            return reading.mask != !0
                || target == 0
                || image.is_detour(target)
                || !image.symbols_in(&(target..target + 1)).any(is_function)
                || symbol.binding == elf::STB_WEAK;
        }
        targets.iter().any(leads_there)
    };
    let is_defined_here = symbol.section.is_some();
    let names: Vec<_> = if is_defined_here {
        vec![symbol.name.clone()]
    } else {
        image.bindings(&symbol.name).collect()
    };
    names.into_iter().filter(is_possible)
}
