//! Reads a suite, init or resource file: its tests, its tags and what it refers to.

use super::cells::{for_each_statement, is_space};
use super::configured::Configured;
use super::reference::{ImportKind, Reference};
use super::steps;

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

pub fn parse<'t>(
    text: &'t str,
    configured: &Configured,
    references: &mut Vec<Reference<'t>>,
) -> Outline {
    let mut parser = Parser {
        outline: Outline::default(),
        configured,
        references,
        section: Section::Preamble,
        in_test: false,
        test_tags: None,
        default_tags: None,
    };
    for_each_statement(text, |cells| parser.statement(cells));
    Outline {
        test_tags: parser.test_tags.unwrap_or_default(),
        default_tags: parser.default_tags.unwrap_or_default(),
        ..parser.outline
    }
}

struct Parser<'r, 't> {
    outline: Outline,
    configured: &'r Configured<'r>,
    references: &'r mut Vec<Reference<'t>>,
    section: Section,
    in_test: bool,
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
            Section::Settings => self.setting(first, rest),
            // The command line wins over a default.
            Section::Variables if self.configured.overrides(first) => {}
            Section::Variables => steps::scan(rest, self.references),
            Section::Tests => {
                if !first.is_empty() || !self.in_test {
                    self.outline.tests.push(TestOutline { name: first.to_owned(), tags: None });
                    self.in_test = true;
                    self.step(rest);
                } else {
                    self.step(unindented(rest));
                }
            }
            Section::Keywords => self.step(unindented(rest)),
            Section::Comments => {}
        }
    }

    fn header(&mut self, header: &str) {
        let name = folded(header.trim_matches(|character| character == '*' || is_space(character)));
        self.in_test = false;
        self.section = match name.strip_suffix('s').unwrap_or(&name) {
            "setting" => Section::Settings,
            "variable" => Section::Variables,
            "test case" | "task" => Section::Tests,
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

    fn setting(&mut self, name: &str, values: &[&'t str]) {
        let mut import = |kind| steps::scan_import(kind, values, false, self.references);
        match folded(name).as_str() {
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
            _ => steps::scan(values, self.references),
        }
    }

    fn step(&mut self, cells: &[&'t str]) {
        let Some((first, values)) = cells.split_first() else { return };
        let setting = first.strip_prefix('[').and_then(|name| name.strip_suffix(']'));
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
            _ => {
                steps::scan_assignments(cells, self.references);
                steps::scan(cells, self.references);
            }
        }
    }
}

fn unindented<'c, 't>(cells: &'c [&'t str]) -> &'c [&'t str] {
    &cells[cells.iter().take_while(|cell| cell.is_empty()).count()..]
}

fn folded(name: &str) -> String {
    let words: Vec<&str> = name.split(is_space).filter(|word| !word.is_empty()).collect();
    words.join(" ").to_lowercase()
}

fn owned(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.to_owned()).collect()
}
