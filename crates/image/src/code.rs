//! An image's machine code by address, to hold a trace or a target's memory against.

use std::ops::Range;

use object::elf;

use crate::elf::{Elf, Section, Symbol};
use crate::image_parts::fields::Form;
use crate::lossy;

pub struct Code {
    machine: elf::Machine,
    regions: Vec<Region>,
    /// By rising address.
    pub functions: Vec<Named>,
    variables: Vec<Named>,
    /// Where a processor begins: the entry point, and a Cortex-M's reset handler.
    pub starts: Vec<u64>,
}

struct Region {
    address: u64,
    bytes: Vec<u8>,
    is_writable: bool,
    /// For each byte, whether an instruction may start there.
    may_start: Vec<bool>,
}

pub struct Named {
    pub name: String,
    pub range: Range<u64>,
    pub section: String,
}

/// What an image has at an address that a trace names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Instruction,
    /// Data, the middle of an instruction, or another instruction.
    SomethingElse,
    NoCode,
}

/// A call or a tail call in Thumb code.
pub struct Call {
    pub returns_to: u64,
    /// `None` for a call through a register.
    pub target: Option<u64>,
}

impl Code {
    /// `None` unless it is an ELF executable.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let file = Elf::parse(bytes).filter(|it| !it.is_relocatable())?;
        let named = |kind| {
            let of_kind = file.symbols.iter().filter(|symbol| symbol.kind == kind);
            let mut all = Vec::from_iter(of_kind.filter_map(|symbol| Named::of(&file, symbol)));
            all.sort_by_key(|it| it.range.start);
            all
        };
        let has_code = |&(index, section): &(usize, &Section)| {
            let is_its_function =
                |it: &Symbol| it.kind == elf::STT_FUNC && it.section == Some(index);
            section.is_allocated()
                && !section.range.is_empty()
                && (section.flags & elf::SHF_EXECINSTR.0 != 0
                    || file.symbols.iter().any(is_its_function))
        };
        let sections = file.sections.iter().enumerate().filter(has_code);
        let mut code = Self {
            machine: file.machine,
            regions: sections.map(|(index, _)| Region::of(&file, index)).collect(),
            functions: named(elf::STT_FUNC),
            variables: named(elf::STT_OBJECT),
            starts: Vec::new(),
        };
        // Without `ENTRY()`, a linker names whatever comes first, and leaves out Thumb's mode bit.
        let reset = reset_vector(&file);
        let starts =
            reset.into_iter().chain((reset.is_none() || file.entry % 2 == 1).then_some(file.entry));
        let starts = starts.map(|address| code.without_mode_bit(address));
        code.starts = starts.filter(|it| code.find(*it, &[]) == Found::Instruction).collect();
        Some(code)
    }

    pub fn is_arm(&self) -> bool {
        self.machine == elf::EM_ARM
    }

    pub fn without_mode_bit(&self, address: u64) -> u64 {
        address & !u64::from(self.is_arm())
    }

    /// `opcode` may be empty. Tools order its bytes differently, so their order does not count.
    pub fn find(&self, address: u64, opcode: &[u8]) -> Found {
        let Some((region, at)) = self.locate(address) else { return Found::NoCode };
        let sorted = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            bytes.sort_unstable();
            bytes
        };
        // For other processors, a mnemonic such as `addc` may stand where an opcode would.
        let has_opcodes = [elf::EM_ARM, elf::EM_AARCH64, elf::EM_RISCV, elf::EM_X86_64];
        let agrees = !has_opcodes.contains(&self.machine)
            || region.bytes.get(at..at + opcode.len()).map(sorted) == Some(sorted(opcode));
        if region.may_start[at] && agrees { Found::Instruction } else { Found::SomethingElse }
    }

    fn locate(&self, address: u64) -> Option<(&Region, usize)> {
        self.regions.iter().find_map(|region| {
            let at = usize::try_from(address.checked_sub(region.address)?).ok()?;
            (at < region.bytes.len()).then_some((region, at))
        })
    }

    pub fn instruction_after(&self, address: u64) -> Option<u64> {
        (address + 1..address + 16).find(|next| self.find(*next, &[]) == Found::Instruction)
    }

    pub fn variable(&self, name: &str) -> Option<&Named> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// The code that a running target must hold unchanged, with its addresses.
    pub fn in_flash(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let constant = self.regions.iter().filter(|region| !region.is_writable);
        constant.map(|region| (region.address, &region.bytes[..]))
    }

    pub fn thumb_calls(&self, function: &Range<u64>) -> impl Iterator<Item = Call> {
        let halves = function.clone().step_by(2).filter_map(|at| Some((at, self.locate(at)?)));
        halves.filter(|(_, (region, at))| region.may_start[*at]).filter_map(
            |(address, (region, at))| {
                let half =
                    |at: usize| Some(u16::from_le_bytes(*region.bytes.get(at..)?.first_chunk()?));
                if half(at)? & 0xff87 == 0x4780 {
                    return Some(Call { returns_to: address + 2, target: None });
                }
                let target = thumb_branch(half(at)?, half(at + 2).unwrap_or(0), address)?;
                let returns_to = address + thumb_length(half(at)?) as u64;
                (!function.contains(&target)).then_some(Call { returns_to, target: Some(target) })
            },
        )
    }
}

/// Where `bl`, `b.w` or `b.n` at this address leads.
pub(crate) fn thumb_branch(first: u16, second: u16, address: u64) -> Option<u64> {
    if first >> 11 == 0b11100 {
        return Some((address + 4).wrapping_add_signed(((first << 5) as i16 >> 4).into()));
    }
    let word = u64::from(second) << 16 | u64::from(first);
    Some(Form::ThumbBranch.read(word, 4, address)?.bits.wrapping_add(4).into())
}

/// Where a section's Thumb code, Arm code and data begin, as `t`, `a` and `d`, by rising offset.
/// Arm's assemblers leave these marks.
pub(crate) fn mode_marks(file: &Elf, index: usize) -> Vec<(usize, u8)> {
    let section = &file.sections[index];
    let own = file.symbols.iter().filter(|symbol| symbol.section == Some(index));
    let marks = own.filter_map(|symbol| match symbol.name {
        [b'$', mode] | [b'$', mode, b'.', ..] => {
            let offset = symbol.value.checked_sub(section.address)?;
            (offset < section.range.len() as u64).then_some((offset as usize, *mode))
        }
        _ => None,
    });
    let mut marks = Vec::from_iter(marks);
    marks.sort_unstable();
    marks
}

/// Their offsets in the section.
pub(crate) fn thumb_instructions(file: &Elf, index: usize) -> Vec<usize> {
    let (bytes, marks) = (file.content(&file.sections[index]), mode_marks(file, index));
    let ends = marks.iter().skip(1).map(|(at, _)| *at).chain([bytes.len()]);
    let mut offsets = Vec::new();
    for (&(mut at, mode), end) in marks.iter().zip(ends) {
        while file.machine == elf::EM_ARM && mode == b't' && at + 2 <= end {
            offsets.push(at);
            at += thumb_length(u16::from_le_bytes([bytes[at], bytes[at + 1]]));
        }
    }
    offsets
}

fn thumb_length(first: u16) -> usize {
    if first >> 11 > 0b11100 { 4 } else { 2 }
}

/// A Cortex-M image begins with the top of its stack, and then the address of its reset handler.
fn reset_vector(file: &Elf) -> Option<u64> {
    let loaded = file.sections.iter().filter(|it| it.is_allocated() && !it.range.is_empty());
    let constant = loaded.filter(|section| section.flags & elf::SHF_WRITE.0 == 0);
    let first = constant.min_by_key(|section| section.address)?;
    let address = file.number(file.content(first).get(4..8)?);
    let is_function = |symbol: &Symbol| symbol.kind == elf::STT_FUNC && symbol.value == address;
    (file.machine == elf::EM_ARM && file.symbols.iter().any(is_function)).then_some(address)
}

impl Named {
    fn of(file: &Elf, symbol: &Symbol) -> Option<Self> {
        let section = file.sections.get(symbol.section?).filter(|it| it.is_allocated())?;
        let start = file.without_mode_bit(symbol);
        let range = start..start.checked_add(symbol.size.min(section.size))?;
        Some(Self { name: lossy(symbol.name), range, section: lossy(section.name) })
    }
}

impl Region {
    fn of(file: &Elf, index: usize) -> Self {
        let section = &file.sections[index];
        let bytes = file.content(section);
        let offset = |it: &Symbol| it.value.saturating_sub(section.address).min(bytes.len() as u64);
        let symbols = || file.symbols.iter().filter(|symbol| symbol.section == Some(index));
        let step = match file.machine {
            elf::EM_AARCH64 => 4,
            elf::EM_ARM | elf::EM_RISCV | elf::EM_AVR => 2,
            _ => 1,
        };
        let mut may_start = Vec::from_iter((0..bytes.len()).map(|at| at % step == 0));
        for at in thumb_instructions(file, index) {
            let end = at + thumb_length(u16::from_le_bytes([bytes[at], bytes[at + 1]]));
            may_start[at + 1..end.min(bytes.len())].fill(false);
        }
        for variable in symbols().filter(|symbol| symbol.kind == elf::STT_OBJECT) {
            let start = offset(variable);
            let end = start.saturating_add(variable.size).min(bytes.len() as u64);
            may_start[start as usize..end as usize].fill(false);
        }
        let is_writable = section.flags & elf::SHF_WRITE.0 != 0;
        Self { address: section.address, bytes: bytes.to_vec(), is_writable, may_start }
    }
}
