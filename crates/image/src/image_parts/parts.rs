//! Turns the linked sections into parts: a name, a kind, a digest and references for each.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use testsieve_core::File;
use testsieve_core::image_parts::{Kind, Part};

use super::bounds::Bounds;
use super::linked::Linked;
use super::object_file::{ObjectFile, Section};
use super::placement::Layout;
use super::references::{Reference, Resolver, SectionId, Target};
use super::shape::Shape;
use super::unwind::{self, Record};
use super::{kinds, matching, names, short};
use crate::digest::Digest;
use crate::mask::Mask;
use crate::stamp_texts;

/// Function coverage may count any file's copy of an inline function, so no one file is its source.
const SEVERAL_SOURCES: &str = "(several files)";

/// A call with a frame around it fits in 32 bytes, on every architecture.
pub fn may_be_stub(size: u64, callees: usize) -> bool {
    size <= 32 && callees == 1
}

struct Draft<'a> {
    id: SectionId,
    object: &'a ObjectFile,
    section: &'a Section,
    span: Option<&'a matching::Span>,
    shape: Shape<'a>,
    unwind: Vec<Record>,
    references: Vec<Reference<'a>>,
    source: &'a str,
    name: String,
    functions: Vec<String>,
    kind: Kind,
}

impl Draft<'_> {
    fn has_only_functions(&self) -> bool {
        kinds::has_only_functions(self.object, self.id.1)
    }

    fn targets(&self) -> impl Iterator<Item = SectionId> {
        self.references.iter().filter_map(|reference| match reference.target {
            Target::Section { id, .. } if id != self.id => Some(id),
            _ => None,
        })
    }
}

/// The parts, and an entry for the order of the fixed ones. Data at the addresses in
/// `reached_unseen` may be read by code that is no part; without a list, any may.
pub fn all(image: &Linked, layout: &Layout, reached_unseen: Option<&[u64]>) -> (Vec<Part>, File) {
    let resolver = Resolver::new(image, layout);
    let mut drafts = drafts(image, layout, &resolver);
    let at = |address| resolver.sections_at(address).map(|(id, _)| id);
    let mut exposed: HashSet<SectionId> = match reached_unseen {
        Some(addresses) => addresses.iter().flat_map(|address| at(*address)).collect(),
        None => drafts.iter().map(|draft| draft.id).collect(),
    };
    exposed.extend(in_tables(image, layout, &drafts));
    assign_kinds(&mut drafts, &at(image.file.entry).collect(), &exposed);
    mark_stand_ins(&mut drafts);
    assign_names(&mut drafts);

    let indices: HashMap<SectionId, usize> =
        drafts.iter().enumerate().map(|(index, draft)| (draft.id, index)).collect();
    let find = |id: SectionId| indices.get(&id).map(|&index| &drafts[index]);
    let read_as_data =
        HashSet::from_iter(drafts.iter().flat_map(|it| tables_read_by(image, it, &find)));
    let parts = drafts.iter().map(|draft| {
        let refers: BTreeSet<u32> =
            draft.targets().filter_map(|id| Some(*indices.get(&id)? as u32)).collect();
        Part {
            source: draft.source.into(),
            name: draft.name.clone(),
            kind: draft.kind,
            digest: short(&digest(image, draft, &find, Names::Count)),
            functions: draft.functions.clone(),
            refers: refers.into_iter().collect(),
            place: (draft.span.map(|span| span.range.clone()))
                .filter(|_| draft.kind != Kind::Fixed && !read_as_data.contains(&draft.id))
                .filter(|_| draft.has_only_functions()),
        }
    });
    (parts.collect(), order(&drafts))
}

/// The parts in which code points at anything but the start of a function, other than by a branch.
/// Assembly may keep a table there, and no trace shows that it is read.
fn tables_read_by<'a>(
    image: &Linked,
    draft: &'a Draft,
    find: &impl Fn(SectionId) -> Option<&'a Draft<'a>>,
) -> Vec<SectionId> {
    let read = |reference: &Reference| {
        let Target::Section { id, offset, .. } = reference.target else { return None };
        let (target, pointed) = (find(id)?, offset.wrapping_add_signed(reference.addend));
        let pointed = pointed.wrapping_add(lag(image, reference)) & !1;
        let own =
            draft.section.relocations_in(&(reference.offset..reference.offset + 1)).first()?;
        let is_plt_call = image.file.machine == object::elf::EM_X86_64
            && reference.kind == object::elf::R_X86_64_PLT32.0;
        let mut symbols = target.object.symbols_in(id.1);
        let is_start =
            symbols.any(|it| it.kind == object::elf::STT_FUNC && it.offset & !1 == pointed);
        (id != draft.id && !own.field.form.is_branch() && !is_plt_call && !is_start).then_some(id)
    };
    draft.references.iter().filter(|_| draft.section.is_code()).filter_map(read).collect()
}

/// Addresses, and their alignment.
type Aligned = (Range<u64>, u64);

/// Hashes the parts in the order of their addresses, which also stands in for their names. Returns
/// where each lies with its alignment, and the names of what they refer to outside all objects.
pub fn hash_nameless(
    image: &Linked,
    layout: &Layout,
    whole: &mut Digest,
) -> (Vec<Aligned>, BTreeSet<Vec<u8>>) {
    let resolver = Resolver::new(image, layout);
    let mut drafts = drafts(image, layout, &resolver);
    drafts.sort_by_cached_key(|it| {
        (it.span.map(|span| (span.range.start, span.range.end)), it.source, it.name.clone())
    });
    for (index, draft) in drafts.iter_mut().enumerate() {
        (draft.source, draft.name) = ("", index.to_string());
    }
    let by_id: HashMap<SectionId, &Draft> = drafts.iter().map(|draft| (draft.id, draft)).collect();
    for draft in &drafts {
        whole.bytes(&digest(image, draft, &|id| by_id.get(&id).copied(), Names::Ignore).finish());
        // The linker may have shortened its code.
        let size = draft.span.map(|span| span.range.end - span.range.start);
        whole.numbers(&[size.map_or(u64::MAX, |size| draft.section.size.wrapping_sub(size))]);
    }
    let spans = drafts.iter().filter_map(|it| Some((it.span?.range.clone(), it.section.alignment)));
    let outer =
        drafts.iter().flat_map(|draft| &draft.references).filter_map(|it| match &it.target {
            Target::Outer { name, .. } => Some(name.clone()),
            _ => None,
        });
    (spans.collect(), outer.collect())
}

fn shape<'a>(
    image: &Linked,
    object: &'a ObjectFile,
    index: usize,
    span: Option<&matching::Span>,
) -> Shape<'a> {
    let mut masked = kinds::coverage_stamps(object, index, image.file.word_size());
    if let Some(Range { start, .. }) = span.and_then(|span| image.range_from(span.range.start)) {
        let stamps = image.stamps.within(&(start..start + object.sections[index].bytes.len()));
        masked.extend(stamps.map(|stamp| stamp.start - start..stamp.end - start));
    }
    Shape::of(object, index, image.texts, Mask::new(masked))
}

fn drafts<'a>(image: &Linked, layout: &'a Layout, resolver: &Resolver<'a>) -> Vec<Draft<'a>> {
    let mut copies: HashMap<&str, usize> = HashMap::default();
    let sections = layout.objects.iter().flat_map(|placed| &placed.object.sections);
    sections.filter(|it| it.is_in_group()).for_each(|it| *copies.entry(&it.name).or_default() += 1);
    let mut drafts = Vec::new();
    for (owner, placed) in layout.objects.iter().enumerate() {
        let object = &placed.object;
        let mut records = unwind::records(object, &image.file);
        for (index, section) in object.sections.iter().enumerate() {
            if !placed.is_linked(index)
                || section.size == 0
                || kinds::is_instrumentation(object, index)
            {
                continue;
            }
            let unwind = records.remove(&index).unwrap_or_default();
            let is_shared = section.is_in_group() && copies[section.name.as_str()] > 1;
            let span = placed.found.spans.get(&index);
            drafts.push(Draft {
                id: (owner, index),
                object,
                section,
                span,
                shape: shape(image, object, index, span),
                references: resolver.references((owner, index), &unwind),
                unwind,
                source: if is_shared { SEVERAL_SOURCES } else { &object.origin.source },
                name: names::of_section(object, index),
                functions: kinds::functions(object, index),
                kind: Kind::Fixed,
            });
        }
    }
    drafts
}

fn in_tables(image: &Linked, layout: &Layout, drafts: &[Draft]) -> Vec<SectionId> {
    let start = |draft: &Draft| Some(draft.span?.range.start);
    let mut starts: Vec<u64> = drafts.iter().filter_map(start).collect();
    starts.sort_unstable();
    let bounds = Bounds { image, starts, marks: layout.marks(image) };
    let tables = drafts.iter().flat_map(|draft| bounds.tables(&draft.references));
    let tables = Mask::new(tables.map(|table| table.start as usize..table.end as usize));
    let is_within = |draft: &&Draft| {
        start(draft)
            .is_some_and(|at| tables.overlaps(&(at as usize..(at as usize).saturating_add(1))))
    };
    drafts.iter().filter(is_within).map(|draft| draft.id).collect()
}

fn assign_kinds(drafts: &mut [Draft], entry: &HashSet<SectionId>, exposed: &HashSet<SectionId>) {
    let tables =
        drafts.iter().filter(|it| kinds::lists_start_up_code(it.section.kind, &it.section.name));
    let start_up: HashSet<SectionId> = tables.flat_map(Draft::targets).collect();
    let code: HashSet<SectionId> =
        drafts.iter().filter(|draft| draft.section.is_code()).map(|draft| draft.id).collect();
    // Function coverage cannot tell apart the code of a file that was compiled twice.
    let mut compiles: HashMap<&str, HashSet<usize>> = HashMap::default();
    for draft in drafts.iter().filter(|it| it.section.is_code() && it.source != SEVERAL_SOURCES) {
        compiles.entry(draft.source).or_default().insert(draft.id.0);
    }
    for draft in drafts {
        let is_compiled_twice = compiles.get(draft.source).is_some_and(|objects| objects.len() > 1);
        let callees: HashSet<SectionId> = draft.targets().filter(|id| code.contains(id)).collect();
        draft.kind = if entry.contains(&draft.id) && kinds::may_be_entry(draft.section) {
            Kind::Entry
        } else if (draft.object.origin.is_unmeasurable || is_compiled_twice)
            && draft.has_only_functions()
            && kinds::is_ordinary_code(draft.section)
            && !start_up.contains(&draft.id)
        {
            Kind::Uncounted
        } else if draft.object.origin.is_unmeasurable {
            Kind::Fixed
        } else if !draft.section.is_code() {
            let is_ordinary = kinds::is_ordinary_data(draft.object, draft.id.1);
            if is_ordinary && !exposed.contains(&draft.id) { Kind::Data } else { Kind::Fixed }
        } else if draft.functions.is_empty()
            || is_compiled_twice
            || kinds::is_run_into(draft.section)
        {
            Kind::Fixed
        } else if start_up.contains(&draft.id) {
            Kind::StartUp
        } else if may_be_stub(draft.section.size, callees.len()) {
            Kind::Stub
        } else {
            Kind::Code
        };
    }
}

/// When gcc finds two functions identical, it keeps one and makes the other a stub or an alias. The
/// kept function's callees then also run in place of the other's, which are dropped.
fn mark_stand_ins(drafts: &mut [Draft]) {
    let indices: HashMap<SectionId, usize> =
        drafts.iter().enumerate().map(|(index, draft)| (draft.id, index)).collect();
    let callees_in_file = |draft: &Draft| -> Vec<usize> {
        let targets = draft.targets().filter(|id| id.0 == draft.id.0);
        let targets = targets.filter_map(|id| indices.get(&id).copied());
        targets.filter(|&index| drafts[index].section.is_code()).collect()
    };
    let is_merged = |draft: &Draft| {
        let mut targets = draft.references.iter().map(|reference| &reference.target);
        let only_passes_on =
            draft.kind == Kind::Stub && !targets.any(|it| matches!(it, Target::Constant(..)));
        only_passes_on || kinds::has_aliases(draft.object, draft.id.1)
    };
    let mut pending: Vec<usize> = (0..drafts.len()).filter(|&at| is_merged(&drafts[at])).collect();
    let mut stand_ins = HashSet::default();
    while let Some(index) = pending.pop() {
        let callees = callees_in_file(&drafts[index]);
        if !callees.is_empty() && stand_ins.insert(index) {
            pending.extend(callees);
        }
    }
    for index in stand_ins {
        if drafts[index].kind == Kind::Code {
            drafts[index].kind = Kind::Stub;
        }
    }
}

/// Sorts the drafts by their final names. A static that the compiler numbered is named after the
/// part that uses it, as in `count in poll`.
fn assign_names(drafts: &mut [Draft]) {
    let mut users: HashMap<SectionId, String> = HashMap::default();
    for draft in drafts.iter() {
        let name = names::unnumbered(&draft.name);
        for target in draft.targets() {
            let user = users.entry(target).or_insert_with(|| name.clone());
            if name < *user {
                user.clone_from(&name);
            }
        }
    }
    for draft in drafts
        .iter_mut()
        .filter(|draft| draft.name != draft.section.name || draft.kind != Kind::Fixed)
    {
        let name = names::unnumbered(&draft.name);
        draft.name = match users.get(&draft.id) {
            Some(user) if name != draft.name && !draft.section.is_code() => {
                format!("{name} in {user}")
            }
            _ => name,
        };
    }
    let mut taken: HashMap<(&str, String), usize> = HashMap::default();
    for draft in drafts.iter_mut() {
        while let count @ 2.. =
            *taken.entry((draft.source, draft.name.clone())).and_modify(|it| *it += 1).or_insert(1)
        {
            draft.name = format!("{} #{count}", draft.name);
        }
    }
    drafts.sort_by(|a, b| (a.source, &a.name).cmp(&(b.source, &b.name)));
}

/// Whether the names of global symbols count, or their places.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Names {
    Count,
    Ignore,
}

fn digest<'a>(
    image: &Linked,
    draft: &Draft,
    find: &impl Fn(SectionId) -> Option<&'a Draft<'a>>,
    names: Names,
) -> Digest {
    let section = draft.section;
    let mut digest = Digest::new("part");
    digest.numbers(&[draft.kind as u64, section.kind.0.into(), section.flags]);
    digest.numbers(&draft.shape.locate(section.size));
    digest.numbers(&[if draft.shape.stretches() { 0 } else { section.alignment }]);
    let is_thread_local = section.flags & object::elf::SHF_TLS.0 != 0;
    let output =
        draft.span.filter(|_| !is_thread_local).and_then(|it| image.section_at(it.range.start));
    digest.bytes(output.map_or(&[], |output| output.name));
    hash_content(image, draft, &mut digest);
    // Other parts refer to these by name.
    let symbols = draft.object.symbols_in(draft.id.1);
    for symbol in symbols.filter(|symbol| names == Names::Count && !symbol.is_local()) {
        digest.tag("symbol").bytes(&symbol.name).numbers(&[symbol.kind.0.into()]);
        digest.numbers(&draft.shape.locate(symbol.value));
    }
    for record in &draft.unwind {
        let bytes = &draft.object.sections[record.section].bytes[record.range.clone()];
        // The last entry of a file is padded.
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        digest.tag("unwind").bytes(&bytes[..end]);
    }
    for reference in &draft.references {
        digest
            .numbers(&draft.shape.locate(reference.offset as u64))
            .numbers(&[reference.kind.into()]);
        let addend = reference.addend as u64;
        match &reference.target {
            Target::Section { id, name, offset } => {
                let (source, part) = find(*id).map_or(("", ""), |it| (it.source, &it.name));
                digest.tag("part").tag(source).tag(part);
                if names == Names::Count && !name.is_empty() {
                    digest.bytes(name).numbers(&[addend])
                } else {
                    let pointed = offset.wrapping_add(addend).wrapping_add(lag(image, reference));
                    digest
                        .bytes(b"")
                        .numbers(&find(*id).map_or([0, pointed], |it| it.shape.locate(pointed)))
                }
            }
            // Where coverage is written to says nothing about the program.
            Target::Constant(bytes, _)
                if bytes.starts_with(b"/") && bytes.ends_with(b".gcda\0") =>
            {
                digest.tag("counters")
            }
            Target::Constant(bytes, offset) => {
                let bytes = stamp_texts::shortened(image.texts, bytes);
                digest.tag("constant").bytes(&bytes).numbers(&[*offset as u64, addend])
            }
            Target::Outer { name, place, value } => {
                digest.tag("outer").bytes(name).bytes(place).numbers(&[*value, addend])
            }
        };
    }
    digest
}

/// x86-64 counts from the end of the field, so an addend points before its target.
fn lag(image: &Linked, reference: &Reference) -> u64 {
    use object::elf::{EM_X86_64, R_X86_64_PC32};
    if image.file.machine == EM_X86_64 && reference.kind == R_X86_64_PC32.0 { 4 } else { 0 }
}

fn hash_content(image: &Linked, draft: &Draft, digest: &mut Digest) {
    draft.shape.hash(digest);
    let patched = draft.span.filter(|span| span.is_patched);
    if let Some(Range { start, .. }) = patched.and_then(|it| image.range_from(it.range.start)) {
        for run in matching::unrelocated(draft.section) {
            image.hash(&(start + run.start..start + run.end), digest.tag("patched"));
        }
    }
}

/// Tables and start-up code are walked from first to last.
fn order(drafts: &[Draft]) -> File {
    let fixed = drafts.iter().filter(|draft| draft.kind == Kind::Fixed);
    let mut placed: Vec<_> =
        fixed.map(|it| (it.span.map(|span| span.range.start), it.source, &it.name)).collect();
    placed.sort_unstable();
    let mut digest = Digest::new("order");
    for (_, source, name) in placed {
        digest.tag(source).tag(name);
    }
    File::new("the order of tables and start-up code", short(&digest), ())
}
