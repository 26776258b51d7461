//! Hashes what a linker or module loader acts on: symbols, relocations and section groups.
//!
//! The file refers to symbols and sections by index, and indices move with debug data. So each
//! reference counts by what it refers to.

use object::elf;

use crate::digest::Digest;
use crate::elf::{Elf, Section, Symbol};
use crate::sections::{Role, place};

pub fn hash(file: &Elf, roles: &[Role], digest: &mut Digest) -> Option<()> {
    let linkage = Linkage { file, roles };
    for (section, role) in file.sections.iter().zip(roles) {
        match role {
            Role::Relocations => linkage.hash_relocations(section, digest)?,
            Role::Group => linkage.hash_group(section, digest)?,
            Role::Content(_) | Role::Ignored => {}
        }
    }
    let mut symbols = Vec::new();
    let by_index = linkage.has_unknown_symbol_references();
    for symbol in file.symbols.iter().filter(|symbol| by_index || linkage.counts(symbol)) {
        let mut identity = Digest::new("symbol");
        linkage.hash_symbol(symbol, identity.bytes(symbol.name));
        symbols.push(identity.finish());
    }
    if !by_index {
        symbols.sort_unstable();
    }
    digest.tag("symbols").bytes(symbols.as_flattened());
    Some(())
}

struct Linkage<'a> {
    file: &'a Elf<'a>,
    roles: &'a [Role],
}

impl Linkage<'_> {
    /// Whether a section in a format unknown here, such as CREL, may hold indices of symbols.
    fn has_unknown_symbol_references(&self) -> bool {
        let sections = &self.file.sections;
        let full_table = self.file.symbol_table.filter(|&table| !sections[table].is_allocated());
        sections.iter().zip(self.roles).any(|(section, role)| {
            matches!(role, Role::Content(_))
                && Some(section.link) == full_table
                && (self.file.is_relocatable() || !section.is_allocated())
        })
    }

    fn counts(&self, symbol: &Symbol) -> bool {
        // Logging libraries such as defmt keep their messages as the names of such symbols.
        let is_for_host = symbol.section.is_some_and(|index| {
            place(self.roles, index).is_some() && !self.file.sections[index].is_allocated()
        });
        let is_linkable = self.file.is_relocatable() && symbol.binding != elf::STB_LOCAL;
        is_linkable || (is_for_host && symbol.kind != elf::STT_SECTION)
    }

    fn hash_symbol(&self, symbol: &Symbol, digest: &mut Digest) {
        // A local definition is known by its place; compilers number its name as they please.
        let is_local_definition = symbol.binding == elf::STB_LOCAL && symbol.section.is_some();
        digest.bytes(if is_local_definition { &[] } else { symbol.name });
        digest.bytes(&[symbol.kind.0, symbol.binding.0, symbol.other]);
        digest.numbers(&[symbol.value, symbol.size]);
        match symbol.section {
            Some(index) => digest.numbers(&[1, place(self.roles, index).unwrap_or(0)]),
            None => digest.numbers(&[0, symbol.raw_section.into()]),
        };
    }

    fn hash_relocations(&self, section: &Section, digest: &mut Digest) -> Option<()> {
        let file = self.file;
        let target = place(self.roles, section.info);
        if target.is_none() && section.info != 0 {
            return Some(());
        }
        let word = file.word_size();
        let entry_size = word * if section.kind == elf::SHT_RELA { 3 } else { 2 };
        let content = file.content(section);
        file.budget.spend(content.len())?;
        if !content.len().is_multiple_of(entry_size) {
            return None;
        }
        let count = (content.len() / entry_size) as u64;
        digest.tag("relocations").numbers(&[target.unwrap_or(0), entry_size as u64, count]);
        for entry in content.chunks_exact(entry_size) {
            let (index, kind) = file.split_relocation_info(&entry[word..2 * word]);
            digest.bytes(&entry[..word]).numbers(&[kind]).bytes(&entry[2 * word..]);
            let symbol = file.symbols.get(usize::try_from(index).ok()?)?;
            // Real C++ objects refer to names of a thousand bytes over and over.
            file.budget.spend(symbol.name.len() / 16)?;
            self.hash_symbol(symbol, digest);
        }
        Some(())
    }

    fn hash_group(&self, section: &Section, digest: &mut Digest) -> Option<()> {
        let file = self.file;
        file.budget.spend(section.range.len())?;
        let (flags, members) = file.content(section).split_at_checked(4)?;
        let indices = members.chunks_exact(4).map(|index| file.number(index) as usize);
        let places: Vec<_> = indices.filter_map(|index| place(self.roles, index)).collect();
        // `-g3` makes groups of nothing but debug data.
        if !places.is_empty() {
            let signature = file.symbols.get(section.info)?.name;
            file.budget.spend(signature.len())?;
            digest.tag("group").bytes(signature).bytes(flags);
            digest.numbers(&[places.len() as u64]).numbers(&places);
        }
        Some(())
    }
}
