//! Names of keywords and variables as Robot compares them. A [`WILDCARD`] stands for a computed
//! part of a name in use, and for an embedded argument of a definition.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::OnceLock;

use foldhash::HashMap;

/// A character that no real name contains.
const WILDCARD: char = '\0';
pub const ANY_NAME: &str = "\0";

/// Python's idea of whitespace.
#[inline]
pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

/// A keyword's name, and those of the others that it may come to hide: Robot also tries a call
/// without its first word, such as Given, and without its owner.
pub fn spellings(title: &str) -> impl Iterator<Item = String> {
    let has_prefix = |(word, _): &(&str, &str)| {
        ["given", "when", "then", "and", "but"].iter().any(|it| word.eq_ignore_ascii_case(it))
    };
    let without_prefix = title.split_once(' ').filter(has_prefix).map(|(_, rest)| rest);
    let without_owner = title.rsplit_once('.').map(|(_, name)| name);
    [Some(title), without_prefix, without_owner].into_iter().flatten().map(pattern)
}

/// Without case, spaces and underscores.
pub fn normal(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for character in text.chars().filter(|&character| character != '_' && !is_space(character)) {
        if character.is_ascii() {
            name.push(character.to_ascii_lowercase());
        } else {
            // The round trip joins what Python's `casefold` joins, such as `ß` and `ss`.
            let upper = character.to_lowercase().flat_map(char::to_uppercase);
            name.extend(upper.flat_map(char::to_lowercase));
        }
    }
    name
}

/// The normal form, with a wildcard for each variable and for all that follows an escape.
pub fn pattern(text: &str) -> String {
    if !text.bytes().any(|byte| matches!(byte, b'{' | b'\\')) {
        return normal(text);
    }
    let (mut rest, escaped) = text.split_once('\\').map_or((text, false), |(head, _)| (head, true));
    let mut name = String::new();
    while let Some(start) = variable_starts(rest).next() {
        name.extend([&normal(&rest[..start]), ANY_NAME]);
        rest = after_variable(&rest[start..]);
    }
    name.push_str(&normal(rest));
    name.extend(escaped.then_some(WILDCARD));
    name
}

/// The offsets of `${`, `@{`, `&{` and `%{`, nested and escaped ones included.
fn variable_starts(text: &str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices('{').filter_map(|(at, _)| at.checked_sub(1));
    starts.filter(|&at| matches!(text.as_bytes()[at], b'$' | b'@' | b'&' | b'%'))
}

/// What follows the variable that `text` starts with, and its indices.
fn after_variable(text: &str) -> &str {
    let mut rest = enclosed(&text[1..], b'{', b'}').1;
    while rest.starts_with('[') {
        rest = enclosed(rest, b'[', b']').1;
    }
    rest
}

/// Splits `text`, which starts with `open`, into what the brackets hold and what follows them.
fn enclosed(text: &str, open: u8, close: u8) -> (&str, &str) {
    let mut depth = 0;
    for (offset, byte) in text.bytes().enumerate() {
        depth += i64::from(byte == open) - i64::from(byte == close);
        if depth == 0 {
            return (&text[1..offset], &text[offset + 1..]);
        }
    }
    (&text[1..], "")
}

/// The variable that `${NAME}`, `\${NAME}`, `$NAME` or `${NAME: type} =` gives a value.
pub fn assigned(cell: &str) -> String {
    match cell.trim_start_matches('\\').strip_prefix(['$', '@', '&']) {
        Some(rest) if rest.starts_with('{') => {
            let name = enclosed(rest, b'{', b'}').0;
            pattern(name.split_once(':').map_or(name, |(name, _)| name))
        }
        Some(rest) => pattern(rest),
        None => ANY_NAME.into(),
    }
}

/// Whether some name fits both.
fn overlap(left: &str, right: &str) -> bool {
    match (ends(left), ends(right)) {
        (None, None) => left == right,
        (Some(ends), None) => fits(ends, right),
        (None, Some(ends)) => fits(ends, left),
        (Some((start, _, end)), Some((other_start, _, other_end))) => {
            (start.starts_with(other_start) || other_start.starts_with(start))
                && (end.ends_with(other_end) || other_end.ends_with(end))
        }
    }
}

/// What is before the first wildcard, between the first and the last, and after the last.
type Ends<'n> = (&'n str, &'n str, &'n str);

fn ends(name: &str) -> Option<Ends<'_>> {
    let (start, rest) = name.split_once(WILDCARD)?;
    let (middle, end) = rest.rsplit_once(WILDCARD).unwrap_or(("", rest));
    Some((start, middle, end))
}

fn fits((start, middle, end): Ends, name: &str) -> bool {
    let inside = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inside.is_some_and(|inside| {
        middle
            .split(WILDCARD)
            .try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
            .is_some()
    })
}

/// Numbers by name. Names are found by their start, since thousands may be in use and defined.
#[derive(Default)]
pub struct Names {
    plain: HashMap<String, Vec<usize>>,
    sorted_plain: OnceLock<Vec<String>>,
    /// By what comes before the first wildcard.
    with_wildcards: BTreeMap<String, HashMap<String, Vec<usize>>>,
    start_lengths: BTreeSet<usize>,
}

impl Names {
    pub fn insert(&mut self, name: &str, number: usize) {
        let map = if let Some((start, _)) = name.split_once(WILDCARD) {
            self.start_lengths.insert(start.len());
            self.with_wildcards.entry(start.into()).or_default()
        } else {
            self.sorted_plain.take();
            &mut self.plain
        };
        map.entry(name.to_owned()).or_default().push(number);
    }

    /// Adds all that `name` could mean.
    pub fn find(&self, name: &str, found: &mut Vec<usize>) {
        let ends = ends(name);
        let start = ends.map_or(name, |(start, ..)| start);
        match ends {
            None => found.extend(self.plain.get(name).into_iter().flatten()),
            Some(ends) => {
                let fitting = self.plain_starting_with(start).filter(|known| fits(ends, known));
                found.extend(fitting.flat_map(|known| &self.plain[known]));
            }
        }
        let shorter = (self.start_lengths.range(..=start.len()))
            .filter_map(|length| self.with_wildcards.get(start.get(..*length)?));
        let longer = ends.into_iter().flat_map(|_| {
            let after = self.with_wildcards.range::<str, _>((Excluded(start), Unbounded));
            after.map_while(|(own, names)| own.starts_with(start).then_some(names))
        });
        let fitting = shorter.chain(longer).flatten().filter(|(known, _)| overlap(name, known));
        found.extend(fitting.flat_map(|(_, numbers)| numbers));
    }

    fn plain_starting_with(&self, start: &str) -> impl Iterator<Item = &String> {
        let sorted = self.sorted_plain.get_or_init(|| {
            let mut names = Vec::from_iter(self.plain.keys().cloned());
            names.sort_unstable();
            names
        });
        let from = sorted.partition_point(|known| known.as_str() < start);
        sorted[from..].iter().take_while(move |known| known.starts_with(start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_finds_what_a_comparison_with_each_name_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut name = || -> String {
            (0..random.usize(..5)).map(|_| ['a', 'b', 'é', WILDCARD][random.usize(..4)]).collect()
        };
        let (mut index, mut known) = (Names::default(), Vec::new());
        for number in 0..500 {
            known.push(name());
            index.insert(&known[number], number);
            let (wanted, mut found) = (name(), Vec::new());
            index.find(&wanted, &mut found);
            found.sort_unstable();
            assert_eq!(
                found,
                Vec::from_iter((0..=number).filter(|at| overlap(&wanted, &known[*at])))
            );
        }
    }
}
