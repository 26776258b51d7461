//! Puts together the paths that code builds from pieces. What is not literal is a wildcard.

use super::pattern::extension;
use super::python::Token::{self, Name, Symbol, Text};
use super::python::template;
use super::reference::WILDCARD;

const JOINING_CALLS: [&str; 7] =
    ["join", "joinpath", "join_path", "Path", "PurePath", "PosixPath", "PurePosixPath"];
const MAX_DEPTH: usize = 32;

/// A joined path, unless it says no more than its pieces do one by one.
pub fn telling(path: String) -> Option<String> {
    let (folder, name) = path.rsplit_once('/')?;
    let is_known = |c: char| !matches!(c, WILDCARD | '/' | '.');
    // A file name in an unknown folder is a hint already, and deserves no more.
    let adds = folder.contains(is_known) || name.contains(is_known) && extension(name).is_none();
    adds.then_some(path)
}

/// Finds `a / "b"`, `a + "/b"` and `join(a, "b")` in one Python statement.
pub fn paths(statement: &[Token]) -> Vec<String> {
    let mut reader = Reader { rest: statement, paths: Vec::new() };
    if statement.iter().any(|token| matches!(token, Text { .. })) {
        while !reader.rest.is_empty() {
            reader.items(0).into_iter().for_each(|value| reader.report(value));
        }
    }
    reader.paths
}

struct Reader<'s> {
    rest: &'s [Token<'s>],
    paths: Vec<String>,
}

/// An expression as a template.
struct Value {
    text: String,
    is_joined: bool,
}

impl Value {
    fn unknown() -> Self {
        Self { text: WILDCARD.to_string(), is_joined: false }
    }

    fn append(&mut self, separator: &str, other: &Self) {
        self.text.extend([separator, &other.text]);
        self.is_joined = true;
    }
}

impl Reader<'_> {
    fn report(&mut self, value: Value) {
        self.paths.extend(value.is_joined.then_some(value.text).and_then(telling));
    }

    /// The expressions up to and including the closing bracket.
    fn items(&mut self, depth: usize) -> Vec<Value> {
        let mut items = Vec::new();
        while let Some((token, rest)) = self.rest.split_first() {
            match token {
                Symbol(b')' | b']' | b'}') => {
                    self.rest = rest;
                    break;
                }
                Name(_) | Text { .. } | Symbol(b'(' | b'[' | b'{') if depth < MAX_DEPTH => {
                    items.push(self.expression(depth + 1));
                }
                _ => self.rest = rest,
            }
        }
        items
    }

    fn expression(&mut self, depth: usize) -> Value {
        let mut value = self.operand(depth);
        while let [Symbol(operator @ (b'/' | b'+')), rest @ ..] = self.rest {
            self.rest = rest.strip_prefix(&[Symbol(b'=')]).unwrap_or(rest);
            value.append(if *operator == b'/' { "/" } else { "" }, &self.operand(depth));
        }
        value
    }

    /// A name, literal or bracket, with the attributes, calls and indices that follow it.
    fn operand(&mut self, depth: usize) -> Value {
        let mut value = Value::unknown();
        let mut name = "";
        match self.rest {
            [Text { body, .. }, rest @ ..] => {
                (value.text, self.rest) = (template(body).into_owned(), rest);
                while let [Text { body, .. }, rest @ ..] = self.rest {
                    value.append("", &Value { text: template(body).into(), is_joined: false });
                    self.rest = rest;
                }
                // The template already has wildcards for the values.
                if let [Symbol(b'%'), rest @ ..] = self.rest
                    && depth < MAX_DEPTH
                {
                    self.rest = rest;
                    let values = self.operand(depth + 1);
                    self.report(values);
                }
            }
            [Name("os"), Symbol(b'.'), Name("sep"), rest @ ..] => {
                (value.text, self.rest) = ("/".into(), rest);
            }
            [Name(first), rest @ ..] => (name, self.rest) = (first, rest),
            [Symbol(b'(' | b'[' | b'{'), rest @ ..] => {
                let is_group = self.rest[0] == Symbol(b'(');
                self.rest = rest;
                let mut items = self.items(depth);
                if is_group && items.len() == 1 {
                    value = items.remove(0);
                }
                items.into_iter().for_each(|item| self.report(item));
            }
            _ => {}
        }
        loop {
            match self.rest {
                [Symbol(b'.'), Name(attribute), rest @ ..] => (name, self.rest) = (attribute, rest),
                [Symbol(b'(' | b'['), rest @ ..] => {
                    self.rest = rest;
                    let arguments = self.items(depth);
                    value = self.call(value, std::mem::take(&mut name), arguments);
                }
                _ if name.is_empty() => return value,
                // Such as `.parent`.
                _ => return self.call(value, "", Vec::new()),
            }
        }
    }

    fn call(&mut self, mut receiver: Value, name: &str, arguments: Vec<Value>) -> Value {
        // `", ".join(words)` is a string's method.
        let is_string_method = name == "join" && !receiver.text.starts_with(WILDCARD);
        if JOINING_CALLS.contains(&name) && !is_string_method || matches!(name, "glob" | "rglob") {
            if name == "rglob" {
                receiver.append("/", &Value::unknown());
            }
            arguments.iter().for_each(|argument| receiver.append("/", argument));
            return receiver;
        }
        if matches!(name, "format" | "resolve" | "absolute") {
            arguments.into_iter().for_each(|argument| self.report(argument));
            return receiver;
        }
        std::iter::once(receiver).chain(arguments).for_each(|value| self.report(value));
        Value::unknown()
    }
}
