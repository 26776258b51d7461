//! MSVC's `/sourceDependencies` and `/showIncludes`.

use std::borrow::Cow;

use serde_json::Value;

use crate::names::{is_absolute_on_windows, is_source};
use crate::text::lines;
use crate::{Cause, ParseError, Rule};

pub fn is_json(text: &str) -> bool {
    let body = text.trim_ascii_start().strip_prefix('{');
    body.is_some_and(|body| body.trim_ascii_start().starts_with('"'))
}

pub fn parse_json(text: &str) -> Result<Rule<'static>, ParseError> {
    let report: Value = serde_json::from_str(text)
        .map_err(|error| ParseError::new(error.line(), Cause::InvalidJson))?;
    let paths =
        paths_in_report(&report["Data"]).ok_or(ParseError::new(1, Cause::NotSourceDependencies))?;
    let prerequisites = paths.into_iter().map(|path| Cow::Owned(path.to_owned())).collect();
    Ok(Rule { prerequisites, ..Rule::default() })
}

fn paths_in_report(data: &Value) -> Option<Vec<&str>> {
    let mut paths = vec![data["Source"].as_str()?];
    paths.extend(data["PCH"].as_str());
    for include in data["Includes"].as_array()? {
        paths.push(include.as_str()?);
    }
    // Version 1.0 lists modules as paths, later versions as objects.
    for list in ["Modules", "ImportedModules", "ImportedHeaderUnits"] {
        for entry in data[list].as_array().into_iter().flatten() {
            let fields = [entry, &entry["Header"], &entry["BMI"]];
            paths.extend(fields.into_iter().filter_map(Value::as_str));
        }
    }
    paths.retain(|path| !path.is_empty());
    Some(paths)
}

/// Gathers a whole log into one rule: parallel compilers interleave their lines.
pub fn parse_show_includes(text: &str) -> Option<Rule<'_>> {
    let mut prerequisites = Vec::new();
    let mut is_msvc_log = false;
    for line in lines(text) {
        if let Some(path) = after_known_prefix(line) {
            is_msvc_log = true;
            prerequisites.push(path);
        } else if let Some(path) = after_localised_prefix(line) {
            is_msvc_log |= is_absolute_on_windows(path);
            prerequisites.push(path);
        } else {
            push_sources(line, &mut prerequisites);
        }
    }
    let paths = prerequisites.into_iter().filter(|path| !path.is_empty());
    is_msvc_log
        .then(|| Rule { prerequisites: paths.map(Cow::Borrowed).collect(), ..Rule::default() })
}

/// The Italian prefix is the one without a second colon.
fn after_known_prefix(line: &str) -> Option<&str> {
    let prefixes = ["Note: including file:", "Nota: file incluso"];
    let (_, path) = prefixes.into_iter().find_map(|prefix| line.split_once(prefix))?;
    Some(path.trim_start_matches(':').trim())
}

/// Every other language has the shape `Word: a few words: path`.
fn after_localised_prefix(line: &str) -> Option<&str> {
    let (prefix, path) = line.rsplit_once(": ")?;
    let (_, phrase) = prefix.rsplit_once(':')?;
    let is_phrase = (1..=4).contains(&phrase.split_whitespace().count())
        && !phrase.contains(|c: char| c.is_ascii_digit() || "./\\".contains(c));
    is_phrase.then(|| path.trim())
}

/// The notes leave out the source. The compiler prints its name, and an echoed command its path.
fn push_sources<'a>(line: &'a str, paths: &mut Vec<&'a str>) {
    // MSBuild puts a project's number before each line.
    let numberless = line.trim().trim_start_matches(|c: char| c.is_ascii_digit());
    let line = numberless.strip_prefix('>').unwrap_or(line).trim();
    if line.contains(' ') && is_source(line) {
        paths.push(line);
    }
    for (index, part) in line.split('"').enumerate() {
        let is_quoted = index % 2 == 1;
        paths.extend(part.split(|c| c == ' ' && !is_quoted).filter(|word| is_source(word)));
    }
}
