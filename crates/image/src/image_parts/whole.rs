//! One digest of all functions and data, and of their places, whatever a stamp's length.
//!
//! Each place is told by how it follows from the end of what precedes it. So two images with one
//! digest, and stamps of one length, have one layout. Where the same layout can be told in two
//! ways, two equal programs may get different digests; that only costs a run.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use object::elf;

use super::linked::{self, Linked};
use super::placement::Layout;
use super::{parts, remainder};
use crate::digest::Digest;
use crate::elf::Section;
use crate::mask::Mask;
use crate::{linkage, sections, stamp_texts};

/// No compiler aligns a string or a merged constant further.
const WIDEST_CONSTANT: u64 = 64;
/// What linker scripts round the end of a section up to.
const ROUNDINGS: [u64; 4] = [2, 4, 8, 16];
/// Variables that no object explains often end at a smaller power of two by chance.
const LEAST_ROUND: u64 = 256;

enum Item<'a> {
    /// A symbol of the linker's that code or data refers to.
    Mark(&'a [u8]),
    /// With its alignment.
    Part(u64),
    /// The linker orders and merges these by their content, a stamp's too. They count as a set.
    Constant,
}

/// `None` if the file is damaged.
pub fn digest(image: &Linked, layout: &Layout) -> Option<Digest> {
    let file = &image.file;
    let mut walk = Walk { image, digest: Digest::new("whole"), end: 0, edges: edges(image) };
    let (spans, outer) = parts::hash_nameless(image, layout, &mut walk.digest);
    for entry in remainder::entries(image, &[]) {
        walk.digest.tag(&entry.path).tag(&entry.id);
    }
    linkage::hash(file, &sections::roles(file), &mut walk.digest)?;

    let constants = || layout.objects.iter().flat_map(|placed| &placed.found.constants);
    let content = |range| stamp_texts::shortened(image.texts, image.bytes_in(range));
    for constant in constants().map(content).collect::<BTreeSet<_>>() {
        walk.digest.tag("constant").bytes(&constant);
    }

    let mut items: HashMap<u64, Vec<(Range<u64>, Item)>> = HashMap::default();
    let spans = spans.into_iter().map(|(range, alignment)| (range, Item::Part(alignment)));
    for (range, item) in spans.chain(constants().map(|it| (it.clone(), Item::Constant))) {
        match image.section_at(range.start) {
            Some(section) => items.entry(section.address).or_default().push((range, item)),
            None => walk.place(range.start),
        }
    }
    let symbols = outer.iter().flat_map(|name| image.named(name)).map(|&at| &file.symbols[at]);
    let marks = symbols.map(|it| (it.name, it.value, it.section.map(|at| &file.sections[at])));
    for (name, at, section) in marks.chain([(&b""[..], file.entry, image.section_at(file.entry))]) {
        let holds =
            |it: &&Section| it.is_allocated() && it.address < at && at <= it.address + it.size;
        match section.filter(holds).and_then(|it| image.section_at(it.address)) {
            Some(it) => items.entry(it.address).or_default().push((at..at, Item::Mark(name))),
            None => {
                walk.digest.tag("mark").bytes(name);
                walk.place(at);
            }
        }
    }
    for section in image.sections() {
        walk.section(section, items.remove(&section.address).unwrap_or_default());
    }
    walk.segments()?;
    Some(walk.digest)
}

/// The addresses at which sections and loaded data start and end, each with its number.
fn edges(image: &Linked) -> HashMap<u64, u64> {
    let of_sections = image.sections().flat_map(|it| [it.address, it.address + it.size]);
    let loaded = image.file.segments.iter().filter(|it| it.kind == elf::PT_LOAD);
    let of_segments = loaded.flat_map(|it| {
        [it.physical_address, it.physical_address.wrapping_add(it.range.len() as u64)]
    });
    of_sections.chain(of_segments).zip(0..).collect()
}

/// An alignment that somebody asked for. A compiler's own may grow with a stamp's length.
fn chosen(alignment: u64) -> u64 {
    if alignment >= WIDEST_CONSTANT { alignment } else { 0 }
}

/// Which of `alignments` rounds `from` up to `to`.
fn rounding(from: u64, to: u64, alignments: &[u64]) -> Option<u64> {
    let rounds = |alignment: &u64| from.checked_next_multiple_of(*alignment.max(&1)) == Some(to);
    alignments.iter().position(rounds).map(|at| at as u64)
}

struct Walk<'a> {
    image: &'a Linked<'a>,
    digest: Digest,
    /// The address up to which the layout has been hashed.
    end: u64,
    edges: HashMap<u64, u64>,
}

impl Walk<'_> {
    fn word(&self) -> u64 {
        let file = &self.image.file;
        if file.machine == elf::EM_AVR { 2 } else { file.word_size() as u64 }
    }

    fn place(&mut self, address: u64) {
        match self.edges.get(&address) {
            Some(edge) => self.digest.tag("edge").numbers(&[*edge]),
            None => self.digest.tag("at").numbers(&[address]),
        };
    }

    fn section(&mut self, section: &Section, mut items: Vec<(Range<u64>, Item)>) {
        let (start, end) = (section.address, section.address + section.size);
        self.digest.tag("section").bytes(section.name);
        self.digest.numbers(&[section.kind.0.into(), section.flags, chosen(section.alignment)]);
        let segments = self.image.file.segments.iter().filter(|it| it.kind == elf::PT_LOAD);
        let page = segments.take(1).map(|it| it.alignment).sum::<u64>();
        // Scripts often round up what precedes a section, whatever that itself asks for.
        let alignments =
            [section.alignment.max(self.word().min(4)), section.alignment, self.word()];
        let on_next_page = || rounding(self.end.checked_add(page)?, start, &alignments);
        match (rounding(self.end, start, &alignments), on_next_page()) {
            (Some(rounding), _) => self.digest.tag("aligned").numbers(&[rounding]),
            (_, Some(rounding)) => self.digest.tag("a page on").numbers(&[rounding]),
            _ => self.digest.tag("at").numbers(&[start]),
        };
        self.end = start;
        if linked::is_generated(&self.image.file, section) {
            self.generated(section);
            self.end = end;
        }
        items.sort_by_key(|(range, _)| (range.start, range.end));
        for (range, item) in items {
            match item {
                Item::Mark(name) => {
                    self.digest.tag("mark").bytes(name);
                    self.step(range.start, &[self.word(), 1]);
                }
                Item::Part(alignment) => {
                    self.digest.numbers(&[chosen(alignment)]);
                    self.step(range.start, &[alignment, self.word()]);
                }
                Item::Constant => {
                    let room = range.start.saturating_sub(self.end);
                    if room >= WIDEST_CONSTANT || (room > 0 && !self.is_padding(range.start)) {
                        self.step(range.start, &[]);
                    }
                }
            }
            self.end = self.end.max(range.end);
        }
        let is_rounded =
            || !section.range.is_empty() && rounding(self.end, end, &ROUNDINGS).is_some();
        if self.end < end && !(is_rounded() && self.is_padding(end)) {
            self.step(end, &[]);
        }
    }

    /// Tables of addresses follow from the references and the unwind data of the parts.
    fn generated(&mut self, section: &Section) {
        let file = &self.image.file;
        self.digest.numbers(&[section.size]);
        let holds_addresses =
            [".plt", ".iplt", ".got", ".igot", ".eh_frame", ".sframe", ".ARM.exidx"];
        if matches!(section.kind, elf::SHT_REL | elf::SHT_RELA) {
            for entry in file.relocations(section) {
                self.digest.numbers(&[entry.kind.into(), entry.symbol as u64]);
            }
        } else if !holds_addresses.iter().any(|name| section.name.starts_with(name.as_bytes())) {
            self.image.hash(&section.range, &mut self.digest);
        }
    }

    fn is_padding(&self, to: u64) -> bool {
        let bytes = self.image.bytes_in(&(self.end..to));
        [0, 0xff].iter().any(|filler| bytes.iter().all(|byte| byte == filler))
            || (self.image.is_executable_at(self.end)
                && remainder::is_no_operation(self.image, bytes))
    }

    /// Tells how `to` follows, within a section.
    fn step(&mut self, to: u64, alignments: &[u64]) {
        let Some(room) = to.checked_sub(self.end) else {
            self.digest.tag("within").numbers(&[self.end - to]);
            return;
        };
        let bytes = self.image.bytes_in(&(self.end..to));
        let is_padding = self.is_padding(to);
        if let Some(rounding) = rounding(self.end, to, alignments).filter(|_| is_padding) {
            self.digest.tag("aligned").numbers(&[rounding]);
        } else if bytes.iter().any(|byte| *byte != bytes[0]) {
            let start = self.image.range_from(self.end).unwrap_or_default().start;
            self.image.hash(&(start..start + bytes.len()), self.digest.tag("bytes"));
        } else {
            self.digest.tag("filled").bytes(&bytes[..bytes.len().min(1)]);
            // A round address is more likely fixed than the size of the room before it.
            match to.is_multiple_of(LEAST_ROUND) && to.trailing_zeros() > room.max(1).ilog2() {
                true => self.digest.tag("at").numbers(&[to]),
                false => self.digest.tag("after").numbers(&[room]),
            };
        }
        self.end = to;
    }

    fn segments(&mut self) -> Option<()> {
        let file = &self.image.file;
        let starts: Vec<&Section> = self.image.sections().collect();
        let loaded =
            file.segments.iter().filter(|it| it.kind == elf::PT_LOAD && !it.range.is_empty());
        let ends: BTreeSet<u64> =
            loaded.map(|it| it.physical_address.saturating_add(it.range.len() as u64)).collect();
        let tables = [&file.header, &file.segment_table, &file.section_table].into_iter();
        let described = Mask::new(tables.chain(file.sections.iter().map(|it| &it.range)).cloned());
        for segment in &file.segments {
            let (address, load_address) = (segment.virtual_address, segment.physical_address);
            let [first, last] = [address, address.saturating_add(segment.memory_size)]
                .map(|edge| starts.partition_point(|it| it.address < edge));
            self.digest.tag("segment").numbers(&[segment.kind.0.into(), segment.flags]);
            self.digest.numbers(&[first as u64, last as u64, (segment.range.start == 0).into()]);
            if segment.kind != elf::PT_LOAD || segment.range.is_empty() {
                continue;
            }
            file.budget.spend(segment.range.len())?;
            for gap in described.gaps(&segment.range) {
                let bytes = &file.bytes[gap];
                if bytes.iter().any(|byte| *byte != 0) {
                    self.digest.tag("between sections").bytes(bytes);
                }
            }
            let alignments = [self.word(), starts.get(first).map_or(1, |it| it.alignment), 1];
            let before = ends.range(..=load_address).next_back();
            match before.and_then(|end| rounding(*end, load_address, &alignments)) {
                _ if load_address == address => self.digest.tag("in place"),
                Some(rounding) => self.digest.tag("aligned").numbers(&[rounding]),
                None => self.digest.tag("at").numbers(&[load_address]),
            };
        }
        Some(())
    }
}
