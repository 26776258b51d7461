//! Finds the Robot keywords and variables that Python source uses through `BuiltIn`.

use super::names::{self, ANY_NAME, variable_starts};
use super::python::Token::{self, EndOfStatement, Name, Symbol, Text};
use super::python::template;
use super::uses::{Uses, runs_keywords};

/// Robot's own machinery, through which code can reach everything.
const INTERNALS: [&str; 3] = ["EXECUTION_CONTEXTS", "_namespace", "_get_context"];
const PROSE: [&str; 4] = ["doc", "tags", "metadata", "has_tag"];
/// Of a call's tokens; the first arguments are the ones that matter.
const MAX_TOKENS: usize = 512;

pub fn add(tokens: &[Token], is_listener: bool, uses: &mut Uses) {
    for statement in tokens.split(|token| *token == EndOfStatement) {
        if statement.iter().all(|token| matches!(token, Text { .. })) {
            continue; // A docstring.
        }
        for (index, token) in statement.iter().enumerate() {
            let (Name(word) | Text { body: word, .. }) = *token else { continue };
            uses.inspects_prose |= is_listener && PROSE.contains(&word);
            if matches!(token, Text { .. }) {
                literal(word, uses);
            } else if INTERNALS.contains(&word) {
                uses.anything();
            } else if statement[..index].last() != Some(&Name("def")) {
                method(word, &statement[index + 1..], uses);
            }
        }
    }
}

fn literal(text: &str, uses: &mut Uses) {
    uses.argument(text);
    for start in variable_starts(text).filter(|&start| !text[start..].starts_with('%')) {
        let inside = &text[start + 2..];
        // A format string doubles its braces.
        let inside = inside.strip_prefix('{').unwrap_or(inside);
        let rest = inside.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_' || c == ' ');
        let name = names::normal(&inside[..inside.len() - rest.len()]);
        let goes_on = rest.is_empty() || rest.starts_with(['{', '%', '$']) || name.is_empty();
        uses.reads.push(if goes_on { name + ANY_NAME } else { name });
    }
    // As in expressions.
    text.split(['{', '}']).for_each(|part| uses.variables(part));
}

fn method(name: &str, after: &[Token], uses: &mut Uses) {
    if !["keyword", "variable", "import_", "search_order"].iter().any(|part| name.contains(part)) {
        return;
    }
    let keyword = names::normal(name);
    let arguments = arguments(after);
    let cells: Vec<&str> =
        std::iter::once(name).chain(arguments.iter().map(String::as_str)).collect();
    if runs_keywords(&keyword) {
        uses.invocation(&cells);
        let gets = |cell: &&str| names::normal(cell).ends_with("getvariablevalue");
        uses.reads.extend(cells.iter().any(gets).then(|| ANY_NAME.into()));
    } else if matches!(
        &*keyword,
        "getvariablevalue" | "variableshouldexist" | "variableshouldnotexist"
    ) {
        if !matches!(after, [Symbol(b'('), Text { .. }, Symbol(b',' | b')'), ..])
            || cells.get(1).is_some_and(|name| !name.starts_with("${") && name.contains('\0'))
        {
            uses.reads.push(ANY_NAME.into());
        }
    } else {
        uses.effects(&keyword, &cells[1..]);
    }
}

/// The arguments of a call as Robot cells. What is computed is a wildcard.
fn arguments(after: &[Token]) -> Vec<String> {
    let [Symbol(b'('), tokens @ ..] = after else { return Vec::new() };
    let (mut cells, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, token) in tokens.iter().enumerate().take(MAX_TOKENS) {
        match token {
            Symbol(b'(' | b'[' | b'{') => depth += 1,
            Symbol(b')' | b']' | b'}') if depth > 0 => depth -= 1,
            Symbol(end @ (b',' | b')')) if depth == 0 => {
                cells.extend(match &tokens[start..index] {
                    [] => None,
                    [Text { body, is_format: false }] => Some((*body).to_owned()),
                    [Text { body, .. }] => Some(template(body).into_owned()),
                    [Symbol(b'*'), ..] => Some("@{list}".into()),
                    _ => Some(ANY_NAME.into()),
                });
                if *end == b')' {
                    return cells;
                }
                start = index + 1;
            }
            _ => {}
        }
    }
    cells.push("@{list}".into());
    cells
}
