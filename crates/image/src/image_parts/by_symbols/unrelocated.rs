//! Branches that have no relocation, because the assembler saw both of their ends.
//!
//! Such a branch keeps its bytes when another function comes to lie at the same distance.

use object::elf;

use super::super::fields::Form;
use super::super::linked::Linked;
use super::pieces::{Holds, Piece};
use crate::code::thumb_branch;

/// Each place in a function that may be a branch out of it, with the target.
pub fn branches(image: &Linked, piece: &Piece) -> Vec<(u64, u64)> {
    let bytes = image.bytes_in(&piece.range);
    let mut found = Vec::new();
    for at in (0..bytes.len()).filter(|_| piece.holds == Holds::Functions) {
        let place = piece.range.start + at as u64;
        let word = image.file.number(&bytes[at..bytes.len().min(at + 4)]);
        let read = |form: Form, lag: u32| {
            let reading = form.read(word, 4, place).filter(|_| place.is_multiple_of(4))?;
            Some(place & !0xffff_ffff | u64::from(reading.bits.wrapping_add(lag)))
        };
        let targets = match image.file.machine {
            elf::EM_ARM if place.is_multiple_of(2) => {
                [thumb_branch(word as u16, (word >> 16) as u16, place), read(Form::ArmBranch, 8)]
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
        let outward = targets.into_iter().flatten().filter(|it| !piece.range.contains(it));
        found.extend(outward.map(|target| (place, target)));
    }
    found
}
