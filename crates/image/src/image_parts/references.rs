//! Resolves the relocations of a linked section to what they mean, whatever its address.

use foldhash::HashMap;
use object::elf;

use super::kinds;
use super::linked::Linked;
use super::matching;
use super::object_file::{ObjectFile, Relocation, Role, Symbol};
use super::placement::Layout;
use super::unwind::Record;
use crate::lossy;

/// An object of the layout, and one of its sections.
pub type SectionId = (usize, usize);

pub enum Target<'a> {
    /// A section, by a global name or else by an offset alone.
    Section { id: SectionId, name: &'a [u8], offset: u64 },
    /// A merged string or constant, and an offset in it.
    Constant(&'a [u8], i64),
    /// An import, a common variable or a symbol of the linker's, and what is known of it.
    Outer { name: Vec<u8>, place: &'a [u8], value: u64 },
}

pub struct Reference<'a> {
    pub offset: usize,
    pub kind: u32,
    pub target: Target<'a>,
    /// Zero if the target has taken it in.
    pub addend: i64,
}

pub struct Resolver<'a> {
    image: &'a Linked<'a>,
    layout: &'a Layout,
    /// The sections with a size, by rising address.
    by_address: Vec<(u64, u64, SectionId)>,
}

impl<'a> Resolver<'a> {
    pub fn new(image: &'a Linked<'a>, layout: &'a Layout) -> Self {
        let spans = layout.objects.iter().enumerate().flat_map(|(object, placed)| {
            let spans = placed.found.spans.iter().filter(|(_, span)| !span.range.is_empty());
            spans.map(move |(section, span)| (span.range.start, span.range.end, (object, *section)))
        });
        let mut by_address: Vec<_> = spans.collect();
        by_address.sort_unstable();
        Self { image, layout, by_address }
    }

    /// The sections that hold `address`, several if the linker folded them, each with the offset.
    pub fn sections_at(&self, address: u64) -> impl Iterator<Item = (SectionId, u64)> {
        let after = self.by_address.partition_point(|(start, ..)| *start <= address);
        let holding = self.by_address[..after].iter().rev().take_while(move |it| address < it.1);
        holding.map(move |&(start, _, id)| (id, address - start))
    }

    /// The references of the section itself, then those of its unwind data.
    pub fn references(
        &self,
        (object, section): SectionId,
        unwind: &[Record],
    ) -> Vec<Reference<'a>> {
        let placed = &self.layout.objects[object];
        let own = &placed.object.sections[section];
        let read =
            placed.found.spans.get(&section).map(|span| matching::readings(self.image, own, span));
        let read: HashMap<usize, _> =
            read.into_iter().flatten().map(|(it, _, reading)| (it.offset, reading)).collect();
        let mut references = Vec::new();
        for relocation in &own.relocations {
            let reading = read.get(&relocation.offset).copied();
            self.resolve(object, relocation, 0, reading, &mut references);
        }
        for record in unwind {
            for relocation in record.relocations(&placed.object) {
                self.resolve(object, relocation, record.range.start, None, &mut references);
            }
        }
        references
    }

    fn resolve(
        &self,
        object: usize,
        relocation: &Relocation,
        origin: usize,
        reading: Option<super::fields::Reading>,
        references: &mut Vec<Reference<'a>>,
    ) {
        let symbol = &self.layout.objects[object].object.symbols[relocation.symbol];
        let mut add = |(target, addend)| {
            let (offset, kind) = (relocation.offset - origin, relocation.kind);
            references.push(Reference { offset, kind, target, addend });
        };
        if symbol.is_local() {
            return add(self.definition(object, symbol, relocation.addend));
        }
        for name in matching::binding(self.image, symbol, relocation, reading) {
            add(match self.layout.owners.get(&name) {
                Some(&(owner, index)) => {
                    let symbol = &self.layout.objects[owner].object.symbols[index];
                    self.definition(owner, symbol, relocation.addend)
                }
                None => (self.without_object(name, relocation), relocation.addend.unwrap_or(0)),
            });
        }
    }

    fn definition(
        &self,
        owner: usize,
        symbol: &'a Symbol,
        addend: Option<i64>,
    ) -> (Target<'a>, i64) {
        let object: &'a ObjectFile = &self.layout.objects[owner].object;
        let outer = |name: &[u8], value| Target::Outer { name: name.to_vec(), place: b"", value };
        let known_addend = addend.unwrap_or(0);
        let Some(index) = symbol.section else {
            return (outer(&symbol.name, symbol.value), known_addend);
        };
        let section = &object.sections[index];
        match section.role {
            Role::Merged => {
                let is_identified = addend.is_some() || symbol.kind != elf::STT_SECTION;
                match object.constant(symbol, known_addend).filter(|_| is_identified) {
                    Some((bytes, offset)) => (Target::Constant(bytes, offset), 0),
                    None => (Target::Constant(&section.bytes, symbol.value as i64), known_addend),
                }
            }
            Role::Copied if kinds::is_instrumentation(object, index) => (outer(b"a counter", 0), 0),
            Role::Copied => {
                let name = if symbol.is_local() { &[] } else { &symbol.name[..] };
                (Target::Section { id: (owner, index), name, offset: symbol.value }, known_addend)
            }
            Role::Unwind | Role::Unloaded => {
                (outer(section.name.as_bytes(), symbol.value), known_addend)
            }
        }
    }

    fn without_object(&self, name: Vec<u8>, relocation: &Relocation) -> Target<'a> {
        let file = &self.image.file;
        let Some(symbol) = self.image.named(&name).first().map(|&index| &file.symbols[index])
        else {
            return Target::Outer { name, place: b"undefined", value: 0 };
        };
        // Another name for a function or variable, as from `--defsym`. A mere bound has no type.
        let is_alias = symbol.kind != elf::STT_NOTYPE || relocation.field.form.is_branch();
        let aliased = self.sections_at(self.image.address_of(symbol)).next().filter(|_| is_alias);
        match (aliased, symbol.section.map(|index| &file.sections[index])) {
            // The GOT's symbol is no alias, though it may lie where a section ends.
            (Some((id, offset)), _) if name != b"_GLOBAL_OFFSET_TABLE_" => {
                Target::Section { id, name: b"", offset }
            }
            (_, Some(section)) if section.is_allocated() => {
                Target::Outer { name, place: section.name, value: symbol.size }
            }
            _ if follows_layout(self.image, &name, symbol.value) => {
                Target::Outer { name, place: b"layout", value: 0 }
            }
            _ => Target::Outer { name, place: b"absolute", value: symbol.value },
        }
    }
}

/// Whether an absolute symbol is the load address of data, or the end or size of a section.
pub fn follows_layout(image: &Linked, name: &[u8], value: u64) -> bool {
    // A small number of the user's often equals the size of some section.
    let name = lossy(name).to_lowercase();
    let is_size_of = |section: &crate::elf::Section| {
        value == section.size && name.contains(lossy(section.name).trim_start_matches('.'))
    };
    let is_load_address = image.file.segments.iter().any(|segment| {
        let (start, end) = (
            segment.physical_address,
            segment.physical_address.wrapping_add(segment.range.len() as u64),
        );
        segment.kind == elf::PT_LOAD
            && (value == end || (value == start && start != segment.virtual_address))
    });
    value != 0
        && (is_load_address
            || image.sections().any(|it| is_size_of(it) || value == it.address + it.size))
}
