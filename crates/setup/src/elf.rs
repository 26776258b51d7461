//! The layout of an ELF file: what lies where, and whether it is code.

use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};

pub struct Layout<'a> {
    /// The contents of the sections that are loaded.
    pub sections: Vec<&'a [u8]>,
    /// By name, then address.
    pub symbols: Vec<Symbol<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size: u64,
    pub is_code: bool,
    pub content: &'a [u8],
}

impl<'a> Layout<'a> {
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let segments: Vec<_> = file.segments().map(|segment| segment.file_range()).collect();
        let is_loaded = |offset: u64| {
            segments
                .iter()
                .any(|(start, size)| offset.checked_sub(*start).is_some_and(|at| at < *size))
        };
        let sections = file
            .sections()
            .filter(|section| section.file_range().is_some_and(|(offset, _)| is_loaded(offset)))
            .filter_map(|section| section.data().ok().filter(|data| !data.is_empty()));
        let sized = file.symbols().filter(|symbol| symbol.size() > 0);
        let symbols = sized.filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let is_code = match symbol.kind() {
                SymbolKind::Data | SymbolKind::Tls => false,
                SymbolKind::Text => true,
                _ => section.kind() == SectionKind::Text,
            };
            let (address, size) = (symbol.address(), symbol.size());
            // The lowest bit of a function's address selects Thumb.
            let is_thumb = is_code && file.architecture() == object::Architecture::Arm;
            let content = section.data_range(address & !u64::from(is_thumb), size).ok().flatten();
            let content = content.unwrap_or_default();
            Some(Symbol { name: symbol.name().ok()?, address, size, is_code, content })
        });
        let mut symbols: Vec<_> = symbols.collect();
        symbols.sort();
        Some(Self { sections: sections.collect(), symbols })
    }
}
