//! GNU ld's `--dependency-file`: one unescaped path a line, then an empty rule for each.

use std::borrow::Cow;

use crate::Rule;
use crate::text::lines;
use crate::words::push_paths;

/// Clang lays out long rules alike, but its `-MP` writes no empty rule for the source. So only a
/// file whose empty rules repeat the whole list is the linker's.
pub fn parse(text: &str) -> Option<Rule<'_>> {
    let mut lines = lines(text);
    let target = lines.next()?.strip_suffix(": \\")?;
    let mut prerequisites = Vec::new();
    loop {
        let entry = lines.next()?.strip_prefix("  ")?;
        let continued = entry.strip_suffix(" \\");
        prerequisites.push(continued.unwrap_or(entry));
        if continued.is_none() {
            break;
        }
    }
    let empty_rules = lines.filter(|line| !line.is_empty()).map(|line| line.strip_suffix(':'));
    if !empty_rules.eq(prerequisites.iter().copied().map(Some)) {
        return None;
    }
    // The layout does not prove that the writer escapes nothing, so add make's reading.
    let mut other_readings = Vec::new();
    for &line in prerequisites.iter().filter(|line| line.contains([' ', '$', '\\'])) {
        let mut words = Vec::new();
        push_paths(line, &mut words);
        other_readings.extend(words.into_iter().filter(|word| word != line));
    }
    let prerequisites =
        prerequisites.into_iter().map(Cow::Borrowed).chain(other_readings).collect();
    Some(Rule { targets: vec![Cow::Borrowed(target)], prerequisites, ..Rule::default() })
}
