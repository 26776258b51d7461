//! Mutants of Python: operators, constants, strings and deleted statements.

use std::sync::LazyLock;

use regex::Regex;

use super::lines::{lines, pattern};
use super::{Edit, Kind, c};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?<prose>(?s:""".*?""")|#.*)|"(?:\\.|[^"\\])*"|\w+|->|<<|>>|[-+^<>=!]=|\S"#)
});
/// A whole statement on one line of a function.
static STATEMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^ +(?<statement>[a-z_][^\n#]*[\w)\]"])\n"#));

const WORDS: &[(&str, &str)] =
    &[("True", "False"), ("False", "True"), ("and", "or"), ("or", "and"), ("not", "")];

pub fn edits(text: &str, kind: Kind) -> Vec<Edit> {
    let mut edits = Vec::new();
    let tokens = TOKEN.captures_iter(text).filter(|found| found.name("prose").is_none());
    for token in tokens.filter_map(|found| found.get(0)) {
        let words = WORDS.iter().filter(|(old, _)| *old == token.as_str());
        let mut variants: Vec<String> = words.map(|(_, new)| (*new).into()).collect();
        // `|` joins types, which are never evaluated.
        if token.as_str() != "|" {
            variants.extend(c::variants(token.as_str()));
        }
        edits.extend(variants.into_iter().map(|new| kind.edit(token.range(), new)));
    }
    for line in lines(text).filter(|line| !text[..line.start].ends_with("(\n")) {
        let Some(found) = STATEMENT.captures(&text[line.clone()]) else { continue };
        edits.push(kind.edit(line.end - 1 - found["statement"].len()..line.end - 1, "pass"));
    }
    edits
}

/// Each environment variable that is read with a default, and that default.
pub fn variables(text: &str) -> Vec<(String, String)> {
    let read = pattern(r#"os\.environ\.get\("(\w+)", "([^"]*)"\)"#);
    read.captures_iter(text).map(|found| (found[1].into(), found[2].into())).collect()
}
