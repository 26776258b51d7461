//! Recognises raw, Intel HEX, S-record and UF2 files that hold nothing but sections of an ELF file.

use std::collections::BTreeSet;

use object::elf;

use crate::elf::Elf;
use crate::lossy;
use crate::records::{Records, Run};

/// Less filler than this is alignment, which comes and goes with the sections' sizes.
const LEAST_FILL: usize = 256;

/// How `encoded` was made from `image`: its format, sections and filler. `None` if it holds
/// anything else, such as a header or a checksum.
pub fn encoding_of(image: &[u8], encoded: &[u8]) -> Option<String> {
    let file = Elf::parse_without_symbols(image)?;
    let sections = loaded_sections(&file);
    let described =
        |format: &str, runs: &[Run]| Some(format!("{format} {}", describe(&sections, runs)?));
    if let Some(records) = Records::parse(encoded) {
        let is_plain =
            !records.is_irregular && records.start_addresses.iter().all(|it| *it == file.entry);
        let format = format!("{:?} {}", records.format, records.start_addresses.len());
        return described(&format, &records.runs).filter(|_| is_plain);
    }
    let starts = sections.iter().filter(|(_, _, bytes)| encoded.starts_with(bytes));
    starts.into_iter().find_map(|(start, ..)| described("raw", &[(*start, encoded.to_vec())]))
}

/// Load address, name and content, by rising address.
pub fn loaded_sections<'a>(file: &Elf<'a>) -> Vec<(u64, &'a [u8], &'a [u8])> {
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

fn describe(sections: &[(u64, &[u8], &[u8])], runs: &[Run]) -> Option<String> {
    let (mut names, mut fillers) = (Vec::new(), BTreeSet::<u8>::new());
    let mut padded = Vec::new();
    for (start, run) in runs {
        let mut done = 0;
        for (address, name, content) in sections {
            let offset = address.checked_sub(*start).and_then(|it| usize::try_from(it).ok());
            let Some(offset) = offset.filter(|offset| (done..run.len()).contains(offset)) else {
                continue;
            };
            if run[offset..].starts_with(content) {
                fillers.extend(&run[done..offset]);
                if offset - done >= LEAST_FILL {
                    names.push(format!("{:x} up to", run[done]));
                }
                names.push(lossy(name));
                done = offset + content.len();
            }
        }
        fillers.extend(&run[done..]);
        if run.len() - done >= LEAST_FILL {
            padded.push((run[done], start.wrapping_add(run.len() as u64)));
        }
    }
    // Whether there is room between two sections depends on their sizes.
    fillers.remove(&0);
    (!names.is_empty() && fillers.iter().all(|byte| *byte == 0xff))
        .then(|| format!("{names:?} {fillers:?} {padded:?}"))
}
