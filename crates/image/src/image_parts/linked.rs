//! The image, indexed by address and by name.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use object::elf;
use testsieve_core::build::Stamp;

use super::Obstacle;
use super::object_file::is_assemblers_own;
use crate::digest::Digest;
use crate::elf::{Elf, Section, Symbol};
use crate::mask::Mask;
use crate::{content, elf_digest, stamp_symbols};

/// Indices of symbols, by name.
pub type Locals<'a> = HashMap<&'a [u8], usize>;

pub struct Linked<'a> {
    pub file: Elf<'a>,
    /// Stamp symbols and build ids, as ranges of the file.
    pub stamps: Mask,
    pub texts: &'a [Stamp],
    /// The file without `texts`.
    unstamped: Cow<'a, [u8]>,
    /// The indices of the loaded sections, by rising address. Without `.tbss`, which takes no room.
    pub loaded: Vec<usize>,
    /// The file symbols, each with the local symbols that follow it.
    pub units: Vec<(&'a [u8], Locals<'a>)>,
    /// For each name its global definition, or else the local ones, which may have been global.
    by_name: HashMap<&'a [u8], Vec<usize>>,
    /// Named symbols that lie in a section, by rising address.
    by_address: Vec<(u64, usize)>,
    /// By address, what the loader will write there: `None` unless it is an address in the image.
    pub filled_by_loader: HashMap<u64, Option<u64>>,
}

/// A program, as opposed to an object or a shared library.
pub fn is_executable(bytes: &[u8]) -> bool {
    Elf::parse_without_symbols(bytes).is_some_and(|file| {
        file.file_type == elf::ET_EXEC || (file.file_type == elf::ET_DYN && file.entry != 0)
    })
}

impl<'a> Linked<'a> {
    pub fn parse(
        bytes: &'a [u8],
        stamp_symbols: &[String],
        texts: &'a [Stamp],
    ) -> Result<Self, Obstacle> {
        let is_sane = |file: &Elf| {
            matches!(file.file_type, elf::ET_EXEC | elf::ET_DYN)
                && file.sections.iter().all(|it| it.address.checked_add(it.size).is_some())
                && file
                    .symbols
                    .iter()
                    .all(|it| it.section.is_none_or(|at| at < file.sections.len()))
        };
        let file = Elf::parse(bytes).filter(is_sane).ok_or(Obstacle::NotExecutable)?;
        if file.symbol_table.is_none_or(|table| file.sections[table].kind != elf::SHT_SYMTAB) {
            return Err(Obstacle::Stripped);
        }
        let build_ids = elf_digest::build_ids(&file).ok_or(Obstacle::NotExecutable)?;
        let mut image = Self {
            stamps: Mask::new(
                [stamp_symbols::find(&file, stamp_symbols).ranges, build_ids].concat(),
            ),
            texts,
            unstamped: content::unstamped(bytes, stamp_symbols, texts),
            loaded: loaded_sections(&file)?,
            units: Vec::new(),
            by_name: HashMap::default(),
            by_address: Vec::new(),
            filled_by_loader: filled_by_loader(&file).ok_or(Obstacle::NotExecutable)?,
            file,
        };
        image.index_symbols();
        Ok(image)
    }

    fn index_symbols(&mut self) {
        for (index, symbol) in self.file.symbols.iter().enumerate() {
            if symbol.kind == elf::STT_FILE {
                self.units.push((symbol.name, HashMap::default()));
                continue;
            }
            let is_defined = symbol.raw_section != elf::SHN_UNDEF.0;
            if !is_defined || symbol.kind == elf::STT_SECTION || is_assemblers_own(symbol.name) {
                continue;
            }
            // A variable that is copied from a shared library has that library's version.
            let name = symbol.name.split(|&byte| byte == b'@').next().unwrap_or_default();
            let known = self.by_name.entry(name).or_default();
            if symbol.binding != elf::STB_LOCAL {
                known.clear();
            } else if let Some((_, locals)) = self.units.last_mut() {
                locals.entry(symbol.name).or_insert(index);
            }
            known.push(index);
            if symbol.section.is_some_and(|section| self.file.sections[section].is_allocated()) {
                self.by_address.push((self.address_of(symbol), index));
            }
        }
        self.by_address.sort_unstable();
    }

    /// Hashes a range of the file, with all stamps masked.
    pub fn hash(&self, range: &Range<usize>, digest: &mut Digest) {
        self.stamps.hash(&self.unstamped, range, digest);
    }

    /// The bytes at these addresses, with zeros for all stamps.
    pub fn masked_bytes(&self, addresses: &Range<u64>) -> Vec<u8> {
        let start = self.range_from(addresses.start).unwrap_or_default().start;
        let range = start..start + self.bytes_in(addresses).len();
        let mut bytes = self.unstamped[range.clone()].to_vec();
        self.stamps.within(&range).for_each(|it| bytes[it.start - start..it.end - start].fill(0));
        bytes
    }

    pub fn named(&self, name: &[u8]) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The names that a reference to the undefined `name` may have been bound to, with `--wrap`.
    pub fn bindings(&self, name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        let real = name.strip_prefix(b"__real_").filter(|_| self.named(name).is_empty());
        let wrapper = Some([b"__wrap_", name].concat()).filter(|it| !self.named(it).is_empty());
        wrapper.into_iter().chain([real.unwrap_or(name).to_vec()])
    }

    pub fn address_of(&self, symbol: &Symbol) -> u64 {
        let base = self.file.thread_data_address.filter(|_| symbol.kind == elf::STT_TLS);
        self.file.without_mode_bit(symbol).wrapping_add(base.unwrap_or(0))
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section<'a>> {
        self.loaded.iter().map(|&index| &self.file.sections[index])
    }

    pub fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        let after = self.loaded.partition_point(|&at| self.file.sections[at].address <= address);
        let section = &self.file.sections[*self.loaded[..after].last()?];
        (address - section.address < section.size).then_some(section)
    }

    pub fn is_executable_at(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.flags & elf::SHF_EXECINSTR.0 != 0)
    }

    /// Where the bytes from `address` to the end of its section lie in the file.
    pub fn range_from(&self, address: u64) -> Option<Range<usize>> {
        let section = self.section_at(address).filter(|it| !it.range.is_empty())?;
        Some(section.range.start + (address - section.address) as usize..section.range.end)
    }

    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        &self.file.bytes[self.range_from(address).unwrap_or_default()]
    }

    pub fn bytes_in(&self, range: &Range<u64>) -> &'a [u8] {
        let bytes = self.bytes_from(range.start);
        &bytes[..bytes.len().min((range.end - range.start) as usize)]
    }

    pub fn symbols_in(
        &self,
        range: &Range<u64>,
    ) -> impl Iterator<Item = &Symbol<'a>> + use<'a, '_> {
        let from = |address| self.by_address.partition_point(|(at, _)| *at < address);
        let within = &self.by_address[from(range.start)..from(range.end)];
        within.iter().map(|&(_, index)| &self.file.symbols[index])
    }

    /// The symbols that start in `range`, less the bounds that a linker script marks.
    pub fn definitions_in(&self, range: &Range<u64>) -> impl Iterator<Item = &Symbol<'a>> {
        let is_padding = self.bytes_in(range).iter().all(|&byte| byte == 0);
        self.symbols_in(range).filter(move |symbol| symbol.size > 0 || !is_padding)
    }

    /// Whether a branch to `address` goes on from there, through code that the linker wrote.
    pub fn is_detour(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|it| is_generated(&self.file, it))
            || self.symbols_in(&(address & !1..address.saturating_add(1))).any(is_veneer)
    }

    pub fn veneers(&self) -> impl Iterator<Item = Range<u64>> {
        let veneers = self.symbols_in(&(0..u64::MAX)).filter(|symbol| is_veneer(symbol));
        veneers.map(|it| self.address_of(it)..self.address_of(it).saturating_add(it.size))
    }
}

fn is_veneer(symbol: &Symbol) -> bool {
    let ends = |suffix: &&str| symbol.name.ends_with(suffix.as_bytes());
    symbol.binding == elf::STB_LOCAL
        && symbol.name.starts_with(b"__")
        && ["_veneer", "_from_thumb", "_from_arm"].iter().any(ends)
}

/// The linker's tables, which follow from the references and the unwind data of the parts, and
/// Clang's tables of counters.
pub fn is_generated(file: &Elf, section: &Section) -> bool {
    const NAMES: &str = ".plt .plt.got .plt.sec .iplt .got .got.plt .igot.plt .eh_frame \
        .eh_frame_hdr .sframe .note.gnu.build-id";
    NAMES.split(' ').any(|name| name.as_bytes() == section.name)
        || section.name.starts_with(b"__llvm_prf_")
        || (file.machine == elf::EM_ARM && section.kind == elf::SHT_ARM_EXIDX)
        || matches!(
            section.kind,
            elf::SHT_DYNSYM
                | elf::SHT_STRTAB
                | elf::SHT_HASH
                | elf::SHT_GNU_HASH
                | elf::SHT_GNU_VERSYM
                | elf::SHT_GNU_VERNEED
                | elf::SHT_GNU_VERDEF
                | elf::SHT_REL
                | elf::SHT_RELA
                | elf::SHT_RELR
                | elf::SHT_DYNAMIC
        )
}

fn loaded_sections(file: &Elf) -> Result<Vec<usize>, Obstacle> {
    let takes_room = |section: &Section| {
        let is_tbss = section.kind == elf::SHT_NOBITS && section.flags & elf::SHF_TLS.0 != 0;
        section.is_allocated() && section.size > 0 && section.kind != elf::SHT_NULL && !is_tbss
    };
    let sections = &file.sections;
    let mut loaded: Vec<usize> =
        (0..sections.len()).filter(|&at| takes_room(&sections[at])).collect();
    loaded.sort_by_key(|&index| sections[index].address);
    let are_apart =
        |&a: &usize, &b: &usize| sections[a].address + sections[a].size <= sections[b].address;
    loaded.is_sorted_by(are_apart).then_some(loaded).ok_or(Obstacle::Overlays)
}

fn filled_by_loader(file: &Elf) -> Option<HashMap<u64, Option<u64>>> {
    let mut filled = HashMap::default();
    for table in &file.sections {
        if table.is_allocated() && matches!(table.kind, elf::SHT_REL | elf::SHT_RELA) {
            file.budget.spend(table.range.len())?;
            filled.extend(file.relocations(table).map(|entry| {
                (entry.offset, entry.addend.filter(|_| entry.symbol == 0).map(|it| it as u64))
            }));
        }
    }
    Some(filled)
}
