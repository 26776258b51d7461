//! Reads a suite, init or resource file: its tests, its tags and its pieces.

use foldhash::HashSet;
use testsieve_core::Digest;
use testsieve_core::names::is_space;
use testsieve_core::suite::PieceKind;

use super::cells::for_each_statement;
use super::pieces::{Drafts, SETTINGS};

/// What a file contributes to the names and tags of tests.
#[derive(Default)]
pub struct Outline {
    pub name: Option<String>,
    pub test_tags: Vec<String>,
    pub default_tags: Vec<String>,
    pub tests: Vec<TestOutline>,
    /// Each label with its id. The settings come first.
    pub pieces: Vec<(String, Digest)>,
    pub wording: super::pieces::Wording,
    pub imports_data_driver: bool,
    /// Why the outline may be incomplete.
    pub doubt: Option<String>,
}

pub struct TestOutline {
    pub name: String,
    /// Even an empty `[Tags]` overrides the default tags.
    pub tags: Option<Vec<String>>,
    /// Its index among the pieces.
    pub piece: usize,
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

pub fn parse(text: &str) -> Outline {
    let mut parser = Parser {
        outline: Outline::default(),
        section: Section::Preamble,
        in_test: false,
        drafts: Drafts::new(),
        piece: SETTINGS,
        settings: HashSet::default(),
        test_tags: None,
        default_tags: None,
    };
    for_each_statement(text, |cells| parser.statement(cells));
    let (pieces, wording) = parser.drafts.finish();
    Outline {
        test_tags: parser.test_tags.unwrap_or_default(),
        default_tags: parser.default_tags.unwrap_or_default(),
        pieces,
        wording,
        ..parser.outline
    }
}

struct Parser {
    outline: Outline,
    section: Section,
    in_test: bool,
    drafts: Drafts,
    /// The piece that the current statement belongs to.
    piece: usize,
    /// By piece, those seen so far.
    settings: HashSet<(usize, String)>,
    // Robot uses the first of repeated settings.
    test_tags: Option<Vec<String>>,
    default_tags: Option<Vec<String>>,
}

impl Parser {
    fn statement(&mut self, cells: &[&str]) {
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
                    self.in_test = true;
                    self.piece = self.drafts.begin(PieceKind::Test, first);
                    let (name, piece) = (first.to_owned(), self.piece);
                    self.outline.tests.push(TestOutline { name, tags: None, piece });
                    self.step(rest);
                } else {
                    self.step(unindented(rest));
                }
            }
            Section::Keywords => {
                if !first.is_empty() {
                    self.piece = self.drafts.begin(PieceKind::Keyword(first), first);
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

    fn variable(&mut self, cells: &[&str]) {
        let title = cells[0].trim_end_matches(['=', ' ']);
        self.piece = self.drafts.begin(PieceKind::Variable(title), cells[0]);
        self.drafts.add(self.piece, &cells[1..]);
        // Inline Python runs when the file is imported, whether or not the variable is used.
        if cells.iter().any(|cell| cell.contains("${{")) {
            self.drafts.add(SETTINGS, cells);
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
            _ => {
                self.drafts.add(self.piece, &cells);
                self.drafts.note_lasting_variables(self.piece, values);
            }
        }
    }

    fn setting(&mut self, cells: &[&str]) {
        let (name, values) = (folded(cells[0]), &cells[1..]);
        self.piece = SETTINGS;
        self.count_setting(&name, values);
        match name.as_str() {
            "library" => self.outline.imports_data_driver |= values.first() == Some(&"DataDriver"),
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
            _ => {}
        }
    }

    fn step(&mut self, cells: &[&str]) {
        let Some((first, values)) = cells.split_first() else { return };
        let Some(name) = first.strip_prefix('[').and_then(|name| name.strip_suffix(']')) else {
            self.drafts.add(self.piece, cells);
            return self.drafts.note_lasting_variables(self.piece, cells);
        };
        let name = folded(name);
        self.count_setting(&["[", &name, "]"].concat(), values);
        if let Some(test) = self.outline.tests.last_mut().filter(|_| self.in_test && name == "tags")
        {
            test.tags.get_or_insert_with(|| owned(values));
        }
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
