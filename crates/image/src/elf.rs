//! An ELF file of either width and byte order as plain values, with every range checked.

use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endian, Endianness, elf};

use crate::budget::Budget;

pub struct Elf<'a> {
    pub bytes: &'a [u8],
    pub budget: Budget,
    pub is_64_bit: bool,
    pub endian: Endianness,
    pub file_type: elf::FileType,
    pub machine: elf::Machine,
    pub flags: u64,
    pub entry: u64,
    /// What the values of thread-local symbols are relative to.
    pub thread_data_address: Option<u64>,
    pub header: Range<usize>,
    pub segment_table: Range<usize>,
    pub section_table: Range<usize>,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section<'a>>,
    /// The index of the section that holds the sections' names.
    pub section_names: usize,
    /// The index of the section that `symbols` came from: the full table, or else the dynamic one.
    pub symbol_table: Option<usize>,
    pub symbols: Vec<Symbol<'a>>,
}

pub struct Segment {
    pub kind: elf::ProgramType,
    pub flags: u64,
    pub virtual_address: u64,
    pub physical_address: u64,
    pub memory_size: u64,
    pub alignment: u64,
    pub range: Range<usize>,
}

pub struct Section<'a> {
    pub name: &'a [u8],
    pub kind: elf::SectionType,
    pub flags: u64,
    pub address: u64,
    pub size: u64,
    pub alignment: u64,
    pub entry_size: u64,
    pub link: usize,
    pub info: usize,
    /// Empty for `.bss` and its like.
    pub range: Range<usize>,
}

pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub other: u8,
    /// `None` for undefined, absolute and common symbols, which `raw_section` tells apart.
    pub section: Option<usize>,
    pub raw_section: u16,
    pub value: u64,
    pub size: u64,
}

pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: usize,
    pub addend: Option<i64>,
}

impl Section<'_> {
    pub fn is_allocated(&self) -> bool {
        self.flags & elf::SHF_ALLOC.0 != 0
    }
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        Self::parse_either_width(bytes, true)
    }

    pub fn parse_without_symbols(bytes: &'a [u8]) -> Option<Self> {
        Self::parse_either_width(bytes, false)
    }

    fn parse_either_width(bytes: &'a [u8], with_symbols: bool) -> Option<Self> {
        read_file::<elf::FileHeader64<Endianness>>(bytes, with_symbols)
            .or_else(|| read_file::<elf::FileHeader32<Endianness>>(bytes, with_symbols))
    }

    pub fn is_relocatable(&self) -> bool {
        self.file_type == elf::ET_REL
    }

    pub fn content(&self, section: &Section) -> &'a [u8] {
        &self.bytes[section.range.clone()]
    }

    /// By symbols, since a section for the heap may shrink by as much as the variables grow.
    pub fn static_ram(&self) -> u64 {
        let is_writable =
            |section: &Section| section.is_allocated() && section.flags & elf::SHF_WRITE.0 != 0;
        let in_ram = |symbol: &&Symbol| {
            symbol.section.and_then(|at| self.sections.get(at)).is_some_and(is_writable)
        };
        let places = self.symbols.iter().filter(in_ram).map(|it| (it.section, it.value, it.size));
        // Several symbols may name one variable.
        std::collections::BTreeSet::from_iter(places)
            .iter()
            .fold(0, |sum, (.., size)| sum.saturating_add(*size))
    }

    /// The size of an address in bytes.
    pub fn word_size(&self) -> usize {
        if self.is_64_bit { 8 } else { 4 }
    }

    /// Reads an unsigned number of up to eight bytes in the file's byte order.
    pub fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.endian.is_big_endian() {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }

    /// The terminated string at `offset` in a string table.
    pub fn string(&self, table: &'a [u8], offset: u64) -> Option<&'a [u8]> {
        let rest = table.get(usize::try_from(offset).ok()?..)?;
        let string = std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
        self.budget.spend(string.len())?;
        Some(string)
    }

    /// Where a symbol's bytes lie in the file: an empty range in `.bss`, `None` if unknown.
    pub fn range_of(&self, symbol: &Symbol) -> Option<Range<usize>> {
        let section = self.sections.get(symbol.section?)?;
        if section.kind == elf::SHT_NOBITS {
            return Some(0..0);
        }
        if self.addresses_words() || section.flags & elf::SHF_COMPRESSED.0 != 0 {
            return None;
        }
        let value = self.without_mode_bit(symbol);
        let offset = if self.is_relocatable() {
            value
        } else if symbol.kind == elf::STT_TLS {
            value.checked_add(self.thread_data_address?)?.checked_sub(section.address)?
        } else {
            value.checked_sub(section.address)?
        };
        let within = checked_range(self.content(section), offset, symbol.size)?;
        Some(section.range.start + within.start..section.range.start + within.end)
    }

    /// The lowest bit of a function's address selects Thumb, MIPS16 or microMIPS.
    pub fn without_mode_bit(&self, symbol: &Symbol) -> u64 {
        let has_mode_bit =
            symbol.kind == elf::STT_FUNC && matches!(self.machine, elf::EM_ARM | elf::EM_MIPS);
        symbol.value & !u64::from(has_mode_bit)
    }

    /// The names that the dynamic symbol table defines for shared libraries.
    pub fn exported_names(&self) -> Vec<&'a [u8]> {
        let Some(table) = self.sections.iter().find(|it| it.kind == elf::SHT_DYNSYM) else {
            return Vec::new();
        };
        let names = self.sections.get(table.link).map_or(&[][..], |it| self.content(it));
        let (size, section_at) = if self.is_64_bit { (24, 6) } else { (16, 14) };
        let symbols = self.content(table).chunks_exact(size);
        let defined = symbols.filter(|symbol| symbol[section_at..section_at + 2] != [0, 0]);
        let name = |symbol: &[u8]| {
            let rest = names.get(self.number(&symbol[..4]) as usize..)?;
            rest.split(|&byte| byte == 0).next()
        };
        defined.filter_map(name).collect()
    }

    /// The entries of a `SHT_REL` or `SHT_RELA` section.
    pub fn relocations(&self, table: &Section) -> impl Iterator<Item = Relocation> {
        let (word, has_addend) = (self.word_size(), table.kind == elf::SHT_RELA);
        self.content(table).chunks_exact(word * if has_addend { 3 } else { 2 }).map(move |entry| {
            let (symbol, kind) = self.split_relocation_info(&entry[word..2 * word]);
            let unused_bits = 64 - 8 * word;
            let addend = (self.number(&entry[2 * word..]) << unused_bits) as i64 >> unused_bits;
            Relocation {
                offset: self.number(&entry[..word]),
                kind: kind as u32,
                symbol: symbol as usize,
                addend: has_addend.then_some(addend),
            }
        })
    }

    /// The index of the symbol and the type of the relocation.
    pub fn split_relocation_info(&self, bytes: &[u8]) -> (u64, u64) {
        let info = self.number(bytes);
        if !self.is_64_bit {
            (info >> 8, info & 0xff)
        } else if self.machine == elf::EM_MIPS && self.endian.is_little_endian() {
            (info & 0xffff_ffff, info >> 32)
        } else {
            (info >> 32, info & 0xffff_ffff)
        }
    }

    /// On these signal processors an address counts words, so it does not locate a byte.
    fn addresses_words(&self) -> bool {
        const DSPIC: u16 = 118;
        const SHARC: u16 = 133;
        const TI_C2000: u16 = 141;
        const TI_C5500: u16 = 142;
        const KALIMBA: u16 = 219;
        matches!(self.machine.0, DSPIC | SHARC | TI_C2000 | TI_C5500 | KALIMBA)
    }
}

fn checked_range(bytes: &[u8], offset: u64, size: u64) -> Option<Range<usize>> {
    if size == 0 {
        return Some(0..0);
    }
    let end = usize::try_from(offset.checked_add(size)?).ok()?;
    (end <= bytes.len()).then_some(offset as usize..end)
}

fn read_file<H: FileHeader<Endian = Endianness>>(
    bytes: &[u8],
    with_symbols: bool,
) -> Option<Elf<'_>> {
    let header = H::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let segments = header.program_headers(endian, bytes).ok()?;
    let sections = header.section_headers(endian, bytes).ok()?;
    let table = |offset: H::Word, size: usize| checked_range(bytes, offset.into(), size as u64);
    let mut file = Elf {
        bytes,
        budget: Budget::for_file(bytes),
        is_64_bit: header.is_type_64(),
        endian,
        file_type: header.e_type(endian),
        machine: header.e_machine(endian),
        flags: header.e_flags(endian).0.into(),
        entry: header.e_entry(endian).into(),
        thread_data_address: segments
            .iter()
            .find(|raw| raw.p_type(endian) == elf::PT_TLS)
            .map(|raw| raw.p_vaddr(endian).into()),
        header: 0..size_of::<H>(),
        segment_table: table(header.e_phoff(endian), size_of_val(segments))?,
        section_table: table(header.e_shoff(endian), size_of_val(sections))?,
        segments: Vec::new(),
        sections: Vec::new(),
        section_names: 0,
        symbol_table: None,
        symbols: Vec::new(),
    };
    file.segments = segments.iter().map(|raw| read_segment(&file, raw)).collect::<Option<_>>()?;
    if !sections.is_empty() {
        file.section_names = header.shstrndx(endian, bytes).ok()? as usize;
        let names = sections.get(file.section_names)?.data(endian, bytes).ok()?;
        file.sections =
            sections.iter().map(|raw| read_section(&file, raw, names)).collect::<Option<_>>()?;
    }
    let find = |kind| file.sections.iter().position(|section| section.kind == kind);
    if with_symbols && let Some(table) = find(elf::SHT_SYMTAB).or_else(|| find(elf::SHT_DYNSYM)) {
        let raw_symbols: &[H::Sym] = sections[table].data_as_array(endian, bytes).ok()?;
        file.symbols = read_symbols(&file, table, raw_symbols)?;
        file.symbol_table = Some(table);
    }
    Some(file)
}

fn read_segment(file: &Elf, raw: &impl ProgramHeader<Endian = Endianness>) -> Option<Segment> {
    let endian = file.endian;
    let (offset, size) = raw.file_range(endian);
    Some(Segment {
        kind: raw.p_type(endian),
        flags: raw.p_flags(endian).0.into(),
        virtual_address: raw.p_vaddr(endian).into(),
        physical_address: raw.p_paddr(endian).into(),
        memory_size: raw.p_memsz(endian).into(),
        alignment: raw.p_align(endian).into(),
        range: checked_range(file.bytes, offset, size)?,
    })
}

fn read_section<'a>(
    file: &Elf<'a>,
    raw: &impl SectionHeader<Endian = Endianness>,
    names: &'a [u8],
) -> Option<Section<'a>> {
    let endian = file.endian;
    let kind = raw.sh_type(endian);
    // The null section's size holds the number of sections, when there are very many.
    let (offset, size) = raw.file_range(endian).filter(|_| kind != elf::SHT_NULL).unwrap_or((0, 0));
    Some(Section {
        name: file.string(names, raw.sh_name(endian).into())?,
        kind,
        flags: raw.sh_flags(endian).0,
        address: raw.sh_addr(endian).into(),
        size: raw.sh_size(endian).into(),
        alignment: raw.sh_addralign(endian).into(),
        entry_size: raw.sh_entsize(endian).into(),
        link: raw.sh_link(endian) as usize,
        info: raw.sh_info(endian) as usize,
        range: checked_range(file.bytes, offset, size)?,
    })
}

fn read_symbols<'a>(
    file: &Elf<'a>,
    table: usize,
    raw_symbols: &[impl Sym<Endian = Endianness>],
) -> Option<Vec<Symbol<'a>>> {
    let endian = file.endian;
    let names = file.content(file.sections.get(file.sections[table].link)?);
    let extends_table =
        |section: &&Section| section.kind == elf::SHT_SYMTAB_SHNDX && section.link == table;
    let large_indices = file.sections.iter().find(extends_table).map(|found| file.content(found));
    let symbols = raw_symbols.iter().enumerate().map(|(index, raw)| {
        let raw_section = raw.st_shndx(endian);
        let section = if raw_section == elf::SHN_XINDEX {
            Some(file.number(large_indices?.get(index * 4..index * 4 + 4)?) as usize)
        } else {
            (1..0xff00).contains(&raw_section.0).then_some(raw_section.0.into())
        };
        Some(Symbol {
            name: file.string(names, raw.st_name(endian).into())?,
            kind: raw.st_type(),
            binding: raw.st_bind(),
            other: raw.st_other().0,
            section,
            raw_section: raw_section.0,
            value: raw.st_value(endian).into(),
            size: raw.st_size(endian).into(),
        })
    });
    symbols.collect()
}
