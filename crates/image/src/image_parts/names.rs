//! Names for parts that stay the same when a compiler numbers its symbols anew.

use super::object_file::ObjectFile;
use crate::lossy;

/// `count.3` is `count`, and `send.part.0.isra.1` is `send.part.isra`.
pub fn unnumbered(name: &str) -> String {
    let is_number =
        |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let words = name.split('.').filter(|word| !is_number(word));
    let words = words.map(|word| {
        let stem = word.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_counted =
            ["GCC_except_table", "L__unnamed_", "OUTLINED_FUNCTION_", "LC"].contains(&stem);
        if is_counted { stem } else { word }
    });
    words.collect::<Vec<_>>().join(".")
}

/// The symbol that a section was made for, or else the section's own name.
pub fn of_section(object: &ObjectFile, index: usize) -> String {
    let section = &object.sections[index].name;
    let symbols: Vec<String> = object.symbols_in(index).map(|symbol| lossy(&symbol.name)).collect();
    let is_its_name = |symbol: &&String| {
        let stem = symbol.split_once(".cold").map_or(symbol.as_str(), |(stem, _)| stem);
        [symbol, stem].iter().any(|it| {
            section.strip_suffix(it).is_some_and(|rest| rest.len() > 1 && rest.ends_with('.'))
        })
    };
    symbols.iter().find(is_its_name).unwrap_or(section).clone()
}
