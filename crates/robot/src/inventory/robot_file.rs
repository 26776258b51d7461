//! Reads a suite, init or resource file: its tests, its tags, its pieces and what they refer to.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::cells::{for_each_statement, is_space};
use super::configured::Configured;
use super::links::Project;
use super::loaders::Loaders;
use super::names::variable_starts;
use super::pieces::{Drafts, Kind, Piece, SETTINGS};
use super::reference::{ImportKind, Reference};
use super::steps;

/// Of an embedded argument, only the name at its start matters.
const MAX_VARIABLE_BYTES: usize = 256;

/// What a file contributes to the names and tags of tests.
#[derive(Default)]
pub struct Outline {
    pub name: Option<String>,
    pub test_tags: Vec<String>,
    pub default_tags: Vec<String>,
    pub tests: Vec<TestOutline>,
    /// Why the outline and the references may be incomplete.
    pub doubt: Option<String>,
}

pub struct TestOutline {
    pub name: String,
    /// Even an empty `[Tags]` overrides the default tags.
    pub tags: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Preamble,
    Settings,
    Variables,
    Tests,
    Keywords,
    Comments,
}

pub struct Parsed {
    pub outline: Outline,
    pub pieces: Vec<Piece>,
    /// For each reference, the piece that holds it.
    pub owners: Vec<usize>,
}

pub fn parse<'t>(
    path: &str,
    text: &'t str,
    project: &Project,
    references: &mut Vec<Reference<'t>>,
) -> Parsed {
    let mut parser = Parser {
        outline: Outline::default(),
        configured: &project.configured,
        loaders: &project.loaders,
        text,
        has_templates: OnceCell::new(),
        references,
        section: Section::Preamble,
        in_test: false,
        drafts: Drafts::new(path),
        piece: SETTINGS,
        settings: HashSet::default(),
        test_tags: None,
        default_tags: None,
    };
    let mut owners = Vec::new();
    for_each_statement(text, |cells| {
        parser.statement(cells);
        owners.resize(parser.references.len(), parser.piece);
    });
    let outline = Outline {
        test_tags: parser.test_tags.unwrap_or_default(),
        default_tags: parser.default_tags.unwrap_or_default(),
        ..parser.outline
    };
    Parsed { outline, pieces: parser.drafts.finish(), owners }
}

struct Parser<'r, 't> {
    outline: Outline,
    configured: &'r Configured<'r>,
    loaders: &'r Loaders,
    text: &'t str,
    has_templates: OnceCell<bool>,
    references: &'r mut Vec<Reference<'t>>,
    section: Section,
    in_test: bool,
    drafts: Drafts<'r>,
    /// The piece that the current statement belongs to.
    piece: usize,
    /// By piece, those seen so far.
    settings: HashSet<(usize, String)>,
    // Robot uses the first of repeated settings.
    test_tags: Option<Vec<String>>,
    default_tags: Option<Vec<String>>,
}

impl<'t> Parser<'_, 't> {
    fn statement(&mut self, cells: &[&'t str]) {
        let Some((&first, rest)) = cells.split_first() else { return };
        if first.starts_with('*') {
            return self.header(first);
        }
        match self.section {
            Section::Preamble => self.preamble(cells),
            Section::Settings => self.setting(cells),
            Section::Variables => self.variable(cells),
            Section::Tests => {
                if !first.is_empty() || !self.in_test {
                    self.outline.tests.push(TestOutline { name: first.to_owned(), tags: None });
                    self.in_test = true;
                    self.piece = self.drafts.begin(Kind::Test, first);
                    self.step(rest);
                } else {
                    self.step(unindented(rest));
                }
            }
            Section::Keywords => {
                if !first.is_empty() {
                    self.piece = self.drafts.begin(Kind::Keyword, first);
                    let embedded = variable_starts(first).map(|start| {
                        let end = first.floor_char_boundary(start + MAX_VARIABLE_BYTES);
                        Reference::Assigned(&first[start..end])
                    });
                    self.references.extend(embedded);
                }
                self.step(unindented(rest));
            }
            Section::Comments => {}
        }
    }

    fn header(&mut self, header: &str) {
        let name = folded(header.trim_matches(|character| character == '*' || is_space(character)));
        (self.in_test, self.piece) = (false, SETTINGS);
        self.section = match name.strip_suffix('s').unwrap_or(&name) {
            "setting" => Section::Settings,
            "variable" => Section::Variables,
            kind @ ("test case" | "task") => {
                // Even an empty section keeps a file from being imported.
                self.drafts.add(SETTINGS, &[kind]);
                Section::Tests
            }
            "keyword" => Section::Keywords,
            "comment" => Section::Comments,
            _ => {
                // `--language` can give it a meaning.
                let doubt = || format!("has the unknown section header {header:?}");
                self.outline.doubt.get_or_insert_with(doubt);
                Section::Comments
            }
        };
    }

    fn preamble(&mut self, cells: &[&str]) {
        let line = folded(&cells.join(" "));
        if let Some(language) = line.strip_prefix("language:").map(str::trim)
            && !matches!(language, "en" | "english")
        {
            self.outline.doubt = Some(format!("is written in the language {language:?}"));
        }
    }

    fn variable(&mut self, cells: &[&'t str]) {
        // The command line wins over a default.
        let is_default = self.configured.overrides(cells[0]);
        let kind = if is_default { Kind::Default } else { Kind::Variable };
        self.piece = self.drafts.begin(kind, cells[0]);
        self.drafts.add(self.piece, &cells[1..]).values(&cells[1..]);
        if !is_default {
            steps::scan(&cells[1..], self.loaders, self.references);
        }
        // Inline Python runs when the file is imported, whether or not the variable is used.
        if cells.iter().any(|cell| cell.contains("${{")) {
            self.drafts.add(SETTINGS, &[]).variables(cells[0]);
        }
    }

    /// For a setting of the file, a test or a keyword. `name` is folded.
    fn count_setting(&mut self, name: &str, values: &[&str]) {
        let cells = [&[name], values].concat();
        // A test or keyword fails if it repeats a setting.
        let is_first = name == "metadata" || self.settings.insert((self.piece, name.to_owned()));
        match name {
            "documentation" | "metadata" | "[documentation]" if is_first => {
                self.drafts.add_prose(self.piece, &cells, false);
            }
            "test tags" | "task tags" | "force tags" | "default tags" | "keyword tags"
            | "[tags]"
                if is_first =>
            {
                self.drafts.add_prose(self.piece, &cells, true);
            }
            _ if ["setup", "teardown", "template"].iter().any(|kind| name.contains(kind)) => {
                self.drafts.add(self.piece, &cells).fixture(values);
            }
            _ => self.drafts.add(self.piece, &cells).values(values),
        }
    }

    fn setting(&mut self, cells: &[&'t str]) {
        let (name, values) = (folded(cells[0]), &cells[1..]);
        self.count_setting(&name, values);
        let mut import = |kind| steps::scan_import(kind, values, false, self.references);
        match name.as_str() {
            "resource" => import(ImportKind::Resource),
            "library" => import(ImportKind::Library),
            "variables" => import(ImportKind::Variables),
            "name" => {
                if let ([name], None) = (values, &self.outline.name)
                    && !name.is_empty()
                    && !name.eq_ignore_ascii_case("none")
                {
                    self.outline.name = Some((*name).to_owned());
                }
            }
            "test tags" | "task tags" | "force tags" => {
                self.test_tags.get_or_insert_with(|| owned(values));
            }
            "default tags" => {
                self.default_tags.get_or_insert_with(|| owned(values));
            }
            "documentation" | "metadata" | "keyword tags" => {
                steps::scan_prose(values, self.references);
            }
            _ => steps::scan(values, self.loaders, self.references),
        }
    }

    fn step(&mut self, cells: &[&'t str]) {
        let Some((first, values)) = cells.split_first() else { return };
        let setting = first.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
        match setting {
            Some(name) => self.count_setting(&["[", &folded(name), "]"].concat(), values),
            None => self.drafts.add(self.piece, cells).step(cells),
        }
        match setting.map(|name| name.trim_matches(is_space)) {
            Some(name) if name.eq_ignore_ascii_case("tags") => {
                if let (true, Some(test)) = (self.in_test, self.outline.tests.last_mut()) {
                    test.tags.get_or_insert_with(|| owned(values));
                }
                steps::scan_prose(values, self.references);
            }
            Some(name) if name.eq_ignore_ascii_case("documentation") => {
                steps::scan_prose(values, self.references);
            }
            _ if steps::is_message(cells) && !self.may_be_row() => {}
            _ => {
                steps::scan_assignments(cells, self.references);
                steps::scan(cells, self.loaders, self.references);
            }
        }
    }

    /// A template's row may start with any word, and the template may be set further down.
    fn may_be_row(&self) -> bool {
        let is_set = || self.text.to_ascii_lowercase().contains("template");
        self.in_test && *self.has_templates.get_or_init(is_set)
    }
}

fn unindented<'c, 't>(cells: &'c [&'t str]) -> &'c [&'t str] {
    &cells[cells.iter().take_while(|cell| cell.is_empty()).count()..]
}

fn folded(name: &str) -> String {
    let mut folded = name.trim_matches(is_space).to_lowercase();
    if folded.contains(is_space) {
        let words: Vec<&str> = folded.split(is_space).filter(|word| !word.is_empty()).collect();
        folded = words.join(" ");
    }
    folded
}

fn owned(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.to_owned()).collect()
}
