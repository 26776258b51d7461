//! The relocations that `--emit-relocs` leaves in an image.

use object::elf::{self, RelocationType};

use super::super::fields::{self, Form};
use super::super::linked::{self, Linked};
use super::super::references::follows_layout;
use super::unrelocated;
use crate::elf::{Elf, Relocation, Section};

pub struct Reference<'a> {
    pub place: u64,
    pub kind: u32,
    /// The bits from `place` on that spell the target. All others count as they are.
    pub bits: u64,
    pub is_branch: bool,
    pub target: Target<'a>,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// With the index of its section, and whatever else the field adds to it.
    Address { address: u64, section: usize, beside: u64 },
    /// A name without a type or a size: a bound that the linker sets, or a label in assembly.
    Label { name: &'a [u8], address: u64, section: usize, beside: u64 },
    /// An import or an absolute symbol, and as much of its value as code cannot move.
    Outer { name: &'a [u8], value: u64 },
}

impl Target<'_> {
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Address { address, .. } | Self::Label { address, .. } => Some(address),
            Self::Outer { .. } => None,
        }
    }
}

pub fn tables<'a, 'b>(file: &'b Elf<'a>) -> impl Iterator<Item = &'b Section<'a>> {
    let is_known =
        fields::architecture(file.machine).is_some() && file.endian == object::Endianness::Little;
    file.sections.iter().filter(move |table| {
        let applies = |it: &Section| it.is_allocated() && !linked::is_generated(file, it);
        is_known
            && matches!(table.kind, elf::SHT_REL | elf::SHT_RELA)
            && !table.is_allocated()
            && file.sections.get(table.info).is_some_and(applies)
    })
}

/// With those that need no relocation, by rising place. `None` if there are none, or if the target of one cannot be told.
pub fn read<'a>(image: &Linked<'a>) -> Option<Vec<Reference<'a>>> {
    let mut references = Vec::new();
    for table in tables(&image.file) {
        image.file.budget.spend(table.range.len())?;
        for entry in image.file.relocations(table).filter(|it| it.kind != 0 && it.symbol != 0) {
            references.push(resolve(image, &entry)?);
        }
    }
    references.sort_by_key(|reference| reference.place);
    references.first()?;
    references.extend(unrelocated::references(image, &references));
    references.sort_by_key(|reference| reference.place);
    Some(references)
}

fn resolve<'a>(image: &Linked<'a>, entry: &Relocation) -> Option<Reference<'a>> {
    let (file, place, kind) = (&image.file, entry.offset, RelocationType(entry.kind));
    let symbol = file.symbols.get(entry.symbol)?;
    let field = fields::field(file.machine, kind, 0, &[]);
    let content = image.bytes_from(place).get(..field.size.min(8)).map(|it| file.number(it));
    let reading = content.and_then(|content| field.form.read(content, field.size, place));
    let lag = match field.form {
        Form::ThumbBranch => 4,
        Form::ArmBranch => 8,
        Form::Relative if file.machine == elf::EM_X86_64 && image.is_executable_at(place) => 4,
        _ => 0,
    };
    let section = symbol.section.filter(|index| file.sections[*index].is_allocated());
    let is_nameless = symbol.kind == elf::STT_SECTION;
    let mut bits = address_bits(file.machine, kind, field.form, field.size);
    let value = if symbol.kind == elf::STT_TLS { image.address_of(symbol) } else { symbol.value };
    // What the field holds beyond the symbol's address. Arm keeps that nowhere else.
    let addend = match (entry.addend, reading) {
        (Some(addend), _) => addend + lag,
        (None, Some(it)) if field.form.is_branch() => {
            let target = it.bits.wrapping_add(lag as u32);
            let is_detour = !is_nameless && image.is_detour(target.into());
            if is_detour { 0 } else { (target | 1).wrapping_sub(value as u32 | 1) as i32 as i64 }
        }
        (None, Some(it)) if it.mask == !0 => it.bits.wrapping_sub(value as u32) as i32 as i64,
        (None, Some(it)) if !is_nameless && it.mask == 0xffff => {
            it.bits.wrapping_sub(value as u32) as i16 as i64
        }
        (None, _) if is_nameless => return None,
        (None, reading) => {
            if !reading.is_some_and(|it| it.agrees_with(value)) {
                bits = 0;
            }
            0
        }
    };
    let address = value.wrapping_add_signed(addend);
    // A tool may have patched the image, or the linker may have chosen other instructions.
    let is_as_told = reading.is_none_or(|it| it.agrees_with(address.wrapping_sub(lag as u64)));
    if entry.addend.is_some() && section.is_some() && !is_as_told && !field.form.is_branch() {
        bits = 0;
    }
    let is_label = symbol.name.starts_with(b".L") || field.form.is_branch();
    let target = match section {
        Some(section) if is_nameless => Target::Address { address, section, beside: 0 },
        Some(section) if symbol.kind != elf::STT_NOTYPE || symbol.size > 0 || is_label => {
            Target::Address { address: value, section, beside: addend as u64 }
        }
        Some(section) => {
            Target::Label { name: symbol.name, address: value, section, beside: addend as u64 }
        }
        None if symbol.raw_section == elf::SHN_UNDEF.0 => {
            let addend = entry.addend.or((!field.form.is_branch()).then_some(addend));
            Target::Outer { name: symbol.name, value: addend.unwrap_or(0) as u64 }
        }
        None if follows_layout(image, symbol.name, value) => {
            Target::Outer { name: symbol.name, value: addend as u64 }
        }
        None => Target::Outer { name: symbol.name, value: address },
    };
    Some(Reference { place, kind: entry.kind, bits, is_branch: field.form.is_branch(), target })
}

/// None for a field whose layout is not known here: it then counts as it is.
fn address_bits(machine: elf::Machine, kind: RelocationType, form: Form, size: usize) -> u64 {
    const RISC_V_UPPER: u64 = 0xffff_f000;
    const RISC_V_LOWER: u64 = 0xfff0_0000;
    match (form, machine, kind) {
        (Form::Absolute | Form::Relative, ..) => u64::MAX >> (64 - 8 * size),
        (Form::ArmBranch, ..) => 0x00ff_ffff,
        (Form::ThumbBranch, ..) => 0x2fff_07ff,
        (Form::ArmMove(_), ..) => 0x000f_0fff,
        (Form::ThumbMove(_), ..) => 0x70ff_040f,
        (Form::A64Branch, ..) => 0x03ff_ffff,
        (Form::A64Page, ..) => 0x60ff_ffe0,
        (Form::A64Offset(_), ..) => 0x003f_fc00,
        (Form::AvrCall, ..) => 0xffff_01f1,
        (Form::AvrByte(_), ..) => 0x0f0f,
        (_, elf::EM_X86_64, elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX) => 0xffff_ffff,
        (_, elf::EM_X86_64, elf::R_X86_64_REX_GOTPCRELX) => 0xffff_ffff,
        (_, elf::EM_RISCV, elf::R_RISCV_HI20 | elf::R_RISCV_PCREL_HI20 | elf::R_RISCV_JAL) => {
            RISC_V_UPPER
        }
        (_, elf::EM_RISCV, elf::R_RISCV_LO12_I | elf::R_RISCV_PCREL_LO12_I) => RISC_V_LOWER,
        (_, elf::EM_RISCV, elf::R_RISCV_LO12_S | elf::R_RISCV_PCREL_LO12_S) => 0xfe00_0f80,
        (_, elf::EM_RISCV, elf::R_RISCV_CALL | elf::R_RISCV_CALL_PLT) => {
            RISC_V_LOWER << 32 | RISC_V_UPPER
        }
        (_, elf::EM_RISCV, elf::R_RISCV_RVC_JUMP) => 0x1ffc,
        _ => 0,
    }
}
