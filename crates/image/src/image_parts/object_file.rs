//! What a linker takes from an object file: loaded sections, their relocations, and symbols.

use std::ops::Range;

use object::elf;

use super::fields::{self, Field};
use crate::elf::Elf;
use crate::lossy;

/// Where an object came from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Origin {
    /// The `source` of its parts.
    pub source: String,
    /// Function coverage of the source would not describe this code, so only a trace rules it out.
    pub is_unmeasurable: bool,
}

#[derive(Default)]
pub struct ObjectFile {
    pub origin: Origin,
    /// The compiled file as the compiler named it, usually without folders.
    pub compiled_from: Option<String>,
    pub(super) machine: elf::Machine,
    pub(super) flags: u64,
    pub(super) has_intermediate_code: bool,
    pub(super) sections: Vec<Section>,
    pub(super) symbols: Vec<Symbol>,
    /// The symbols with which `--coverage` describes each function.
    pub(super) gcov_descriptions: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The linker copies it whole.
    Copied,
    /// Strings or constants that the linker merges with equal ones.
    Merged,
    /// Unwind tables, which the linker rewrites.
    Unwind,
    Unloaded,
}

pub struct Section {
    pub name: String,
    pub role: Role,
    pub kind: elf::SectionType,
    pub flags: u64,
    pub size: u64,
    pub alignment: u64,
    entry_size: usize,
    pub link: usize,
    /// Empty for `.bss`. Addends that are kept in whole words have moved to the relocations.
    pub bytes: Vec<u8>,
    /// Sorted by offset.
    pub relocations: Vec<Relocation>,
    /// Its functions, variables and labels, less the assembler's own, by rising offset.
    pub symbols: Vec<usize>,
}

pub struct Relocation {
    pub offset: usize,
    pub kind: u32,
    pub symbol: usize,
    /// `None` where it is kept in an instruction that is not read.
    pub addend: Option<i64>,
    pub field: Field,
}

pub struct Symbol {
    pub name: Vec<u8>,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub section: Option<usize>,
    pub value: u64,
    /// The value without Thumb's mode bit.
    pub offset: u64,
    pub size: u64,
}

impl ObjectFile {
    /// `None` for other formats and for damaged files.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.starts_with(b"BC\xc0\xde") {
            return Some(Self { has_intermediate_code: true, ..Self::default() });
        }
        let file = Elf::parse(bytes)
            .filter(|it| it.is_relocatable() && fields::architecture(it.machine).is_some())?;
        let mut sections: Vec<Section> = file
            .sections
            .iter()
            .map(|section| Section::read(&file, section))
            .collect::<Option<_>>()?;
        let symbols: Vec<Symbol> = file.symbols.iter().map(|it| Symbol::read(&file, it)).collect();
        for (index, symbol) in symbols.iter().enumerate() {
            let Some(section) = symbol.section else { continue };
            sections.get_mut(section)?.symbols.extend(symbol.is_named().then_some(index));
        }
        for table in &file.sections {
            // Relocations in a format that is not read here would pass for none.
            if table.kind == elf::SHT_CREL {
                return None;
            }
            if matches!(table.kind, elf::SHT_REL | elf::SHT_RELA) {
                sections.get_mut(table.info)?.read_relocations(&file, table)?;
            }
        }
        for section in &mut sections {
            section.relocations.sort_by_key(|relocation| relocation.offset);
            section.symbols.sort_by_key(|&index| (symbols[index].offset, &symbols[index].name));
            if section.role == Role::Merged && !section.relocations.is_empty() {
                section.role = Role::Copied;
            }
        }
        let is_intermediate = |name: &str| name.starts_with(".gnu.lto_") || name == ".llvm.lto";
        let compiled_from = symbols.iter().find(|symbol| symbol.kind == elf::STT_FILE);
        Some(Self {
            origin: Origin::default(),
            compiled_from: compiled_from.map(|symbol| lossy(&symbol.name)),
            machine: file.machine,
            flags: file.flags,
            has_intermediate_code: sections.iter().any(|section| is_intermediate(&section.name)),
            gcov_descriptions: (0..symbols.len())
                .filter(|&at| symbols[at].name.starts_with(b"__gcov_."))
                .collect(),
            sections,
            symbols,
        })
    }

    pub(super) fn symbols_in(&self, section: usize) -> impl Iterator<Item = &Symbol> {
        self.sections[section].symbols.iter().map(|&index| &self.symbols[index])
    }

    /// The string or constant of a merged section that `symbol` plus `addend` means, and how far
    /// from its start that points.
    pub(super) fn constant(&self, symbol: &Symbol, addend: i64) -> Option<(&[u8], i64)> {
        let section = &self.sections[symbol.section?];
        let pointed = (symbol.value as i64).wrapping_add(addend);
        let chosen = if symbol.kind == elf::STT_SECTION { pointed } else { symbol.value as i64 };
        let piece = section.piece_at(usize::try_from(chosen).ok()?)?;
        let end = piece.end.max((chosen as usize).saturating_add(symbol.size as usize));
        let bytes = section.bytes.get(piece.start..end)?;
        Some((bytes, pointed.wrapping_sub(piece.start as i64)))
    }
}

impl Section {
    fn read(file: &Elf, section: &crate::elf::Section) -> Option<Self> {
        let name = lossy(section.name);
        let is_exidx = file.machine == elf::EM_ARM && section.kind == elf::SHT_ARM_EXIDX;
        let role = if !section.is_allocated() || name == ".note.gnu.property" {
            Role::Unloaded
        } else if name == ".eh_frame" || is_exidx {
            Role::Unwind
        } else if section.flags & elf::SHF_MERGE.0 != 0 && section.entry_size > 0 {
            Role::Merged
        } else {
            Role::Copied
        };
        let bytes = if role == Role::Unloaded { &[] } else { file.content(section) };
        file.budget.spend(bytes.len())?;
        Some(Self {
            name,
            role,
            kind: section.kind,
            flags: section.flags,
            size: section.size,
            alignment: section.alignment.max(1),
            entry_size: section.entry_size as usize,
            link: section.link,
            bytes: bytes.to_vec(),
            relocations: Vec::new(),
            symbols: Vec::new(),
        })
    }

    fn read_relocations(&mut self, file: &Elf, table: &crate::elf::Section) -> Option<()> {
        if self.role == Role::Unloaded {
            return Some(());
        }
        file.budget.spend(table.range.len())?;
        for entry in file.relocations(table) {
            let offset = usize::try_from(entry.offset).ok()?;
            let kind = elf::RelocationType(entry.kind);
            let after = self.bytes.get(offset..)?;
            let mut field = fields::field(file.machine, kind, entry.addend.unwrap_or(0), after);
            field.before = field.before.min(offset);
            field.size = field.size.min(after.len());
            let kept = &mut self.bytes[offset..offset + field.size];
            let addend = entry.addend.or_else(|| field.form.addend(file.number(kept), field.size));
            if entry.addend.is_none() && field.form.is_word() {
                kept.fill(0);
            }
            file.symbols.get(entry.symbol)?;
            let (kind, symbol) = (entry.kind, entry.symbol);
            self.relocations.push(Relocation { offset, kind, symbol, addend, field });
        }
        Some(())
    }

    pub fn is_code(&self) -> bool {
        self.flags & elf::SHF_EXECINSTR.0 != 0
    }

    /// Inline functions, templates and their like, of which the linker keeps one copy.
    pub fn is_in_group(&self) -> bool {
        self.flags & elf::SHF_GROUP.0 != 0
    }

    pub fn relocations_in(&self, range: &Range<usize>) -> &[Relocation] {
        let from = |offset| self.relocations.partition_point(|it| it.offset < offset);
        &self.relocations[from(range.start)..from(range.end)]
    }

    /// The string or constant of a merged section that holds `offset`.
    pub fn piece_at(&self, offset: usize) -> Option<Range<usize>> {
        let width = self.entry_size;
        let (before, after) = self.bytes.split_at_checked(offset - offset % width)?;
        after.get(..width)?;
        if self.flags & elf::SHF_STRINGS.0 == 0 {
            return Some(before.len()..before.len() + width);
        }
        let is_text = |character: &&[u8]| character.iter().any(|&byte| byte != 0);
        let start = before.len() - width * before.rchunks(width).take_while(is_text).count();
        let end = before.len() + width * (after.chunks(width).take_while(is_text).count() + 1);
        Some(start..end.min(self.bytes.len()))
    }

    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::successors(self.piece_at(0), |piece| {
            self.piece_at(piece.end).filter(|next| next.end > piece.end)
        })
        .map(|piece| &self.bytes[piece])
    }
}

impl Symbol {
    fn read(file: &Elf, symbol: &crate::elf::Symbol) -> Self {
        Self {
            name: symbol.name.to_vec(),
            kind: symbol.kind,
            binding: symbol.binding,
            section: symbol.section,
            value: symbol.value,
            offset: file.without_mode_bit(symbol),
            size: symbol.size,
        }
    }

    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }

    fn is_named(&self) -> bool {
        self.kind != elf::STT_SECTION && !is_assemblers_own(&self.name)
    }
}

/// Labels such as `.LC0`, and Arm's marks between code and data, such as `$d`.
pub fn is_assemblers_own(name: &[u8]) -> bool {
    matches!(
        name,
        [] | [b'.', b'L', ..] | [b'$', _] | [b'$', _, b'.', ..] | [b'$', b'x', b'r', b'v', ..]
    )
}
