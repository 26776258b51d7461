//! What each relocation lets the linker rewrite, and how to read the address that it put there.

use object::elf::{self, Machine, RelocationType};

/// The bytes around a relocation's offset that may differ between object and image.
#[derive(Clone, Copy)]
pub struct Field {
    pub before: usize,
    pub size: usize,
    /// The linker may delete some of them.
    pub shrinks: bool,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Not read: it leads through a table, or the linker may have chosen other instructions.
    Opaque,
    Absolute,
    Relative,
    ArmBranch,
    ThumbBranch,
    /// `movw` and `movt`, with the place of their half.
    ArmMove(u32),
    ThumbMove(u32),
    A64Branch,
    A64Page,
    /// The offset in a page, scaled by this power of two.
    A64Offset(u32),
    AvrCall,
    AvrByte(u32),
}

/// Some of the low 32 bits of a symbol's address plus the addend.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    pub bits: u32,
    pub mask: u32,
}

impl Reading {
    pub fn agrees_with(self, address: u64) -> bool {
        (address as u32 ^ self.bits) & self.mask == 0
    }
}

/// `None` for a processor whose relocations are not known here.
pub fn architecture(machine: Machine) -> Option<&'static str> {
    match machine {
        elf::EM_X86_64 => Some("x86_64"),
        elf::EM_ARM => Some("arm"),
        elf::EM_AARCH64 => Some("aarch64"),
        elf::EM_AVR => Some("avr"),
        elf::EM_RISCV => Some("riscv"),
        _ => None,
    }
}

pub fn shrinks_code(machine: Machine) -> bool {
    matches!(machine, elf::EM_AVR | elf::EM_RISCV)
}

/// `after` is the section from the relocation's offset on.
pub fn field(machine: Machine, kind: RelocationType, addend: i64, after: &[u8]) -> Field {
    match machine {
        _ if kind.0 == 0 => plain(0, Form::Opaque),
        elf::EM_X86_64 => x86_64(kind),
        elf::EM_ARM => arm(kind),
        elf::EM_AARCH64 => aarch64(kind),
        elf::EM_AVR => avr(kind, after),
        _ => risc_v(kind, addend),
    }
}

fn plain(size: usize, form: Form) -> Field {
    Field { before: 0, size, shrinks: false, form }
}

fn shrinking(size: usize, form: Form) -> Field {
    Field { shrinks: true, ..plain(size, form) }
}

fn x86_64(kind: RelocationType) -> Field {
    let rewritten = |before, size| Field { before, ..plain(size, Form::Opaque) };
    match kind {
        elf::R_X86_64_64 => plain(8, Form::Absolute),
        elf::R_X86_64_32 | elf::R_X86_64_32S => plain(4, Form::Absolute),
        elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => plain(4, Form::Relative),
        elf::R_X86_64_PC64 => plain(8, Form::Relative),
        elf::R_X86_64_GOTPCRELX => rewritten(2, 4),
        elf::R_X86_64_GOTPCREL
        | elf::R_X86_64_REX_GOTPCRELX
        | elf::R_X86_64_GOTTPOFF
        | elf::R_X86_64_GOTPC32_TLSDESC => rewritten(3, 4),
        elf::R_X86_64_TLSGD => rewritten(4, 12),
        elf::R_X86_64_TLSLD => rewritten(3, 9),
        elf::R_X86_64_TLSDESC_CALL | elf::R_X86_64_16 | elf::R_X86_64_PC16 => rewritten(0, 2),
        elf::R_X86_64_8 | elf::R_X86_64_PC8 => rewritten(0, 1),
        elf::R_X86_64_DTPOFF64
        | elf::R_X86_64_TPOFF64
        | elf::R_X86_64_GOTOFF64
        | elf::R_X86_64_GOT64
        | elf::R_X86_64_GOTPC64
        | elf::R_X86_64_PLTOFF64
        | elf::R_X86_64_SIZE64 => rewritten(0, 8),
        _ => rewritten(0, 4),
    }
}

fn arm(kind: RelocationType) -> Field {
    match kind {
        elf::R_ARM_ABS32 | elf::R_ARM_TARGET1 => plain(4, Form::Absolute),
        elf::R_ARM_REL32 => plain(4, Form::Relative),
        elf::R_ARM_CALL | elf::R_ARM_JUMP24 => plain(4, Form::ArmBranch),
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 => plain(4, Form::ThumbBranch),
        elf::R_ARM_MOVW_ABS_NC => plain(4, Form::ArmMove(0)),
        elf::R_ARM_MOVT_ABS => plain(4, Form::ArmMove(16)),
        elf::R_ARM_THM_MOVW_ABS_NC => plain(4, Form::ThumbMove(0)),
        elf::R_ARM_THM_MOVT_ABS => plain(4, Form::ThumbMove(16)),
        elf::R_ARM_THM_PC11 | elf::R_ARM_THM_PC9 | elf::R_ARM_THM_PC8 | elf::R_ARM_ABS16 => {
            plain(2, Form::Opaque)
        }
        elf::R_ARM_ABS8 => plain(1, Form::Opaque),
        _ => plain(4, Form::Opaque),
    }
}

fn aarch64(kind: RelocationType) -> Field {
    match kind {
        elf::R_AARCH64_ABS64 => plain(8, Form::Absolute),
        elf::R_AARCH64_ABS32 => plain(4, Form::Absolute),
        elf::R_AARCH64_PREL64 => plain(8, Form::Relative),
        elf::R_AARCH64_PREL32 => plain(4, Form::Relative),
        elf::R_AARCH64_ABS16 | elf::R_AARCH64_PREL16 => plain(2, Form::Opaque),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => plain(4, Form::A64Branch),
        elf::R_AARCH64_ADR_PREL_PG_HI21 => plain(4, Form::A64Page),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => {
            plain(4, Form::A64Offset(0))
        }
        elf::R_AARCH64_LDST16_ABS_LO12_NC => plain(4, Form::A64Offset(1)),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => plain(4, Form::A64Offset(2)),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => plain(4, Form::A64Offset(3)),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => plain(4, Form::A64Offset(4)),
        elf::R_AARCH64_TLSGD_ADD_LO12_NC => plain(12, Form::Opaque),
        _ => plain(4, Form::Opaque),
    }
}

fn avr(kind: RelocationType, after: &[u8]) -> Field {
    const RETURN: &[u8] = &[0x08, 0x95];
    // A call and the return after it may become one jump.
    let with_return =
        |size: usize| size + 2 * usize::from(after.get(size..size + 2) == Some(RETURN));
    match kind {
        elf::R_AVR_CALL => shrinking(with_return(4), Form::AvrCall),
        elf::R_AVR_13_PCREL => shrinking(with_return(2), Form::Opaque),
        elf::R_AVR_16 => plain(2, Form::Absolute),
        elf::R_AVR_LO8_LDI => plain(2, Form::AvrByte(0)),
        elf::R_AVR_HI8_LDI => plain(2, Form::AvrByte(8)),
        elf::R_AVR_32 | elf::R_AVR_DIFF32 => plain(4, Form::Opaque),
        elf::R_AVR_8 | elf::R_AVR_8_LO8 | elf::R_AVR_8_HI8 | elf::R_AVR_8_HLO8 => {
            plain(1, Form::Opaque)
        }
        _ => plain(2, Form::Opaque),
    }
}

fn risc_v(kind: RelocationType, addend: i64) -> Field {
    match kind {
        elf::R_RISCV_32 => plain(4, Form::Absolute),
        elf::R_RISCV_64 => plain(8, Form::Absolute),
        elf::R_RISCV_RELAX => plain(0, Form::Opaque),
        elf::R_RISCV_ALIGN => shrinking(addend.clamp(0, 4096) as usize, Form::Opaque),
        elf::R_RISCV_CALL | elf::R_RISCV_CALL_PLT => shrinking(8, Form::Opaque),
        elf::R_RISCV_HI20
        | elf::R_RISCV_PCREL_HI20
        | elf::R_RISCV_TPREL_HI20
        | elf::R_RISCV_TPREL_ADD => shrinking(4, Form::Opaque),
        elf::R_RISCV_ADD64 | elf::R_RISCV_SUB64 => plain(8, Form::Opaque),
        elf::R_RISCV_RVC_BRANCH
        | elf::R_RISCV_RVC_JUMP
        | elf::R_RISCV_ADD16
        | elf::R_RISCV_SUB16 => plain(2, Form::Opaque),
        elf::R_RISCV_ADD8 | elf::R_RISCV_SUB8 => plain(1, Form::Opaque),
        _ => plain(4, Form::Opaque),
    }
}

impl Form {
    pub fn is_word(self) -> bool {
        matches!(self, Self::Absolute | Self::Relative)
    }

    pub fn is_branch(self) -> bool {
        matches!(self, Self::ArmBranch | Self::ThumbBranch | Self::A64Branch | Self::AvrCall)
    }

    /// The addend that an Arm object keeps in the field itself.
    pub fn addend(self, value: u64, size: usize) -> Option<i64> {
        let Reading { bits, .. } = self.read(value, size, 0)?;
        Some(match self {
            Self::ArmMove(shift) | Self::ThumbMove(shift) => i64::from((bits >> shift) as i16),
            _ => i64::from(bits as i32),
        })
    }

    /// Reads the field of `size` bytes at the address `place`. `None` for another instruction.
    pub fn read(self, value: u64, size: usize, place: u64) -> Option<Reading> {
        let (word, place) = (value as u32, place as u32);
        let (first, second) = (word & 0xffff, word >> 16);
        let signed =
            |value: u32, width: u32| ((value << (32 - width)) as i32 >> (32 - width)) as u32;
        let (bits, mask) = match self {
            Self::Opaque => return None,
            Self::Absolute => (word, if size == 2 { 0xffff } else { !0 }),
            Self::Relative => (place.wrapping_add(word), !0),
            Self::ArmBranch if word >> 25 & 7 == 5 => {
                let half = if word >> 28 == 15 { word >> 23 & 2 } else { 0 };
                (place.wrapping_add(signed(word << 2 | half, 26)), !0)
            }
            Self::ThumbBranch if first >> 11 == 0x1e && second & 0xd000 > 0x8000 => {
                let sign = first >> 10 & 1;
                let high = |bit: u32| !(second >> bit ^ sign) & 1;
                let offset = sign << 24 | high(13) << 23 | high(11) << 22 | (first & 0x3ff) << 12;
                let from = if second & 0x1000 == 0 { place & !3 } else { place };
                (from.wrapping_add(signed(offset | (second & 0x7ff) << 1, 25)), !0)
            }
            Self::ArmMove(shift) => ((word >> 4 & 0xf000 | word & 0xfff) << shift, 0xffff << shift),
            Self::ThumbMove(shift) => {
                let high = (first & 15) << 12 | (first & 0x400) << 1;
                ((high | second >> 4 & 0x700 | second & 0xff) << shift, 0xffff << shift)
            }
            Self::A64Branch if word >> 26 & 31 == 5 => {
                (place.wrapping_add(signed(word << 2, 28)), !0)
            }
            Self::A64Page if word & 0x9f00_0000 == 0x9000_0000 => {
                let pages = word >> 3 & 0x1f_fffc | word >> 29 & 3;
                ((place & !0xfff).wrapping_add(pages << 12), !0xfff)
            }
            // Neither the `adr` nor the branch to a veneer that a linker may put here.
            Self::A64Offset(scale) if word >> 24 & 0x1f == 0x11 || word >> 24 & 0x3b == 0x39 => {
                ((word >> 10 & 0xfff) << scale & 0xfff, 0xfff)
            }
            Self::AvrCall if size >= 4 && first & 0xfe0c == 0x940c => {
                (((first >> 3 & 0x3e | first & 1) << 16 | second) << 1, !0)
            }
            Self::AvrByte(shift) => ((word >> 4 & 0xf0 | word & 15) << shift, 0xff << shift),
            _ => return None,
        };
        Some(Reading { bits, mask })
    }
}
