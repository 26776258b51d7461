//! Finds the imports and string literals of Python source, without parsing its grammar.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::joins;
use super::loaders::{Forwarder, Importer, Loaders};
use super::pattern::has_extension;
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
    /// A statement of its own before each that is not indented.
    Margin,
}

use Token::{EndOfStatement, Margin, Name, Symbol, Text};

/// Finds the references of Python source, and the wrappers that it defines.
pub struct Scanner<'r, 't> {
    loaders: &'r Loaders,
    references: &'r mut Vec<Reference<'t>>,
    pub signs: ListenerSigns,
    pub wrappers: BTreeSet<(Vec<u8>, Importer)>,
}

impl<'r, 't> Scanner<'r, 't> {
    pub fn new(loaders: &'r Loaders, references: &'r mut Vec<Reference<'t>>) -> Self {
        Self { loaders, references, signs: ListenerSigns::default(), wrappers: BTreeSet::new() }
    }

    pub fn scan(&mut self, tokens: &[Token<'t>]) {
        let mut previous = &tokens[..0];
        for block in tokens.split(|token| *token == Margin) {
            let block = block.strip_prefix(&[EndOfStatement]).unwrap_or(block);
            let forwarder = Forwarder::of(previous, block);
            for statement in block.split(|token| *token == EndOfStatement) {
                // Anything else is a docstring.
                if !statement.iter().all(|token| matches!(token, Text { .. })) {
                    self.statement(statement, forwarder.as_ref());
                }
            }
            previous = block;
        }
    }

    fn statement(&mut self, statement: &[Token<'t>], forwarder: Option<&Forwarder>) {
        let value = match statement {
            [
                Name("sys"),
                Symbol(b'.'),
                Name("path"),
                Symbol(b'.'),
                Name("append" | "insert"),
                ..,
            ] => Reference::SearchFolder,
            _ => Reference::Text,
        };
        self.references.extend(joins::paths(statement).into_iter().map(|path| value(path.into())));
        let (mut imported_at, mut is_import) = (None, false);
        for index in 0..statement.len() {
            let (before, rest) = statement.split_at(index);
            match rest {
                [Name("import"), names @ ..] => {
                    is_import = true;
                    scan_import(before, names, self.references);
                }
                [Name("ROBOT_LIBRARY_LISTENER"), ..] | [Name("listener"), Symbol(b'='), ..] => {
                    self.signs.listens = true;
                }
                [Symbol(b'.'), Name("tests"), change @ ..] => {
                    self.signs.adds_tests |=
                        before.last() != Some(&Name("self")) && grows_list(change);
                }
                [Name(name) | Text { body: name, .. }, ..] => {
                    for importer in self.loaders.of_python(name) {
                        if self.import(importer, before, rest, forwarder, is_import) {
                            imported_at = Some(index + 2);
                        }
                    }
                }
                _ => {}
            }
            if let [Text { body, is_format }, after @ ..] = rest
                && imported_at != Some(index)
            {
                let mut text = template(body);
                if before.last() == Some(&Symbol(b'+')) {
                    text = format!("{WILDCARD}{text}").into();
                }
                if after.first() == Some(&Symbol(b'+')) {
                    text.to_mut().push(WILDCARD);
                }
                self.references.push(value(text));
                if *is_format {
                    // The fields of an f-string hold literals of their own.
                    let literals = body.split(['\'', '"']).skip(1).step_by(2);
                    self.references.extend(literals.map(|literal| value(template(literal))));
                }
            }
        }
    }

    /// `rest` starts with the importer's name. Tells whether the next literal only names the import.
    fn import(
        &mut self,
        importer: Importer,
        before: &[Token],
        rest: &[Token<'t>],
        forwarder: Option<&Forwarder>,
        is_import: bool,
    ) -> bool {
        let name = match (rest, forwarder) {
            _ if before.last() == Some(&Name("def")) => return false,
            ([Name(_), Symbol(b'('), Name(argument), Symbol(end @ (b',' | b')')), ..], Some(own))
                // A second argument may be the package that the first is relative to.
                if *argument == own.parameter && (*end == b')' || importer != Importer::Python) =>
            {
                self.wrappers.insert((own.name.clone(), importer));
                return false;
            }
            ([Name(_), Symbol(b'('), arguments @ ..], _)
            | ([Text { .. }, Symbol(b','), arguments @ ..], _) => first_argument(arguments),
            ([Name(_), after @ ..], _)
                if is_import && after.first() != Some(&Name("as")) =>
            {
                return false;
            }
            // Under another name, it may be called with anything.
            _ => WILDCARD.to_string().into(),
        };
        // The name may be that of some other function, which reads the file.
        let is_resource = importer == Importer::Robot(ImportKind::Resource)
            && has_extension(&name, &["robot", "resource"]);
        self.references.push(importer.reference(name));
        is_resource && matches!(rest, [Name(_), _, Text { is_format: false, .. }, Symbol(b')'), ..])
    }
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
    let is_dotted = |token: &&Token| {
        !matches!(token, Name("from" | "import")) && matches!(token, Name(_) | Symbol(b'.'))
    };
    let mut package =
        dotted(&before[before.len() - before.iter().rev().take_while(is_dotted).count()..]);
    if !package.is_empty() && !package.ends_with('.') {
        package.push('.');
    }
    let names = names.split(|token| *token == Name("import")).next().unwrap_or_default();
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
        [Name(_), Symbol(b'='), Text { body, .. }, Symbol(b')'), ..]
        | [Text { body, .. }, Symbol(b'.'), Name("format"), ..]
        | [Text { body, .. }, Symbol(b',' | b')' | b'%'), ..] => template(body),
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
    // What follows the latest field, so that many open braces cost one search.
    let mut after_field = literal;
    while let Some(offset) = rest.find(['{', '%', '\\']) {
        let (before, marker, after) =
            (&rest[..offset], &rest[offset..=offset], &rest[offset + 1..]);
        text.push_str(before.strip_suffix('$').unwrap_or(before));
        let (replacement, length) = match marker {
            "{" => {
                if after_field.len() > after.len() {
                    after_field = &after[after.find(['}', ',', '\n']).unwrap_or(after.len())..];
                }
                match &after[..after.len() - after_field.len()] {
                    _ if !after_field.starts_with('}') => ('{', 0),
                    "CURDIR" => (CURDIR, 7),
                    "EXECDIR" => (EXECDIR, 8),
                    "/" => ('/', 2),
                    field => (WILDCARD, field.len() + 1),
                }
            }
            "%" if after.starts_with('(') => (WILDCARD, keyed_field_length(after).unwrap_or(0)),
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

/// Of a start such as `(name)s` or `(count)03d`.
fn keyed_field_length(text: &str) -> Option<usize> {
    let format = text[text.find([')', '%'])?..].strip_prefix(')')?;
    let kind = format.trim_start_matches(|c: char| c.is_ascii_digit() || ".#+-".contains(c));
    kind.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| text.len() - kind.len() + 1)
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
            b'\n' | b'\r' | b';' if brackets == 0 => {
                tokens.push(EndOfStatement);
                let starts_code = |next: &u8| !next.is_ascii_whitespace() && *next != b'#';
                if byte != b';' && bytes.get(offset).is_some_and(starts_code) {
                    tokens.extend([Margin, EndOfStatement]);
                }
            }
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
