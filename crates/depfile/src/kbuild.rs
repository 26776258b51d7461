//! The `.cmd` files into which Kbuild's `fixdep` rewrites the compiler's dependency file.

use std::borrow::Cow;

use crate::make::{self, is_blank_or_comment};
use crate::names::has_kbuild_name;
use crate::text::{lines, numbered_lines, split_continuation};
use crate::words::push_paths;
use crate::{Cause, ParseError, Rule};

/// Later steps append a rule that names the tools they ran, such as objtool.
const TOOLS_MARKER: &str = ": $(wildcard ";

pub fn recognises(file_name: &str, text: &str) -> bool {
    has_kbuild_name(file_name) || lines(text).next().is_some_and(is_command)
}

fn is_command(line: &str) -> bool {
    assignment(line, "cmd_").or_else(|| assignment(line, "savedcmd_")).is_some()
}

/// The target and the value in `<prefix><target> := <value>`.
fn assignment<'a>(line: &'a str, prefix: &str) -> Option<(&'a str, &'a str)> {
    line.strip_prefix(prefix)?.split_once(" :=")
}

pub fn parse(text: &str) -> Result<Vec<Rule<'_>>, ParseError> {
    // Linux's tools keep the compiler's own rules while `fixdep` is not built yet.
    if let Some((rules, _)) = text.starts_with('#').then(|| text.split_once("\ncmd_")).flatten()
        && !lines(rules).all(is_blank_or_comment)
    {
        return make::parse(rules);
    }

    let mut rules = Vec::new();
    let mut has_command = false;
    let mut pending_source = None;
    let mut lines = numbered_lines(text);
    while let Some((number, line)) = lines.next() {
        if is_command(line) {
            has_command = true;
        } else if let Some((_, source)) = assignment(line, "source_") {
            pending_source = Some((number, source));
        } else if let Some((target, first)) = assignment(line, "deps_") {
            let mut rule = Rule { targets: vec![Cow::Borrowed(target)], ..Rule::default() };
            if let Some((_, source)) = pending_source.take() {
                push_entry(source, &mut rule.prerequisites);
            }
            push_list((number, first), &mut lines, &mut rule.prerequisites)?;
            rules.push(rule);
        } else if let Some(rule) = rules.last_mut() {
            if let Some((_, tools)) = line.split_once(TOOLS_MARKER) {
                push_paths(tools.trim_end_matches(')'), &mut rule.prerequisites);
            }
        } else if !is_blank_or_comment(line) && !line.contains(TOOLS_MARKER) {
            return Err(ParseError::new(number, Cause::NotKbuild));
        }
    }
    match pending_source {
        Some((number, _)) => Err(ParseError::new(number, Cause::CutOff)),
        None if !has_command && rules.is_empty() => Err(ParseError::new(1, Cause::NotKbuild)),
        None => Ok(rules),
    }
}

/// Every entry ends in a backslash, and an empty line ends the list.
fn push_list<'a>(
    (mut number, mut line): (usize, &'a str),
    lines: &mut impl Iterator<Item = (usize, &'a str)>,
    paths: &mut Vec<Cow<'a, str>>,
) -> Result<(), ParseError> {
    loop {
        let (entry, continues) = split_continuation(line);
        push_entry(entry, paths);
        (number, line) = lines.next().ok_or(ParseError::new(number, Cause::CutOff))?;
        if line.is_empty() {
            return Ok(());
        }
        if !continues {
            return Err(ParseError::new(number, Cause::NotKbuild));
        }
    }
}

fn push_entry<'a>(entry: &'a str, paths: &mut Vec<Cow<'a, str>>) {
    let entry = entry.trim_ascii();
    let marker = entry.strip_prefix("$(wildcard ").and_then(|rest| rest.strip_suffix(')'));
    push_paths(marker.unwrap_or(entry), paths);
}
