//! References that have no relocation, because the assembler saw both of their ends.
//!
//! Such a reference keeps its bytes when something else comes to lie at the same distance.

use std::ops::Range;

use foldhash::HashSet;
use object::elf;

use super::super::fields::Form;
use super::super::linked::Linked;
use super::relocations::{Reference, Target};
use crate::code::{thumb_branch, thumb_instructions};

/// `relocated` is sorted by place.
pub fn references<'a>(image: &Linked, relocated: &[Reference]) -> Vec<Reference<'a>> {
    let file = &image.file;
    let symbols = image.symbols_in(&(0..u64::MAX)).filter(|it| it.kind == elf::STT_FUNC);
    let functions = Vec::from_iter(symbols.filter_map(|it| {
        Some((image.address_of(it)..image.address_of(it).checked_add(it.size)?, it.section?))
    }));
    let starts = HashSet::from_iter(functions.iter().map(|(range, _)| range.start));
    let thumb = HashSet::from_iter(image.loaded.iter().flat_map(|&index| {
        let start = file.sections[index].address;
        thumb_instructions(file, index).into_iter().map(move |at| start + at as u64)
    }));
    let is_relocated = |place: u64| {
        let next = relocated.partition_point(|it| it.place + 4 <= place);
        relocated.get(next).is_some_and(|it| it.place <= place + u64::from(!thumb.contains(&place)))
    };
    let (mut found, mut end) = (Vec::new(), 0);
    for (function, section) in &functions {
        // Functions may overlap.
        let rest = function.start.max(end)..function.end.max(end);
        end = rest.end;
        let bytes = image.bytes_in(&rest);
        for (at, place) in rest.clone().take(bytes.len()).enumerate() {
            let word = file.number(&bytes[at..bytes.len().min(at + 4)]) as u32;
            let read = match thumb.contains(&place) {
                true => in_thumb(word, place),
                false => possible_branch(file.machine, word, place, function)
                    .find(|target| starts.contains(target))
                    .map(|target| (target, 0, true)),
            };
            if let Some((address, bits, is_branch)) = read
                && !function.contains(&address)
                && !is_relocated(place)
            {
                let target = Target::Address { address, section: *section, beside: 0 };
                found.push(Reference { place, kind: 0, bits, is_branch, target });
            }
        }
    }
    found
}

/// A branch, or a load of a constant or an address: its target, the bits that spell that, and
/// whether it is a branch.
fn in_thumb(word: u32, place: u64) -> Option<(u64, u64, bool)> {
    let (first, second) = (word as u16, (word >> 16) as u16);
    if let Some(target) = thumb_branch(first, second, place) {
        return Some((target, if first >> 11 == 0b11100 { 0x7ff } else { 0x2fff_07ff }, true));
    }
    let signed = |is_up: bool, distance: u16| i64::from(distance) * if is_up { 1 } else { -1 };
    let distance = match first {
        _ if matches!(first & 0xf800, 0x4800 | 0xa000) => i64::from(first & 0xff) * 4,
        _ if first & 0xfe1f == 0xf81f => signed(first & 0x80 != 0, second & 0xfff),
        _ if matches!(first & 0xff7f, 0xe95f | 0xed1f) => {
            signed(first & 0x80 != 0, (second & 0xff) * 4)
        }
        _ if matches!(first & 0xfbff, 0xf20f | 0xf2af) && second & 0x8000 == 0 => {
            signed(first & 0x80 == 0, (first & 0x400) << 1 | second >> 4 & 0x700 | second & 0xff)
        }
        _ => return None,
    };
    Some((((place + 4) & !3).wrapping_add_signed(distance), 0, false))
}

/// Where the bytes at `place` lead, if they are a branch out of the function.
fn possible_branch(
    machine: elf::Machine,
    word: u32,
    place: u64,
    function: &Range<u64>,
) -> impl Iterator<Item = u64> {
    let read = |form: Form, lag: u32| {
        let reading = form.read(word.into(), 4, place).filter(|_| place.is_multiple_of(4))?;
        Some(place & !0xffff_ffff | u64::from(reading.bits.wrapping_add(lag)))
    };
    let targets = match machine {
        elf::EM_ARM => {
            [read(Form::ArmBranch, 8), thumb_branch(word as u16, (word >> 16) as u16, place)]
        }
        elf::EM_AARCH64 => [read(Form::A64Branch, 0), None],
        elf::EM_X86_64 => {
            let is_short_jump = matches!(word as u8, 0xeb | 0x70..=0x7f);
            let short = (place + 2).wrapping_add_signed(((word >> 8) as i8).into());
            let long = (place + 4).wrapping_add_signed((word as i32).into());
            [is_short_jump.then_some(short), Some(long).filter(|_| word != 0)]
        }
        // Their assemblers leave every branch to the linker, which may shorten code.
        _ => [None; 2],
    };
    targets.into_iter().flatten().filter(move |target| !function.contains(target))
}
