//! What a section's name, type and symbols say about how it is reached.

use std::ops::Range;

use object::elf;

use super::object_file::{ObjectFile, Section, Symbol};

/// Longer names come before those that they start with.
const DATA_FAMILIES: &str = ".data.rel.ro.local .data.rel.ro .data.rel.local .data.rel .data .rodata \
    .bss .sdata2 .sdata .sbss .srodata .tdata .tbss .ldata .lrodata .lbss .progmem.data \
    .progmem.gcc_sw_table .gcc_except_table .ARM.extab";

/// Whether the compiler chose the section. A name of the programmer's choice, such as
/// `.rodata.commands`, is there for a linker script to collect.
pub fn is_ordinary_data(object: &ObjectFile, index: usize) -> bool {
    let name = &object.sections[index].name;
    let suffix =
        DATA_FAMILIES.split_whitespace().find_map(|family| match name.strip_prefix(family)? {
            "" => Some(""),
            rest => rest.strip_prefix('.'),
        });
    let Some(suffix) = suffix else { return false };
    let mut symbols = object.symbols_in(index).peekable();
    suffix.is_empty()
        || name.starts_with(".gcc_except_table")
        || symbols.peek().is_none()
        || symbols.any(|symbol| symbol.name == suffix.as_bytes())
}

/// A table of functions that run before or after `main`.
pub fn lists_start_up_code(kind: elf::SectionType, name: &str) -> bool {
    matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
        || [".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"]
            .iter()
            .any(|family| name.starts_with(family))
}

/// Whether a section has functions, and no table that other code could read without running them.
pub fn has_only_functions(object: &ObjectFile, index: usize) -> bool {
    let mut function_end = None;
    let is_in_function = |symbol: &Symbol| {
        if symbol.kind == elf::STT_FUNC {
            function_end = function_end.max(Some(symbol.offset.saturating_add(symbol.size)));
        }
        symbol.kind == elf::STT_FUNC
            || (symbol.kind == elf::STT_NOTYPE
                && symbol.is_local()
                && Some(symbol.offset) < function_end)
    };
    object.sections[index].is_code()
        && object.symbols_in(index).all(is_in_function)
        && function_end.is_some()
}

/// Code in a section of the programmer's choice may be found by its address.
pub fn is_ordinary_code(section: &Section) -> bool {
    section.name == ".text" || section.name.starts_with(".text.")
}

/// `.init`, `.init3` and their like: code that the code before it runs into.
pub fn is_run_into(section: &Section) -> bool {
    matches!(section.name.trim_end_matches(|it: char| it.is_ascii_digit()), ".init" | ".fini")
}

/// Not a vector table made of jumps, nor code whose place among its neighbours counts.
pub fn may_be_entry(section: &Section) -> bool {
    section.is_code() && section.name != ".vectors" && !is_run_into(section)
}

/// Counters and descriptions that `--coverage` and `-fprofile-instr-generate` add. Only the code
/// that dumps the counters reads them, and they change with every line of their file.
pub fn is_instrumentation(object: &ObjectFile, index: usize) -> bool {
    let section = &object.sections[index];
    let mut symbols = object.symbols_in(index).peekable();
    let has_only_records = symbols.peek().is_some() && symbols.all(|it| is_gcov_record(&it.name));
    has_only_records
        || section.name.contains("..LPBX")
        || section.name.starts_with("__llvm_prf_")
        || section.name.starts_with("__llvm_cov")
}

/// `__gcov0.main` counts, and `__gcov_.main` describes.
fn is_gcov_record(name: &[u8]) -> bool {
    matches!(name.strip_prefix(b"__gcov"), Some([b'_' | b'0'..=b'9', b'.', ..]))
        || name.starts_with(b"__llvm_gcov_")
        || name.starts_with(b"__llvm_internal_gcov_")
}

/// The names under which function coverage would know a section's code. A label outside every
/// function starts assembly code, which function coverage never shows to be idle.
pub fn functions(object: &ObjectFile, index: usize) -> Vec<String> {
    let mut names = Vec::new();
    let mut function_end = 0;
    for symbol in object.symbols_in(index).filter(|_| object.sections[index].is_code()) {
        let is_function = matches!(symbol.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC);
        if is_function {
            function_end = function_end.max(symbol.offset.saturating_add(symbol.size));
        }
        if is_function || !symbol.is_local() || symbol.offset >= function_end {
            names.push(crate::lossy(&symbol.name));
        }
    }
    names
}

/// Whether two functions start at one place.
pub fn has_aliases(object: &ObjectFile, index: usize) -> bool {
    let functions = object.symbols_in(index).filter(|symbol| symbol.kind == elf::STT_FUNC);
    !functions.map(|symbol| symbol.offset).is_sorted_by(|a, b| a < b)
}

/// The time stamp and checksums of `--coverage`, where they share a section with variables.
pub fn coverage_stamps(object: &ObjectFile, index: usize, word: usize) -> Vec<Range<usize>> {
    let mut stamps = Vec::new();
    for &symbol in &object.gcov_descriptions {
        let description = &object.symbols[symbol];
        let Some(home) = description.section else { continue };
        // A pointer to the file's record, then an identifier and two checksums.
        let start = (description.offset as usize).min(object.sections[home].bytes.len());
        if home == index {
            stamps.push(start + word..start + word + 12);
        }
        let Some(key) = object.sections[home].relocations_in(&(start..start + 1)).first() else {
            continue;
        };
        // A version and a link, then the stamp and a checksum, up to the file name's pointer.
        let record = &object.symbols[key.symbol];
        let start =
            record.value.wrapping_add(key.addend.unwrap_or(0) as u64) as u32 as usize + 2 * word;
        let next = object.sections[index].relocations_in(&(start..start + 9)).first();
        stamps
            .extend(next.filter(|_| record.section == Some(index)).map(|name| start..name.offset));
    }
    stamps
}
