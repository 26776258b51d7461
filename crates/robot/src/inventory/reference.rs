//! What a file says about other files, before anything is looked up.
//!
//! Texts are *templates*: variables have become the marker characters below.

use std::borrow::Cow;

/// Any text, slashes included.
pub const WILDCARD: char = '\0';
/// The folder of the file that holds the text.
pub const CURDIR: char = '\x01';
/// The folder from which Robot was started.
pub const EXECDIR: char = '\x02';

/// A template for a message.
pub fn readable(template: &str) -> String {
    template.replace(WILDCARD, "*").replace(CURDIR, "${CURDIR}").replace(EXECDIR, "${EXECDIR}")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ImportKind {
    Resource,
    Library,
    Variables,
}

impl ImportKind {
    /// For the BuiltIn keywords that import at run time, in any spelling.
    pub fn of_keyword(name: &str) -> Option<Self> {
        Self::of_normal_keyword(normal_keyword(name, &mut [0; 32])?)
    }

    pub fn of_normal_keyword(name: &[u8]) -> Option<Self> {
        match name {
            b"importresource" => Some(Self::Resource),
            b"importlibrary" => Some(Self::Library),
            b"importvariables" => Some(Self::Variables),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Reference<'t> {
    /// One of Robot's imports, by path or by module name.
    Import { kind: ImportKind, name: Cow<'t, str>, at_run_time: bool },
    /// A dotted Python name, perhaps relative, whose last part may be an attribute or `*`.
    Module(Cow<'t, str>),
    /// A value that may be a path or a command line.
    Text(Cow<'t, str>),
    /// A path that is written to or removed, and not read.
    Written(Cow<'t, str>),
    /// A value that Python puts on its search path.
    SearchFolder(Cow<'t, str>),
    /// The variables, such as `${A}` or `%{B}`, behind the wildcards of a template.
    Origin { template: String, variables: Vec<&'t str> },
    /// A variable that a test or keyword gives a value of its own.
    Assigned(&'t str),
    /// The DataDriver library, which reads a file named like the suite, or one that it searches for.
    DataDriver { searches: bool },
}

/// A keyword name without case, spaces, underscores, a standard library's name and a behaviour-driven prefix.
/// `None` if it cannot be one of the keywords that matter here.
pub fn normal_keyword<'b>(name: &str, buffer: &'b mut [u8; 32]) -> Option<&'b [u8]> {
    if name.starts_with(|first: char| first.is_ascii_digit() || first == '$') {
        return None;
    }
    let name = without_prefix(name).unwrap_or(name);
    let mut length = 0;
    for character in name.chars().filter(|&c| c != '_' && !c.is_whitespace()) {
        *buffer.get_mut(length)? = u8::try_from(character).ok()?.to_ascii_lowercase();
        length += 1;
    }
    let normal = &buffer[..length];
    let without = |library: &[u8]| normal.strip_prefix(library);
    Some(without(b"builtin.").or(without(b"operatingsystem.")).unwrap_or(normal))
}

/// What follows Given, When, Then, And or But.
pub fn without_prefix(name: &str) -> Option<&str> {
    ["given", "when", "then", "and", "but"].iter().find_map(|prefix| {
        let (first, rest) = name.split_at_checked(prefix.len())?;
        first.eq_ignore_ascii_case(prefix).then_some(rest)?.strip_prefix(char::is_whitespace)
    })
}
