//! GNU ld's `--dependency-file`: one unescaped path a line, then an empty rule for each.

use std::borrow::Cow;

use crate::Rule;
use crate::text::lines;

/// Clang lays out long rules alike, but its `-MP` writes no empty rule for the source. So only a
/// file whose empty rules repeat the whole list is the linker's.
pub fn parse(text: &str) -> Option<Rule<'_>> {
    let mut lines = lines(text);
    let target = lines.next()?.strip_suffix(": \\")?;
    let mut prerequisites = Vec::new();
    loop {
        let entry = lines.next()?.strip_prefix("  ")?;
        let continued = entry.strip_suffix(" \\");
        prerequisites.push(Cow::Borrowed(continued.unwrap_or(entry)));
        if continued.is_none() {
            break;
        }
    }
    let empty_rules = lines.filter(|line| !line.is_empty()).map(|line| line.strip_suffix(':'));
    empty_rules.eq(prerequisites.iter().map(|path| Some(path.as_ref()))).then(|| Rule {
        targets: vec![Cow::Borrowed(target)],
        prerequisites,
        stale: false,
    })
}
