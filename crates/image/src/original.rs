//! What another file has taken from a linked ELF file.

use std::collections::BTreeSet;

use memchr::memmem;
use object::elf;

use crate::digest::Digest;
use crate::elf::Elf;
use crate::elf_digest::build_ids;
use crate::lossy;
use crate::runs::Runs;

/// Enough not to be found by chance.
pub(crate) const SAMPLE_SIZE: usize = 16;
const SAMPLES: usize = 16;
/// A UF2 file's last block is filled up.
const UF2_PAYLOAD: usize = 476;

/// An executable or a shared library.
pub struct Original<'a> {
    /// With debug data, even a comment changes the file's bytes, and so its hash and build id.
    pub has_debug_data: bool,
    pub build_ids: Vec<&'a [u8]>,
    pub functions: Vec<&'a str>,
    /// The file names of the sources that it was compiled from, as far as it tells.
    pub sources: Vec<&'a str>,
    /// Of what can be looked up by name.
    pub symbol_table: [u8; 32],
    entry: u64,
    /// Load address, name and content, by rising address.
    sections: Vec<(u64, &'a [u8], &'a [u8])>,
}

impl<'a> Original<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = Elf::parse(bytes).filter(|file| !file.is_relocatable())?;
        let names_of = |kind| {
            let symbols = file.symbols.iter().filter(move |symbol| symbol.kind == kind);
            symbols.filter_map(|symbol| str::from_utf8(symbol.name).ok())
        };
        let is_debug = |name: &[u8]| name.starts_with(b".debug_") || name.starts_with(b".zdebug_");
        let build_ids = build_ids(&file).unwrap_or_default().into_iter();
        Some(Self {
            has_debug_data: file.sections.iter().any(|section| is_debug(section.name)),
            build_ids: build_ids.map(|range| &bytes[range]).collect(),
            functions: names_of(elf::STT_FUNC).collect(),
            sources: names_of(elf::STT_FILE)
                .filter_map(|it| it.rsplit(['/', '\\']).next())
                .collect(),
            symbol_table: symbol_table(&file),
            entry: file.entry,
            sections: loaded_sections(&file),
        })
    }

    /// How `other` was made from this file, if it holds nothing but sections and filler. The answer
    /// stays the same when code grows, and differs when other bytes reach the target.
    pub fn repeated_by(&self, other: &Runs) -> Option<String> {
        let (start, first) = other.runs.first().filter(|_| !other.is_irregular)?;
        let starts = self.sections.iter().filter(|(_, _, content)| first.starts_with(content));
        starts.take(SAMPLES).find_map(|it| self.repeated_at(other, start.wrapping_sub(it.0)))
    }

    fn repeated_at(&self, other: &Runs, shift: u64) -> Option<String> {
        let (mut parts, mut fillers) = (Vec::new(), BTreeSet::<u8>::new());
        for (start, run) in &other.runs {
            let start = start.wrapping_sub(shift);
            let mut done = 0;
            for (address, name, content) in
                &self.sections[self.sections.partition_point(|it| it.0 < start)..]
            {
                let offset = usize::try_from(address - start).ok().filter(|it| *it < run.len());
                let Some(offset) = offset else { break };
                if offset >= done && run[offset..].starts_with(content) {
                    fillers.extend(&run[done..offset]);
                    let is_led = done == 0 && offset > 0;
                    parts.extend(is_led.then(|| format!("from {start:x}")));
                    parts.push(lossy(name));
                    done = offset + content.len();
                }
            }
            let spare = if other.is_uf2() { UF2_PAYLOAD } else { 0 };
            if run.len() - done > spare || done == 0 {
                parts.push(format!(
                    "{} up to {:x}",
                    done == 0,
                    start.wrapping_add(run.len() as u64)
                ));
            }
            fillers.extend(&run[done..]);
        }
        if fillers.len() > 1 || !is_padding(&Vec::from_iter(fillers.iter().copied())) {
            return None;
        }
        // Whether there is room between two sections depends on their sizes.
        let is_raw = other.format.is_empty();
        fillers.retain(|byte| *byte != 0 || !(is_raw || other.is_uf2()));
        let entry = self.entry.wrapping_add(shift);
        let starts = other.start_addresses.iter().map(|start| (*start != entry).then_some(start));
        let shift = (!is_raw).then_some(shift);
        Some(format!("{:?}", (&other.format, shift, Vec::from_iter(starts), parts, fillers)))
    }

    pub(crate) fn contents(&self) -> impl Iterator<Item = &'a [u8]> {
        self.sections.iter().map(|(_, _, content)| *content)
    }

    /// Whether `other` holds its code, perhaps patched, behind a header or among other images.
    pub fn is_in(&self, other: &Runs) -> bool {
        let chunks = self.contents().flat_map(|it| it.chunks_exact(SAMPLE_SIZE));
        let chunks: Vec<&[u8]> = chunks.filter(|chunk| !is_padding(chunk)).collect();
        let samples = chunks.iter().step_by(chunks.len().div_ceil(SAMPLES).max(1));
        let is_found =
            |sample: &&&[u8]| other.runs.iter().any(|it| memmem::find(&it.1, sample).is_some());
        samples.clone().filter(is_found).count() * 2 > samples.count()
    }
}

/// See [`Original::repeated_by`].
pub fn encoding_of(image: &[u8], encoded: &[u8]) -> Option<String> {
    Original::parse(image)?.repeated_by(&Runs::of(encoded))
}

/// Load address, name and content, by rising address.
fn loaded_sections<'a>(file: &Elf<'a>) -> Vec<(u64, &'a [u8], &'a [u8])> {
    let with_content = file.sections.iter().filter(|it| it.is_allocated() && !it.range.is_empty());
    let loaded = with_content.filter_map(|section| {
        let mut segments = file.segments.iter().filter(|it| it.kind == elf::PT_LOAD);
        let segment = segments.find(|it| it.range.contains(&section.range.start))?;
        let offset = (section.range.start - segment.range.start) as u64;
        Some((segment.physical_address.checked_add(offset)?, section.name, file.content(section)))
    });
    let mut loaded: Vec<_> = loaded.collect();
    loaded.sort_unstable();
    loaded
}

fn symbol_table(file: &Elf) -> [u8; 32] {
    let symbols = file.symbols.iter().filter_map(|symbol| {
        let is_absolute = symbol.raw_section == elf::SHN_ABS.0;
        let section = symbol.section.and_then(|index| file.sections.get(index));
        // Compilers number their labels and statics as they please.
        let is_number = |part: &&[u8]| part.iter().all(u8::is_ascii_digit);
        let name =
            Vec::from_iter(symbol.name.split(|byte| *byte == b'.').filter(|it| !is_number(it)));
        let counts = !matches!(symbol.kind, elf::STT_FILE | elf::STT_SECTION)
            && (is_absolute || section.is_some_and(|section| section.is_allocated()))
            && !(symbol.name.starts_with(b"$") || symbol.name.starts_with(b".L"));
        // Other addresses follow from the image, and move with a stamp's length.
        counts.then(|| (name.join(&b'.'), if is_absolute { symbol.value } else { 0 }))
    });
    let mut digest = Digest::new("symbol table");
    for (name, value) in symbols.collect::<BTreeSet<_>>() {
        digest.bytes(&name).numbers(&[value]);
    }
    digest.finish()
}

pub(crate) fn is_padding(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, 0x00 | 0xff))
}
