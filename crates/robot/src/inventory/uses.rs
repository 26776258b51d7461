//! Finds the keywords and variables that Robot statements use. All names are [normal](names).

use super::names::{self, ANY_NAME, after_variable, enclosed, variable_starts};
use super::reference::{ImportKind, WILDCARD, without_prefix};
use super::{python, python_uses};

#[derive(Default)]
pub struct Uses {
    /// With the arguments that a library could run as keywords.
    pub calls: Vec<String>,
    pub reads: Vec<String>,
    pub sets: Vec<(String, Scope)>,
    /// Imports at run time, or sets the search order. Either lasts for the rest of the suite.
    pub changes_lookup: bool,
    /// Is a listener that looks at documentation or tags.
    pub inspects_prose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Test,
    Suite,
    Global,
}

/// BuiltIn's keywords that take a keyword's name, with the number of arguments before that.
const RUNNERS: [(&str, usize); 21] = [
    ("keywordshouldexist", 0),
    ("repeatkeyword", 1),
    ("runkeyword", 0),
    ("runkeywordandcontinueonfailure", 0),
    ("runkeywordandexpecterror", 1),
    ("runkeywordandignoreerror", 0),
    ("runkeywordandreturn", 0),
    ("runkeywordandreturnif", 1),
    ("runkeywordandreturnstatus", 0),
    ("runkeywordandwarnonfailure", 0),
    ("runkeywordif", 1),
    ("runkeywordifallcriticaltestspassed", 0),
    ("runkeywordifalltestspassed", 0),
    ("runkeywordifanycriticaltestsfailed", 0),
    ("runkeywordifanytestsfailed", 0),
    ("runkeywordiftestfailed", 0),
    ("runkeywordiftestpassed", 0),
    ("runkeywordiftimeoutoccurred", 0),
    ("runkeywords", 0),
    ("runkeywordunless", 1),
    ("waituntilkeywordsucceeds", 2),
];

/// A longer argument is no keyword's name.
const MAX_ARGUMENT_BYTES: usize = 1024;
/// A cell whose variables nest deeper counts as reading every variable.
const MAX_NESTING: usize = 16;
/// A step that calls more counts as doing anything.
const MAX_NAMES_IN_STEP: usize = 1000;

pub fn runs_keywords(name: &str) -> bool {
    RUNNERS.iter().any(|(runner, _)| *runner == name)
}

impl Uses {
    /// For code that cannot be seen.
    pub fn anything(&mut self) {
        self.call_any();
        self.reads.push(ANY_NAME.into());
    }

    fn call_any(&mut self) {
        self.calls.push(ANY_NAME.into());
    }

    /// A step of a test or keyword, or the value of a setup, teardown or template.
    pub fn step(&mut self, cells: &[&str]) {
        cells.iter().for_each(|cell| self.cell(cell));
        let assignments = cells.iter().take_while(|cell| is_assignment(cell)).count();
        self.invocation(&cells[assignments..]);
    }

    /// A keyword's name, which may be a variable, and its arguments.
    pub fn fixture(&mut self, cells: &[&str]) {
        cells.iter().for_each(|cell| self.cell(cell));
        self.invocation(cells);
    }

    pub fn values(&mut self, cells: &[&str]) {
        for cell in cells {
            self.cell(cell);
            self.argument(cell);
        }
    }

    /// An expression may call `BuiltIn` as a library does.
    fn cell(&mut self, cell: &str) {
        self.variables(cell);
        if cell.contains('(') && (cell.contains("_keyword") || cell.contains("_variable")) {
            python_uses::add(&python::tokens(cell), false, self);
        }
    }

    /// Follows the name through the keywords and markers that pass it on.
    pub fn invocation(&mut self, cells: &[&str]) {
        // How many cells come before the next name, and whether a keyword waits for that name.
        let (mut next_name, mut is_awaited) = (Some(0), false);
        let (mut lists_keywords, mut all_are_names) = (false, false);
        let mut names_seen = 0;
        for (position, &cell) in cells.iter().enumerate() {
            let rest = &cells[position + 1..];
            if names_seen > MAX_NAMES_IN_STEP {
                self.effects("setglobalvariable", &[]);
                self.changes_lookup = true;
                return self.anything();
            }
            match (cell, next_name) {
                ("IF", Some(0)) => next_name = Some(1),
                ("ELSE IF", _) => (next_name, all_are_names) = (Some(1), false),
                ("ELSE", _) => (next_name, all_are_names) = (Some(0), false),
                ("AND", _) if lists_keywords => next_name = Some(0),
                (_, Some(0)) => {
                    names_seen += 1;
                    let called = self.other_spellings(cell);
                    let name = called.strip_prefix("builtin.").unwrap_or(&called);
                    self.effects(name, rest);
                    let runner = RUNNERS.iter().find(|(runner, _)| *runner == name);
                    let could_run = |(runner, _): &(&str, usize)| names::overlap(name, runner);
                    if name.contains(WILDCARD) && RUNNERS.iter().any(could_run) {
                        self.call_any();
                    }
                    if name == "runkeywords" {
                        lists_keywords = true;
                        let mut own =
                            rest.iter().take_while(|cell| !matches!(**cell, "ELSE" | "ELSE IF"));
                        all_are_names |= !own.any(|cell| *cell == "AND");
                    }
                    is_awaited = runner.is_some();
                    next_name = if all_are_names { Some(0) } else { runner.map(|(_, skip)| *skip) };
                    self.calls.push(called);
                }
                (_, Some(before)) => {
                    // A list may hold the name as well.
                    if cell.starts_with("@{") {
                        self.call_any();
                    }
                    next_name = Some(before - 1);
                }
                (_, None) => self.argument(cell),
            }
        }
        // As a template, the keyword gets the name from each row.
        if is_awaited {
            self.call_any();
        }
    }

    /// Notes all spellings but the one without behaviour-driven prefixes, which it returns.
    fn other_spellings(&mut self, cell: &str) -> String {
        let mut last = names::pattern(cell);
        for spelling in spellings(cell).skip(1) {
            self.calls.push(std::mem::replace(&mut last, names::pattern(spelling)));
        }
        // Runners take their arguments by name too.
        if let Some(name) = cell.strip_prefix("name=") {
            self.calls.push(names::pattern(name));
        }
        last
    }

    pub fn argument(&mut self, cell: &str) {
        if cell.len() > MAX_ARGUMENT_BYTES || !cell.contains(char::is_alphabetic) {
            return;
        }
        let value = cell.split_once('=').map(|(_, value)| value);
        let all = std::iter::once(cell).chain(value).flat_map(spellings).map(names::pattern);
        // What begins with a variable says too little, as in `${count}s`.
        for name in all.filter(|name| name.starts_with(char::is_alphanumeric)) {
            // Whoever gets a runner's name may run anything with it.
            if runs_keywords(name.strip_prefix("builtin.").unwrap_or(&name)) {
                self.call_any();
            }
            self.calls.push(name);
        }
    }

    /// What BuiltIn's keywords, and `VAR`, do to variables and to the lookup.
    pub fn effects(&mut self, keyword: &str, arguments: &[&str]) {
        let scope = match keyword {
            "settestvariable" | "settaskvariable" => Scope::Test,
            "setsuitevariable" => Scope::Suite,
            "setglobalvariable" => Scope::Global,
            "var" => match arguments.iter().find_map(|cell| cell.strip_prefix("scope=")) {
                None => return,
                Some(scope) => match names::normal(scope).as_str() {
                    "local" => return,
                    "test" | "task" => Scope::Test,
                    "suite" | "suites" => Scope::Suite,
                    _ => Scope::Global,
                },
            },
            "getvariables" | "replacevariables" => return self.reads.push(ANY_NAME.into()),
            // As in `Set ${scope} Variable`.
            _ if keyword.starts_with("set") && names::overlap(keyword, "setglobalvariable") => {
                Scope::Global
            }
            _ => {
                self.changes_lookup |= keyword == "setlibrarysearchorder"
                    || ImportKind::of_normal_keyword(keyword.as_bytes()).is_some();
                return;
            }
        };
        let name = arguments.first().map_or(ANY_NAME.into(), |cell| names::assigned(cell));
        self.sets.push((name, scope));
    }

    /// Escaped variables count too: keywords such as `Get Variable Value` resolve them.
    pub fn variables(&mut self, cell: &str) {
        if !cell.bytes().any(|byte| matches!(byte, b'$' | b'@' | b'&')) {
            return;
        }
        let mut name_bytes = 0;
        for start in variable_starts(cell) {
            let name = enclosed(&cell[start + 1..], b'{', b'}').0;
            name_bytes += name.len();
            if name_bytes > MAX_NESTING * cell.len() {
                return self.reads.push(ANY_NAME.into());
            }
            if !name.starts_with('{') && !cell[start..].starts_with('%') {
                self.read(name);
            }
        }
        // As in expressions.
        for after in cell.split('$').skip(1) {
            let end = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
            self.reads.extend((end > 0).then(|| names::normal(&after[..end])));
        }
        // A name for `Get Variable Value` may have spaces, and an expression may compute one.
        let bare = cell.strip_prefix(['$', '@', '&']).filter(|name| !name.starts_with('{'));
        bare.into_iter().for_each(|name| self.read(name));
        for (after, _) in cell.match_indices("${") {
            let before = cell[..after].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
            if before.ends_with('$') {
                self.reads.push(names::normal(&cell[before.len()..after]) + ANY_NAME);
            }
        }
    }

    /// Robot tries the whole name, and then what comes before the extended syntax.
    fn read(&mut self, name: &str) {
        let name = names::pattern(name);
        let is_extension =
            |&(at, c): &(usize, char)| at > 0 && !c.is_alphanumeric() && c != WILDCARD;
        let base = name.char_indices().find(is_extension).map(|(at, _)| name[..at].to_owned());
        self.reads.extend(base);
        self.reads.push(name);
    }

    pub fn finish(&mut self) {
        self.calls.sort_unstable();
        self.calls.dedup();
        self.reads.sort_unstable();
        self.reads.dedup();
    }
}

/// The name as it is, and without each behaviour-driven prefix in turn. Versions of Robot differ
/// in which they try first.
fn spellings(cell: &str) -> impl Iterator<Item = &str> {
    const MAX_SPELLINGS: usize = 5;
    std::iter::successors(Some(cell), |name| without_prefix(name)).take(MAX_SPELLINGS)
}

fn is_assignment(cell: &str) -> bool {
    variable_starts(cell).next() == Some(0)
        && !cell.starts_with('%')
        && matches!(after_variable(cell).trim_start(), "" | "=")
}
