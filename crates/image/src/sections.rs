//! Decides which sections count. One that is not known to be debug or link-time data does.

use object::elf;

use crate::elf::{Elf, Section};

/// Listed in full, so that a project's own `.debug_settings` counts.
const DWARF_SECTIONS: &str = "abbrev addr aranges cu_index frame funcnames gdb_scripts \
    gnu_pubnames gnu_pubtypes info line line_str loc loclists macinfo macro names pubnames \
    pubtypes ranges rnglists sfnames srcinfo str str_offsets sup tu_index typenames types \
    varnames weaknames";

const OTHER_TOOL_SECTIONS: &str = ".comment .gnu_debuglink .gnu_debugaltlink .gnu_debugdata \
    .gdb_index .debug .line .stab .stabstr .pdr .GCC.command.line .gnu.build.attributes \
    .llvm_addrsig .note.gnu.gold-version";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Counts by its bytes. The number is its place among such sections: unlike its index, that
    /// does not move with debug data.
    Content(u64),
    /// Holds indices of symbols and sections, and counts by what they refer to.
    Relocations,
    Group,
    Ignored,
}

/// The role of each section, by index.
pub fn roles(file: &Elf) -> Vec<Role> {
    let symbol_names = file.symbol_table.map(|table| file.sections[table].link);
    let mut content_count = 0;
    let role = |(index, section): (usize, &Section)| {
        let refers_to_symbols = Some(section.link) == file.symbol_table;
        match section.kind {
            elf::SHT_NULL => return Role::Ignored,
            _ if section.is_allocated() => {}
            elf::SHT_REL | elf::SHT_RELA if refers_to_symbols => return Role::Relocations,
            elf::SHT_GROUP if refers_to_symbols => return Role::Group,
            elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX => return Role::Ignored,
            elf::SHT_STRTAB if index == file.section_names || Some(index) == symbol_names => {
                return Role::Ignored;
            }
            _ if is_for_tools(section.name) => return Role::Ignored,
            _ => {}
        }
        content_count += 1;
        Role::Content(content_count)
    };
    file.sections.iter().enumerate().map(role).collect()
}

/// The place of the section with this index among those that count by their bytes.
pub fn place(roles: &[Role], index: usize) -> Option<u64> {
    match roles.get(index) {
        Some(&Role::Content(place)) => Some(place),
        _ => None,
    }
}

fn is_for_tools(name: &[u8]) -> bool {
    let is_in = |list: &str, name: &[u8]| list.split(' ').any(|known| known.as_bytes() == name);
    match name.strip_prefix(b".debug_").or_else(|| name.strip_prefix(b".zdebug_")) {
        Some(rest) => is_in(DWARF_SECTIONS, rest.strip_suffix(b".dwo").unwrap_or(rest)),
        None => is_in(OTHER_TOOL_SECTIONS, name),
    }
}
