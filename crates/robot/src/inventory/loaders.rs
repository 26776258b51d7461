//! What the project's Python adds to the ways of importing: functions that import their argument,
//! and folders that go on the search path.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::names;
use super::python::Token::{self, EndOfStatement, Name, Symbol};
use super::reference::{ImportKind, Reference, WILDCARD, normal_keyword};

/// What a function or keyword does with its first argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Importer {
    Robot(ImportKind),
    Python,
}

impl Importer {
    pub fn reference(self, name: Cow<'_, str>) -> Reference<'_> {
        match self {
            Self::Robot(kind) => Reference::Import { kind, name, at_run_time: true },
            Self::Python => Reference::Module(name),
        }
    }
}

#[derive(Default)]
pub struct Loaders {
    /// By normal name. What such a function imports is found where it is called.
    pub wrappers: BTreeSet<(Vec<u8>, Importer)>,
    /// How the folders' paths end.
    pub folders: BTreeSet<String>,
}

impl Loaders {
    pub fn extend(&mut self, other: &Self) {
        self.wrappers.extend(other.wrappers.iter().cloned());
        self.folders.extend(other.folders.iter().cloned());
    }

    /// For the name of a Python function, or a keyword's name in a Python string.
    pub fn of_python(&self, name: &str) -> Vec<Importer> {
        if matches!(name, "import_module" | "__import__") {
            return vec![Importer::Python];
        }
        let built_in = ImportKind::of_keyword(name).map(Importer::Robot);
        built_in.into_iter().chain(self.of_keyword(name)).collect()
    }

    /// For a keyword's name, with or without its owner.
    pub fn of_keyword(&self, name: &str) -> Vec<Importer> {
        if self.wrappers.is_empty() {
            return Vec::new();
        }
        let mut buffer = [0; 32];
        let name = normal_keyword(name.rsplit('.').next().unwrap_or(name), &mut buffer);
        let fitting = self.wrappers.iter().filter(|(own, _)| Some(&own[..]) == name);
        fitting.map(|(_, importer)| *importer).collect()
    }

    /// For a name such as `Import ${kind}`.
    pub fn of_computed(&self, cell: &str) -> Vec<Importer> {
        /// A shorter start is more likely any other text.
        const MIN_START: usize = 4;
        const BUILT_IN: [&[u8]; 3] = [b"importresource", b"importlibrary", b"importvariables"];
        if !cell.starts_with(char::is_alphabetic) || !cell.contains('{') {
            return Vec::new();
        }
        let pattern = names::pattern(cell);
        if pattern.find(WILDCARD).is_none_or(|start| start < MIN_START) {
            return Vec::new();
        }
        let built_in = BUILT_IN
            .into_iter()
            .filter_map(|name| Some((name, Importer::Robot(ImportKind::of_normal_keyword(name)?))));
        let all =
            built_in.chain(self.wrappers.iter().map(|(name, importer)| (&name[..], *importer)));
        let fits = |name| str::from_utf8(name).is_ok_and(|name| names::overlap(&pattern, name));
        all.filter(|(name, _)| fits(name)).map(|(_, importer)| importer).collect()
    }

    /// For a cell that hands a wrapper to other code: as a named argument, or in an expression.
    pub fn passed_in(&self, cell: &str) -> Vec<Importer> {
        if self.wrappers.is_empty() {
            return Vec::new();
        }
        let value = cell.split_once('=').map(|(_, value)| value);
        let called = cell.match_indices('(').map(|(at, _)| {
            let is_outside = |c: char| !c.is_alphanumeric() && c != '_';
            cell[..at].rsplit(is_outside).next().unwrap_or_default()
        });
        called.chain(value).flat_map(|name| self.of_keyword(name)).collect()
    }
}

/// A plain top-level function whose first parameter always holds what its caller passed.
pub struct Forwarder<'t> {
    pub name: Vec<u8>,
    pub parameter: &'t str,
}

impl<'t> Forwarder<'t> {
    /// `block` is a top-level statement with its body, and `previous` the one before.
    pub fn of(previous: &[Token], block: &[Token<'t>]) -> Option<Self> {
        // Robot itself calls these, with arguments that no caller spells out.
        const CALLED_BY_ROBOT: [&[u8]; 5] = [
            b"getvariables",
            b"runkeyword",
            b"libraryimport",
            b"resourceimport",
            b"variablesimport",
        ];
        let [Name("def"), Name(name), Symbol(b'('), Name(parameter), rest @ ..] = block else {
            return None;
        };
        let name = normal_keyword(name, &mut [0; 32])?.to_vec();
        let rest = match rest {
            [Symbol(b':'), Name(_), rest @ ..] => rest,
            _ => rest,
        };
        let is_plain = matches!(rest, [Symbol(b',' | b')'), ..])
            && previous.first() != Some(&Symbol(b'@'))
            && !CALLED_BY_ROBOT.contains(&&name[..]);
        let mut statements = rest.split(|token| *token == EndOfStatement);
        (is_plain && !statements.any(|statement| may_bind(statement, parameter)))
            .then_some(Self { name, parameter })
    }
}

fn may_bind(statement: &[Token], variable: &str) -> bool {
    const BINDERS: [&str; 8] = ["for", "lambda", "def", "class", "as", "case", "import", "del"];
    let is_variable = |&at: &usize| {
        statement[at] == Name(variable) && statement[..at].last() != Some(&Symbol(b'.'))
    };
    (0..statement.len()).find(is_variable).is_some_and(|first| {
        statement[first..].contains(&Symbol(b'='))
            || BINDERS.iter().any(|binder| statement.contains(&Name(binder)))
    })
}
