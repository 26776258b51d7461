//! Finds the imports and string literals of Python source, without parsing its grammar.

use std::borrow::Cow;

use super::joins;
use super::reference::{CURDIR, EXECDIR, ImportKind, Reference, WILDCARD};

/// Signs of a library that adds tests to a running suite. They may be in different files.
#[derive(Default, Clone, Copy)]
pub struct ListenerSigns {
    pub listens: bool,
    pub adds_tests: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'t> {
    Name(&'t str),
    /// Without its quotes.
    Text {
        body: &'t str,
        is_format: bool,
    },
    Symbol(u8),
    EndOfStatement,
}

use Token::{EndOfStatement, Name, Symbol, Text};

pub fn scan<'t>(source: &'t str, references: &mut Vec<Reference<'t>>) -> ListenerSigns {
    scan_tokens(&tokens(source), references)
}

pub fn scan_tokens<'t>(tokens: &[Token<'t>], references: &mut Vec<Reference<'t>>) -> ListenerSigns {
    let mut signs = ListenerSigns::default();
    for statement in tokens.split(|token| *token == EndOfStatement) {
        if statement.iter().all(|token| matches!(token, Text { .. })) {
            continue; // A docstring.
        }
        references
            .extend(joins::paths(statement).into_iter().map(|path| Reference::Text(path.into())));
        for index in 0..statement.len() {
            let (before, rest) = statement.split_at(index);
            match rest {
                [Name("import"), names @ ..] => scan_import(before, names, references),
                [Name("import_module" | "__import__"), Symbol(b'('), arguments @ ..] => {
                    references.push(Reference::Module(first_argument(arguments)));
                }
                [Name(name), Symbol(b'('), arguments @ ..]
                | [Text { body: name, .. }, Symbol(b','), arguments @ ..] => {
                    if let Some(kind) = ImportKind::of_keyword(name)
                        && before.last() != Some(&Name("def"))
                    {
                        let name = first_argument(arguments);
                        references.push(Reference::Import { kind, name, at_run_time: true });
                    }
                }
                [Name("ROBOT_LIBRARY_LISTENER"), ..] | [Name("listener"), Symbol(b'='), ..] => {
                    signs.listens = true;
                }
                [Symbol(b'.'), Name("tests"), change @ ..] => {
                    signs.adds_tests |= before.last() != Some(&Name("self")) && grows_list(change);
                }
                _ => {}
            }
            if let [Text { body, is_format }, after @ ..] = rest {
                let mut text = template(body);
                if before.last() == Some(&Symbol(b'+')) {
                    text = format!("{WILDCARD}{text}").into();
                }
                if after.first() == Some(&Symbol(b'+')) {
                    text.to_mut().push(WILDCARD);
                }
                references.push(Reference::Text(text));
                if *is_format {
                    // The fields of an f-string hold literals of their own.
                    let literals = body.split(['\'', '"']).skip(1).step_by(2);
                    references.extend(literals.map(|literal| Reference::Text(template(literal))));
                }
            }
        }
    }
    signs
}

/// For an expression in a Robot file, whose single literals are found as words.
pub fn joined_paths(expression: &str) -> Vec<String> {
    joins::paths(&tokens(expression))
}

fn grows_list(tokens: &[Token]) -> bool {
    match tokens {
        [Symbol(b'='), Symbol(b'='), ..] => false,
        [Symbol(b'.'), Name("create" | "append" | "extend" | "insert"), ..]
        | [Symbol(b'='), ..]
        | [Symbol(b'+'), Symbol(b'='), ..] => true,
        _ => false,
    }
}

/// `before` and `names` are the tokens on either side of `import`.
fn scan_import(before: &[Token], names: &[Token], references: &mut Vec<Reference>) {
    let is_dotted =
        |token: &&Token| **token != Name("from") && matches!(token, Name(_) | Symbol(b'.'));
    let mut package =
        dotted(&before[before.len() - before.iter().rev().take_while(is_dotted).count()..]);
    if !package.is_empty() && !package.ends_with('.') {
        package.push('.');
    }
    for item in names.split(|token| *token == Symbol(b',')) {
        let name = dotted(item.split(|token| *token == Name("as")).next().unwrap_or_default());
        if !name.is_empty() {
            references.push(Reference::Module(format!("{package}{name}").into()));
        }
    }
}

fn dotted(tokens: &[Token]) -> String {
    let parts = tokens.iter().map(|token| match token {
        Name(name) => name,
        Symbol(b'.') => ".",
        Symbol(b'*') => "*",
        _ => "",
    });
    parts.collect()
}

/// A template for the first argument of a call; whatever is computed is a wildcard.
fn first_argument<'t>(arguments: &[Token<'t>]) -> Cow<'t, str> {
    match arguments {
        [Name(_), Symbol(b'='), Text { body, .. }, Symbol(b',' | b')'), ..]
        | [Text { body, .. }, Symbol(b',' | b')' | b'%' | b'.'), ..] => template(body),
        [Text { body, .. }, Symbol(b'+'), ..] => format!("{}{WILDCARD}", template(body)).into(),
        _ => WILDCARD.to_string().into(),
    }
}

/// Turns format fields, `%s` and Robot variables into wildcards.
pub fn template(literal: &str) -> Cow<'_, str> {
    if !literal.bytes().any(|byte| matches!(byte, b'{' | b'%' | b'\\')) {
        return literal.into();
    }
    let mut text = String::with_capacity(literal.len());
    let mut rest = literal;
    while let Some(offset) = rest.find(['{', '%', '\\']) {
        let (before, marker, after) =
            (&rest[..offset], &rest[offset..=offset], &rest[offset + 1..]);
        text.push_str(before.strip_suffix('$').unwrap_or(before));
        let (replacement, length) = match marker {
            "{" => match after.split_once('}').map(|(field, _)| field) {
                Some("CURDIR") => (CURDIR, 7),
                Some("EXECDIR") => (EXECDIR, 8),
                Some("/") => ('/', 2),
                Some(field) if !field.contains([',', '\n']) => (WILDCARD, field.len() + 1),
                _ => ('{', 0),
            },
            "%" if after.starts_with('(') => {
                (WILDCARD, after.find(")s").or(after.find(")d")).map_or(0, |end| end + 2))
            }
            "%" => {
                let conversion = after.trim_start_matches(|c: char| c.is_ascii_digit());
                match conversion.starts_with(['s', 'd', 'i', 'x', 'X', 'r']) {
                    true => (WILDCARD, after.len() - conversion.len() + 1),
                    false => ('%', 0),
                }
            }
            _ if after.starts_with('\\') => ('/', 1),
            _ if after.starts_with(['n', 't', '\n', '"', '\'']) => (' ', 1),
            _ => ('/', 0),
        };
        text.push(replacement);
        rest = &after[length..];
    }
    text.push_str(rest);
    text.into()
}

pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let bytes = source.as_bytes();
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut tokens = Vec::with_capacity(bytes.len() / 8);
    let mut brackets = 0usize;
    let mut offset = 0;
    while let Some(&byte) = bytes.get(offset) {
        let start = offset;
        offset += 1;
        match byte {
            b'#' => {
                offset += memchr::memchr2(b'\n', b'\r', &bytes[offset..]).unwrap_or(bytes.len());
            }
            b'\\' if bytes[offset..].starts_with(b"\r\n") => offset += 2,
            b'\\' if bytes[offset..].starts_with(b"\n") => offset += 1,
            b'\n' | b'\r' | b';' if brackets == 0 => tokens.push(EndOfStatement),
            b'"' | b'\'' => {
                let has_prefix = start > 0 && is_name(&bytes[start - 1]);
                let prefix = tokens.pop_if(|token| has_prefix && is_string_prefix(token));
                let is_format = matches!(prefix, Some(Name(name)) if name.contains(['f', 'F']));
                let body;
                (body, offset) = string_at(source, start);
                tokens.push(Text { body, is_format });
            }
            _ if byte.is_ascii_whitespace() => {}
            _ if is_name(&byte) => {
                offset += bytes[offset..].iter().take_while(|byte| is_name(byte)).count();
                let name = &source[start..offset];
                // `import` is never inside brackets, so a miscount cannot hide later imports.
                if name == "import" {
                    brackets = 0;
                }
                tokens.push(Name(name));
            }
            _ => {
                match byte {
                    b'(' | b'[' | b'{' => brackets += 1,
                    b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
                    _ => {}
                }
                tokens.push(Symbol(byte));
            }
        }
    }
    tokens
}

fn is_string_prefix(token: &Token) -> bool {
    matches!(token, Name(name) if name.len() <= 2 && name.chars().all(|c| "rbfutRBFUT".contains(c)))
}

/// The body of the literal whose quote is at `start`, and the offset after the literal.
fn string_at(source: &str, start: usize) -> (&str, usize) {
    let bytes = source.as_bytes();
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let body = start + quote.len();
    let mut offset = body;
    while let Some(next) =
        bytes.get(offset..).and_then(|rest| memchr::memchr3(quote[0], b'\\', b'\n', rest))
    {
        offset += next;
        match &bytes[offset..] {
            [b'\\', b'\r', b'\n', ..] => offset += 3,
            [b'\\', ..] => offset += 2,
            [b'\n', ..] if quote.len() == 1 => return (&source[body..offset], offset),
            rest if rest.starts_with(quote) => {
                return (&source[body..offset], offset + quote.len());
            }
            _ => offset += 1,
        }
    }
    (&source[body..], source.len())
}
