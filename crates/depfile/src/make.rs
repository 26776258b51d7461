//! Make rules, in the dialects that compilers write.
//!
//! A `#` starts a comment only at the start of a line, because GNU as does not escape it.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::names::{extension, looks_like_path};
use crate::text::{numbered_lines, split_continuation};
use crate::words::push_paths;
use crate::{Cause, ParseError, Rule};

const USUAL_PREREQUISITE_COUNT: usize = 128;
const LONGEST_PATH: usize = 4096;

pub fn parse(text: &str) -> Result<Vec<Rule<'_>>, ParseError> {
    let mut rules = Vec::new();
    let unended_line = (!text.ends_with('\n')).then(|| numbered_lines(text).count());
    let mut lines = numbered_lines(text);
    while let Some((number, line)) = lines.next() {
        if is_blank_or_comment(line) {
            continue;
        }
        let rule = parse_rule((number, line), &mut lines, unended_line)?;
        if rule.prerequisites.is_empty() || rule.targets == [".PHONY"] {
            continue;
        }
        let ends = [rule.targets.last(), rule.prerequisites.first()];
        if rule.targets.is_empty() || !ends.into_iter().flatten().any(|end| looks_like_path(end)) {
            return Err(ParseError::new(number, Cause::NotARule));
        }
        rules.push(rule);
    }
    if !rules.iter().flat_map(|rule| &rule.prerequisites).any(|path| looks_like_path(path)) {
        return Err(ParseError::new(1, Cause::NoPrerequisites));
    }
    Ok(merge_by_target(rules))
}

pub fn opens_a_continued_rule(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    first.ends_with(" \\") && first.split(' ').next().is_some_and(|word| word.ends_with(':'))
}

pub fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_ascii_start();
    match line.strip_prefix('#') {
        // `#1.o: #1.s` is a rule.
        Some(rest) => rest.starts_with([' ', '\t', '#']) || split_at_colon(rest).is_none(),
        None => line.is_empty(),
    }
}

/// Reads the rule that starts at `first`, with the lines that continue it.
fn parse_rule<'a>(
    first: (usize, &'a str),
    lines: &mut impl Iterator<Item = (usize, &'a str)>,
    unended_line: Option<usize>,
) -> Result<Rule<'a>, ParseError> {
    let mut rule = Rule::default();
    let (mut number, mut line) = first;
    // GCC sets this variable for C++ modules; the rules before it name the same files.
    let is_assignment = line.starts_with("CXX_IMPORTS +=");
    let mut is_past_colon = is_assignment;
    loop {
        let (content, continues) = split_continuation(line);
        if is_past_colon {
            push_paths(content, &mut rule.prerequisites);
        } else if let Some((targets, prerequisites)) = split_at_colon(content) {
            is_past_colon = true;
            if continues {
                rule.prerequisites.reserve(USUAL_PREREQUISITE_COUNT);
            }
            push_paths(targets, &mut rule.targets);
            push_paths(prerequisites, &mut rule.prerequisites);
            if !continues && number == first.0 {
                push_as_one_path(prerequisites, &mut rule.prerequisites);
            }
        } else {
            push_paths(content, &mut rule.targets);
        }
        if !continues {
            break;
        }
        (number, line) = lines.next().ok_or(ParseError::new(number, Cause::CutOff))?;
    }
    // Compilers end every line. A script may not, but then it writes whole names on one line.
    let ends_mid_name = || rule.prerequisites.last().is_some_and(|path| extension(path).is_none());
    if unended_line == Some(number) && (number > first.0 || ends_mid_name()) {
        return Err(ParseError::new(number, Cause::CutOff));
    }
    if !is_past_colon {
        return Err(ParseError::new(first.0, Cause::NotARule));
    }
    Ok(if is_assignment { Rule::default() } else { rule })
}

/// Splits a line into targets and prerequisites. Colons in names and after drives are bare, so
/// the separator is the first one before a blank or the line's end. Failing that, it is one
/// before order-only prerequisites or straight after an object's name.
pub fn split_at_colon(line: &str) -> Option<(&str, &str)> {
    let colons = || memchr::memchr_iter(b':', line.as_bytes());
    let colon = colons()
        .find(|&at| matches!(line.as_bytes().get(at + 1), None | Some(b' ' | b'\t')))
        .or_else(|| line.find(":| "))
        .or_else(|| colons().find(|&at| [".o", ".obj"].iter().any(|o| line[..at].ends_with(o))))?;
    Some((&line[..colon], &line[colon + 1..]))
}

/// armcc and IAR write one rule for each dependency, and by default escape nothing in it.
fn push_as_one_path<'a>(prerequisites: &'a str, paths: &mut Vec<Cow<'a, str>>) {
    let path = prerequisites.trim_ascii();
    let is_new = !path.is_empty() && paths.last().is_none_or(|last| last != path);
    if is_new && path.len() <= LONGEST_PATH && !path.starts_with('"') && !path.contains("\\ ") {
        paths.push(Cow::Borrowed(path));
    }
}

fn merge_by_target(rules: Vec<Rule<'_>>) -> Vec<Rule<'_>> {
    if rules.len() == 1 {
        return rules;
    }
    let mut merged: Vec<Rule> = Vec::new();
    let mut positions = HashMap::new();
    for rule in rules {
        let position = match merged.last() {
            Some(last) if last.targets == rule.targets => merged.len() - 1,
            _ => *positions.entry(rule.targets.clone()).or_insert(merged.len()),
        };
        match merged.get_mut(position) {
            Some(earlier) => earlier.prerequisites.extend(rule.prerequisites),
            None => merged.push(rule),
        }
    }
    merged
}
