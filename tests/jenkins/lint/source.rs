//! Just enough of Groovy's syntax for the rules.

use std::ops::Range;

use regex::{Captures, Regex};

/// Groovy with its comments removed, each constant string as `'S'` and each interpolated one as
/// `"G"`. Line numbers are kept.
pub struct Source(pub String);

impl Source {
    pub fn new(text: &str) -> Self {
        let tokens = Regex::new(
            r#"(?s)//[^\n]*|/\*.*?\*/|'''.*?'''|""".*?"""|'(?:\\.|[^'\\])*'|"(?:\\.|\$\{[^}]*\}|[^"\\])*""#,
        );
        let blank = |token: &Captures| {
            let token = &token[0];
            let is_interpolated = token.replace("\\\\", "").replace("\\$", "").contains('$');
            let stand_in = match token.as_bytes()[0] {
                b'/' => "",
                b'"' if is_interpolated => "\"G\"",
                _ => "'S'",
            };
            stand_in.to_owned() + &"\n".repeat(token.matches('\n').count())
        };
        Self(tokens.unwrap().replace_all(text, blank).into())
    }

    pub fn find(&self, pattern: &str) -> Vec<Range<usize>> {
        Regex::new(pattern).unwrap().find_iter(&self.0).map(|found| found.range()).collect()
    }

    pub fn line_of(&self, offset: usize) -> usize {
        1 + self.0[..offset].matches('\n').count()
    }

    /// The inside of each block whose `{` ends a match.
    pub fn blocks(&self, head: &str) -> Vec<Range<usize>> {
        let inside = |head: Range<usize>| head.end..self.end_of(head.end, |_, _| false);
        self.find(head).into_iter().map(inside).collect()
    }

    /// Where each call of `name` starts, and its arguments, with or without parentheses.
    pub fn calls(&self, name: &str) -> Vec<(usize, Vec<&str>)> {
        let arguments = |call: Range<usize>| {
            let has_parentheses = self.0[call.clone()].ends_with('(');
            let mut start = if has_parentheses { call.end } else { call.end - 1 };
            let mut arguments = Vec::new();
            loop {
                let end = self.end_of(start, |character, so_far| {
                    character == ','
                        || !has_parentheses
                            && "\n;".contains(character)
                            && !so_far.trim().is_empty()
                });
                arguments.push(self.0[start..end].trim());
                if !self.0[end..].starts_with(',') {
                    return (call.start, arguments);
                }
                start = end + 1;
            }
        };
        self.find(&format!(r#"\b(?:{name})(?: *\(| +[\w'"])"#)).into_iter().map(arguments).collect()
    }

    /// The first unmatched closing bracket, or character outside brackets that `stops`.
    fn end_of(&self, start: usize, stops: impl Fn(char, &str) -> bool) -> usize {
        let mut depth = 0;
        for (offset, character) in self.0[start..].char_indices() {
            depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
            if depth < 0 || depth == 0 && stops(character, &self.0[start..start + offset]) {
                return start + offset;
            }
        }
        self.0.len()
    }
}
