//! The fingerprint of an ELF file.

use std::ops::Range;

use object::elf;

use crate::digest::Digest;
use crate::elf::{Elf, Section};
use crate::mask::Mask;
use crate::sections::{self, Role, place};
use crate::{Image, Kind, dynamic, linkage, stamp_symbols};

const IDENTIFICATION_SIZE: usize = 16;

/// `None` for other formats and for damaged files.
pub fn fingerprint(bytes: &[u8], stamp_symbols: &[String]) -> Option<Image> {
    let file = Elf::parse(bytes)?;
    let stamps = stamp_symbols::find(&file, stamp_symbols);
    let mask = Mask::new([stamps.ranges, build_ids(&file)?, layout_fields(&file)].concat());
    let roles = sections::roles(&file);

    let mut digest = Digest::new("elf");
    digest.bytes(&bytes[..IDENTIFICATION_SIZE]);
    digest.numbers(&[file.file_type.0.into(), file.machine.0.into(), file.flags, file.entry]);
    hash_segments(&file, &mask, &mut digest)?;
    hash_sections(&file, &roles, &mask, &mut digest)?;
    linkage::hash(&file, &roles, &mut digest)?;
    hash_undescribed_bytes(&file, &mut digest);

    let libraries = dynamic::libraries(&file);
    Some(Image {
        masked: stamps.names,
        needed: libraries.needed,
        search_path: libraries.search_path,
        ..Image::new(Kind::Elf, digest)
    })
}

/// What a loader reads.
fn hash_segments(file: &Elf, mask: &Mask, digest: &mut Digest) -> Option<()> {
    for segment in &file.segments {
        file.budget.spend(segment.range.len())?;
        digest.tag("segment").numbers(&[
            segment.kind.0.into(),
            segment.flags,
            segment.virtual_address,
            segment.physical_address,
            segment.memory_size,
            segment.alignment,
        ]);
        mask.hash(file.bytes, &segment.range, digest);
    }
    Some(())
}

/// What `objcopy` and signing tools read. They pick sections by name, in a segment or not.
fn hash_sections(file: &Elf, roles: &[Role], mask: &Mask, digest: &mut Digest) -> Option<()> {
    for (section, role) in file.sections.iter().zip(roles) {
        if !matches!(role, Role::Content(_)) {
            continue;
        }
        file.budget.spend(section.range.len())?;
        digest.tag("section").bytes(section.name);
        digest.numbers(&[section.kind.0.into(), section.flags, section.address, section.size]);
        if file.is_relocatable() {
            digest.numbers(&placement_rules(section, roles));
        }
        mask.hash(file.bytes, &section.range, digest);
    }
    Some(())
}

fn placement_rules(section: &Section, roles: &[Role]) -> [u64; 4] {
    let place = |index| place(roles, index).unwrap_or(0);
    let info_is_index = section.flags & elf::SHF_INFO_LINK.0 != 0;
    let info = if info_is_index { place(section.info) } else { section.info as u64 };
    [section.alignment, section.entry_size, place(section.link), info]
}

/// Signatures and payloads that were appended to the file, or put into its padding.
pub fn hash_undescribed_bytes(file: &Elf, digest: &mut Digest) {
    let tables = [&file.header, &file.segment_table, &file.section_table];
    let segments = file.segments.iter().map(|segment| &segment.range);
    let sections = file.sections.iter().map(|section| &section.range);
    let described = Mask::new(tables.into_iter().chain(segments).chain(sections).cloned());
    for gap in described.gaps(&(0..file.bytes.len())) {
        let is_at_end = gap.end == file.bytes.len();
        let bytes = &file.bytes[gap];
        if is_at_end || bytes.iter().any(|&byte| byte != 0) {
            digest.tag("undescribed").bytes(bytes);
        }
    }
}

/// The headers are often loaded, and these fields of theirs move with debug data.
fn layout_fields(file: &Elf) -> Vec<Range<usize>> {
    let word = file.word_size();
    let section_table_offset = 24 + 2 * word..24 + 3 * word;
    let section_table_shape = file.header.end - 6..file.header.end;
    let mut fields = vec![section_table_offset, section_table_shape];
    // RISC-V's attribute segment, for one, lies among the debug data.
    for (index, segment) in file.segments.iter().enumerate() {
        if segment.kind != elf::PT_LOAD {
            let entry_size = file.segment_table.len() / file.segments.len();
            let file_offset = file.segment_table.start + index * entry_size + word;
            fields.push(file_offset..file_offset + word);
        }
    }
    fields
}

/// The build id is a hash of the whole file, debug data included.
pub fn build_ids(file: &Elf) -> Option<Vec<Range<usize>>> {
    let segments = file.segments.iter().filter(|segment| segment.kind == elf::PT_NOTE);
    let sections = file.sections.iter().filter(|section| section.kind == elf::SHT_NOTE);
    let note_lists = segments
        .map(|segment| (&segment.range, segment.alignment))
        .chain(sections.map(|section| (&section.range, section.alignment)));
    let mut ids = Vec::new();
    for (range, alignment) in note_lists {
        file.budget.spend(range.len())?;
        let alignment = if alignment == 8 { 8 } else { 4 };
        let mut start = range.start;
        while let Some(note) =
            file.bytes.get(start..range.end).and_then(|rest| read_note(file, rest, alignment))
        {
            if note.is_build_id {
                ids.push(start + note.value.start..start + note.value.end);
            }
            start += note.value.end.next_multiple_of(alignment);
        }
    }
    Some(ids)
}

struct Note {
    is_build_id: bool,
    value: Range<usize>,
}

fn read_note(file: &Elf, bytes: &[u8], alignment: usize) -> Option<Note> {
    let (header, rest) = bytes.split_at_checked(12)?;
    let [owner_size, value_size, kind] = [0, 4, 8].map(|at| file.number(&header[at..at + 4]));
    let owner = rest.get(..owner_size as usize)?;
    let start = (header.len() + owner.len()).next_multiple_of(alignment);
    let value = bytes.get(start..)?.get(..value_size as usize)?;
    let is_build_id = owner == b"GNU\0" && kind == u64::from(elf::NT_GNU_BUILD_ID.0);
    Some(Note { is_build_id, value: start..start + value.len() })
}
