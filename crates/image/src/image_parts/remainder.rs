//! What an image holds besides its parts.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use object::elf;
use testsieve_core::File;

use super::linked::{self, Linked};
use super::placement::Layout;
use super::{Obstacle, short};
use crate::digest::Digest;
use crate::sections::{self, Role};
use crate::{dynamic, elf_digest, lossy, stamp_texts};

/// A function that no object explains is an obstacle: what it refers to cannot be known.
pub fn unknown_code(image: &Linked, gaps: &[Range<u64>]) -> Option<Obstacle> {
    let mut symbols = gaps.iter().flat_map(|gap| image.definitions_in(gap));
    let function = symbols.find(|it| it.kind == elf::STT_FUNC)?;
    Some(Obstacle::UnknownCode(lossy(function.name)))
}

/// The gaps, less what only fills the room before an aligned section.
pub fn without_padding(image: &Linked, layout: &Layout, gaps: Vec<Range<u64>>) -> Vec<Range<u64>> {
    let mut alignments: HashMap<u64, u64> = HashMap::default();
    for placed in &layout.objects {
        for (index, span) in &placed.found.spans {
            let alignment = alignments.entry(span.range.start).or_default();
            *alignment = placed.object.sections[*index].alignment.max(*alignment);
        }
    }
    let trimmed = |gap: Range<u64>| {
        let bytes = image.bytes_in(&gap);
        if image.symbols_in(&gap).any(|symbol| symbol.size > 0) {
            return Some(gap);
        }
        let is_code = image.is_executable_at(gap.start);
        let aligns = alignments.get(&gap.end).is_some_and(|it| (bytes.len() as u64) < *it);
        let is_filled = bytes.iter().all(|&byte| byte == 0xff)
            || (bytes.len() >= 16 && bytes[4..] == bytes[..bytes.len() - 4]);
        if is_filled || (is_code && (aligns || is_no_operation(image, bytes))) {
            return None;
        }
        let first = bytes.iter().position(|&byte| byte != 0)? as u64;
        let last = bytes.iter().rposition(|&byte| byte != 0)? as u64;
        Some(gap.start + first..gap.start + last + 1)
    };
    gaps.into_iter().filter_map(trimmed).collect()
}

/// Linkers also pad for empty sections, which have no place to be found at.
pub fn is_no_operation(image: &Linked, bytes: &[u8]) -> bool {
    match image.file.machine {
        elf::EM_X86_64 => {
            bytes.iter().all(|byte| b"\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc".contains(byte))
        }
        elf::EM_AARCH64 => bytes.chunks(4).all(|it| it == [0; 4] || it == [0x1f, 0x20, 0x03, 0xd5]),
        _ => false,
    }
}

fn exports<'a>(image: &'a Linked) -> impl Iterator<Item = &'a crate::elf::Symbol<'a>> {
    let names = image.file.exported_names();
    let symbols = names.into_iter().flat_map(|name| image.named(name));
    symbols.map(|&index| &image.file.symbols[index])
}

/// The addresses that unexplained bytes, patches or a shared library may lead to. `None` for any:
/// the bytes may be code, which has more ways to spell an address.
pub fn reached_unseen(
    image: &Linked,
    layout: &Layout,
    unexplained: &[Range<u64>],
) -> Option<Vec<u64>> {
    /// The nameless returns that end `.init` and `.fini` take less.
    const LEAST_CODE: u64 = 17;
    if unexplained
        .iter()
        .any(|gap| gap.end - gap.start >= LEAST_CODE && image.is_executable_at(gap.start))
    {
        return None;
    }
    let spans = layout.objects.iter().flat_map(|placed| placed.found.spans.values());
    let patched = spans.filter(|span| span.is_patched).map(|span| &span.range);
    let word = image.file.word_size();
    let mut addresses: Vec<u64> = exports(image).map(|symbol| image.address_of(symbol)).collect();
    for gap in unexplained.iter().chain(patched) {
        for place in (gap.start - gap.start % word as u64..gap.end).step_by(word) {
            let written = image.bytes_from(place).get(..word).map(|it| image.file.number(it));
            addresses.extend(image.filled_by_loader.get(&place).copied().unwrap_or(written));
        }
    }
    Some(addresses)
}

pub fn entries(image: &Linked, unexplained: &[Range<u64>]) -> Vec<File> {
    let file = &image.file;
    let mut entries = Entries::default();
    entries.of("the processor and ABI").bytes(&file.bytes[..16]).numbers(&[
        file.file_type.0.into(),
        file.machine.0.into(),
        file.flags,
    ]);
    let at_entry = image.symbols_in(&(file.entry & !1..file.entry.saturating_add(1)));
    let mut names: Vec<_> =
        at_entry.filter(|it| it.kind == elf::STT_FUNC || it.binding != elf::STB_LOCAL).collect();
    if names.iter().any(|it| it.kind == elf::STT_FUNC) {
        names.retain(|it| it.kind == elf::STT_FUNC);
    }
    let address = if names.is_empty() { file.entry } else { 0 };
    hash_set(entries.of("the entry point").numbers(&[address]), names.iter().map(|it| it.name));
    hash_layout(image, entries.of("the memory layout"));
    hash_set(entries.of("the exported symbols"), exports(image).map(|it| it.name));
    let libraries = dynamic::libraries(file);
    for name in libraries.needed.iter().chain(&libraries.search_path) {
        entries
            .of("the shared libraries")
            .bytes(&stamp_texts::shortened(image.texts, name.as_bytes()));
    }
    for gap in unexplained {
        let (Some(section), Some(from)) =
            (image.section_at(gap.start), image.range_from(gap.start))
        else {
            continue;
        };
        let digest = entries.of(&format!("bytes in {} that no object holds", lossy(section.name)));
        image.hash(&(from.start..from.start + image.bytes_in(gap).len()), digest);
        for symbol in image.symbols_in(gap).filter(|symbol| symbol.size > 0) {
            digest.bytes(symbol.name).numbers(&[image.address_of(symbol) - gap.start]);
        }
    }
    for (section, role) in file.sections.iter().zip(sections::roles(file)) {
        if matches!(role, Role::Content(_))
            && !section.is_allocated()
            && !section.name.starts_with(b"__llvm_cov")
        {
            let digest = entries.of(&format!("section {}", lossy(section.name)));
            image.hash(&section.range, digest);
        }
    }
    elf_digest::hash_undescribed_bytes(file, entries.of("data outside the sections"));
    entries.0.into_iter().map(|(name, digest)| File::new(name, short(&digest), ())).collect()
}

#[derive(Default)]
struct Entries(BTreeMap<String, Digest>);

impl Entries {
    fn of(&mut self, name: &str) -> &mut Digest {
        self.0.entry(name.into()).or_insert_with(|| Digest::new("rest"))
    }
}

fn hash_set<'a>(digest: &mut Digest, names: impl Iterator<Item = &'a [u8]>) {
    for name in names.collect::<std::collections::BTreeSet<_>>() {
        digest.bytes(name);
    }
}

/// The order of the sections, and the addresses that do not follow from the sizes before them.
fn hash_layout(image: &Linked, digest: &mut Digest) {
    let segments = &image.file.segments;
    let loaded = || segments.iter().filter(|segment| segment.kind == elf::PT_LOAD);
    let page = loaded().map(|segment| segment.alignment).max().unwrap_or(0);
    let is_hosted = segments.iter().any(|it| matches!(it.kind, elf::PT_INTERP | elf::PT_GNU_RELRO));
    let mut end = None;
    for section in image.sections() {
        let slack = page.max(section.alignment).saturating_mul(2);
        let starts_region = end.is_none_or(|end| section.address - end > slack) && !is_hosted;
        end = Some(section.address + section.size);
        if !linked::is_generated(&image.file, section) {
            digest.bytes(section.name).numbers(&[section.kind.0.into(), section.flags & 7]);
        }
        digest.numbers(starts_region.then_some(section.address).as_slice());
    }
    digest.numbers(loaded().map(|segment| segment.physical_address).min().as_slice());
    for stack in segments.iter().filter(|segment| segment.kind == elf::PT_GNU_STACK) {
        digest.numbers(&[stack.flags, stack.memory_size]);
    }
}
