//! Mutants of the formats that are read line by line: make files, Robot files, scripts and data.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Edit, Kind, neighbours};

const OPTIMISATIONS: [&str; 5] = ["-O0", "-O1", "-O2", "-O3", "-Os"];

static FLAGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\w*FLAGS|MODULES) *[+:?]?="));
static FLAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\S+"));
static CELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"\S+( \S+)*"));
static FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Drops each flag or module, and changes optimisation levels and the numbers of macros.
pub fn flags(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for line in lines(text) {
        let Some(assignment) = FLAGS.find(&text[line.clone()]) else { continue };
        for (place, flag) in pieces(&FLAG, text, line.start + assignment.end()..line.end) {
            let mut variants = vec![String::new()];
            if flag.starts_with("-O") {
                variants.extend(OPTIMISATIONS.map(String::from));
            } else if flag.starts_with("-D") {
                variants.extend(with_other_number(flag).into_iter().flatten());
            }
            edits.extend(variants.into_iter().map(|new| Kind::Flag.edit(place.clone(), new)));
        }
    }
    edits
}

/// Drops each step and variable, and changes each step's cells, each value and each keyword's name.
pub fn keywords_and_variables(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut section = "";
    for line in lines(text) {
        let content = text[line.clone()].trim();
        if content.starts_with('*') {
            section = content.trim_matches(['*', ' ']);
            continue;
        }
        let is_prose = content.starts_with('#') || content.starts_with("[Documentation]");
        if content.is_empty() || is_prose || !["Keywords", "Variables"].contains(&section) {
            continue;
        }
        let is_variable = section == "Variables";
        if is_variable || text[line.clone()].starts_with(' ') {
            edits.push(Kind::Robot.edit(line.clone(), ""));
        }
        let cells = pieces(&CELL, text, line).skip(is_variable.into());
        edits.extend(cells.flat_map(|(place, cell)| altered(Kind::Robot, place, cell)));
    }
    edits
}

/// Drops each line, and changes each word and number. Comments stay.
pub fn words(text: &str, kind: Kind) -> Vec<Edit> {
    let mut edits = Vec::new();
    for line in lines(text).filter(|line| !text[line.clone()].starts_with(['#', '\n'])) {
        edits.push(kind.edit(line.clone(), ""));
        let fields = pieces(&FIELD, text, line);
        edits.extend(fields.flat_map(|(place, field)| altered(kind, place, field)));
    }
    edits
}

/// For a variable that was unset: its default, that altered or in another letter case, and nothing.
pub fn values(default: &str) -> BTreeSet<String> {
    let spellings = [default.to_lowercase(), default.to_uppercase(), format!("{default}X")];
    let numbers = with_other_number(default).unwrap_or_default();
    spellings.into_iter().chain(numbers).chain([default.into(), String::new()]).collect()
}

fn altered(kind: Kind, place: Range<usize>, word: &str) -> impl Iterator<Item = Edit> {
    let variants = with_other_number(word).unwrap_or_else(|| vec![format!("{word}X")]);
    variants.into_iter().map(move |new| kind.edit(place.clone(), new))
}

/// For a word that ends in a number.
fn with_other_number(word: &str) -> Option<Vec<String>> {
    let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number = word[stem.len()..].parse().ok()?;
    Some(neighbours(number).map(|other| format!("{stem}{other}")).collect())
}

pub fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    })
}

fn pieces<'a>(
    piece: &'static Regex,
    text: &'a str,
    within: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, &'a str)> {
    let start = within.start;
    piece
        .find_iter(&text[within])
        .map(move |found| (start + found.start()..start + found.end(), found.as_str()))
}
