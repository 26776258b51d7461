//! The dependency files of rustc and Cargo, which escape spaces and nothing else.

use std::borrow::Cow;

use crate::make::{is_blank_or_comment, split_at_colon};
use crate::names::has_drive;
use crate::text::{lines, numbered_lines};
use crate::{Cause, ParseError, Rule};

/// Both write each rule on one line, and every crate has a Rust source.
pub fn recognises(text: &str) -> bool {
    let first = lines(text).next().filter(|line| !line.ends_with('\\'));
    first
        .and_then(split_at_colon)
        .is_some_and(|(_, paths)| paths.ends_with(".rs") || paths.contains(".rs "))
}

pub fn parse(text: &str) -> Result<Vec<Rule<'_>>, ParseError> {
    let mut rules = Vec::new();
    // Comments hold the values of environment variables, and must go nowhere.
    for (number, line) in numbered_lines(text).filter(|(_, line)| !is_blank_or_comment(line)) {
        let (target, paths) =
            split_at_colon(line).ok_or(ParseError::new(number, Cause::NotARule))?;
        let prerequisites = split_paths(paths);
        if !prerequisites.is_empty() {
            // There is one target, and rustc leaves its spaces bare.
            rules.push(Rule { targets: vec![unescape(target)], prerequisites, ..Rule::default() });
        }
    }
    if rules.is_empty() {
        return Err(ParseError::new(1, Cause::NoPrerequisites));
    }
    if !text.ends_with('\n') && !text.ends_with(".rs") {
        return Err(ParseError::new(lines(text).count(), Cause::CutOff));
    }
    Ok(rules)
}

fn split_paths(text: &str) -> Vec<Cow<'_, str>> {
    let is_from_windows = has_drive(text.trim_ascii_start());
    // Before a drive, the backslash is the end of a folder that a build script named.
    let separators = memchr::memchr_iter(b' ', text.as_bytes()).filter(|&at| {
        !text[..at].ends_with('\\') || (is_from_windows && has_drive(&text[at + 1..]))
    });
    let mut paths = Vec::new();
    let mut start = 0;
    for end in separators.chain([text.len()]) {
        if start < end {
            paths.push(unescape(&text[start..end]));
        }
        start = end + 1;
    }
    paths
}

fn unescape(path: &str) -> Cow<'_, str> {
    if path.contains("\\ ") { Cow::Owned(path.replace("\\ ", " ")) } else { Cow::Borrowed(path) }
}
