//! Mutants of C: operators, constants, strings and deleted statements.

use std::sync::LazyLock;

use regex::Regex;

use super::{Edit, Kind, neighbours};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let skipped = r"(?<skipped>(?s:/\*.*?\*/)|//.*|#(?:include|pragma).*)";
    let quoted = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'"#;
    Regex::new(&format!(r"{skipped}|{quoted}|\w+|->|\+\+|--|&&|\|\||<<|>>|[-+^<>=!]=|\S"))
        .expect("a valid pattern")
});

const REPLACEMENTS: &[(&str, &str)] = &[
    ("==", "!="),
    ("!=", "=="),
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("&&", "||"),
    ("||", "&&"),
    ("!", ""),
    ("+", "-"),
    ("-", "+"),
    ("*", "/"),
    ("/", "*"),
    ("%", "/"),
    ("++", "--"),
    ("--", "++"),
    ("+=", "-="),
    ("-=", "+="),
    ("<<", ">>"),
    (">>", "<<"),
    ("&", "|"),
    ("|", "&"),
    ("^", "|"),
    ("^=", "|="),
    ("true", "false"),
    ("false", "true"),
];

/// Edits in the initialisers of file-level variables are of the kind `data`, the others of `code`.
pub fn edits(text: &str, code: Kind, data: Kind) -> Vec<Edit> {
    let tokens = TOKEN.captures_iter(text).filter(|found| found.name("skipped").is_none());
    let mut position = Position::default();
    let mut edits = Vec::new();
    for token in tokens.filter_map(|found| found.get(0)) {
        let kind = if position.in_initialiser { data } else { code };
        edits.extend(variants(token.as_str()).into_iter().map(|new| kind.edit(token.range(), new)));
        if let Some(start) = position.pass(token.as_str(), token.start()) {
            edits.push(code.edit(start..token.end(), ";"));
        }
    }
    edits
}

pub fn variants(token: &str) -> Vec<String> {
    let digits = token.trim_end_matches(['U', 'L']);
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    if let Ok(number) = number {
        neighbours(number).map(|other| format!("{other}{}", &token[digits.len()..])).collect()
    } else if let Some(rest) = token.strip_prefix('"') {
        vec![format!("\"X{rest}")]
    } else if token.starts_with('\'') {
        vec!["'X'".into()]
    } else {
        REPLACEMENTS.iter().filter(|(old, _)| *old == token).map(|(_, new)| (*new).into()).collect()
    }
}

#[derive(Default)]
struct Position<'a> {
    previous: &'a str,
    braces: usize,
    parentheses: usize,
    in_function: bool,
    in_initialiser: bool,
    /// Between `if`, `for`, `while` or `switch` and the end of its parentheses.
    in_condition: bool,
    statement_start: Option<usize>,
}

impl<'a> Position<'a> {
    /// Moves past a token. If it ends a simple statement, returns where that began.
    fn pass(&mut self, token: &'a str, offset: usize) -> Option<usize> {
        let previous = std::mem::replace(&mut self.previous, token);
        match token {
            "(" => self.parentheses += 1,
            ")" => {
                self.parentheses = self.parentheses.saturating_sub(1);
                self.in_condition &= self.parentheses > 0;
            }
            "{" => {
                self.in_function |= self.braces == 0 && previous == ")";
                self.braces += 1;
            }
            "}" => {
                self.braces = self.braces.saturating_sub(1);
                self.in_function &= self.braces > 0;
            }
            "=" if self.braces == 0 => self.in_initialiser = true,
            ";" if self.parentheses == 0 => {
                self.in_initialiser = false;
                return self.statement_start.take();
            }
            "if" | "for" | "while" | "switch" => self.in_condition = true,
            "else" | "do" => {}
            _ if self.in_function && !self.in_condition => {
                self.statement_start.get_or_insert(offset);
            }
            _ => {}
        }
        None
    }
}
