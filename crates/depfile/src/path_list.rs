//! One path a line and no target, as from IAR's plain `--dependencies`.

use std::borrow::Cow;

use crate::Rule;
use crate::names::{is_source_or_header, looks_like_path};
use crate::text::lines;

/// Almost any text is a list of possible names, so this accepts only what a compiler would list.
pub fn parse(text: &str) -> Option<Rule<'_>> {
    let paths = lines(text).map(str::trim_ascii).filter(|line| !line.is_empty());
    let prerequisites: Vec<_> = paths.map(|line| Cow::Borrowed(unquoted(line))).collect();
    let is_list = prerequisites.iter().all(|line| is_one_path(line))
        && prerequisites.iter().any(|line| is_source_or_header(line) && !may_be_a_sentence(line));
    is_list.then(|| Rule { prerequisites, ..Rule::default() })
}

fn may_be_a_sentence(line: &str) -> bool {
    line.contains(' ') && !line.contains(['/', '\\'])
}

fn unquoted(line: &str) -> &str {
    line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(line)
}

fn is_one_path(line: &str) -> bool {
    looks_like_path(line)
        && !line.contains([';', '"', '<', '>', '|', '*', '?', '\t'])
        && !line.contains(": ")
        && !line.ends_with([':', '\\'])
        && !line.starts_with("# ")
        && !line.starts_with("// ")
}
