//! Finds every mutant of a file, by rules that know nothing of its meaning.

mod c;
mod lines;
mod python;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::Path;

/// The module that the bench takes out of the repository, and installs as a package.
pub const PACKAGE: &str = "tests/libraries/meadow_frames.py";
const STEP: &str = "rigs/provision.sh";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Code,
    Data,
    Header,
    Flag,
    Robot,
    Step,
    HostTool,
    Library,
    Package,
    TestData,
    Environment,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "C code",
            Self::Data => "Data",
            Self::Header => "Headers",
            Self::Flag => "Flags",
            Self::Robot => "Robot keywords and variables",
            Self::Step => "Steps",
            Self::HostTool => "Host tools",
            Self::Library => "Python libraries",
            Self::Package => "Packages",
            Self::TestData => "Test data",
            Self::Environment => "Environment variables",
        }
    }
}

/// A piece of a file, and what replaces it.
struct Edit {
    kind: Kind,
    place: Range<usize>,
    new: String,
}

impl Kind {
    fn edit(self, place: Range<usize>, new: impl Into<String>) -> Edit {
        Edit { kind: self, place, new: new.into() }
    }
}

#[derive(Debug, Clone)]
pub struct Mutant {
    pub kind: Kind,
    /// Or the name of an environment variable.
    pub file: String,
    /// The whole file, mutated, or the variable's value.
    pub content: String,
    line: usize,
    old: String,
    new: String,
}

impl fmt::Display for Mutant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == Kind::Environment {
            return write!(out, "{}=`{}`", self.file, self.content);
        }
        let short = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        write!(out, "{}:{}: `{}` → `{}`", self.file, self.line, short(&self.old), short(&self.new))
    }
}

/// No two have the same content, and none has the original's.
pub fn mutants_of(file: &str, text: &str) -> Vec<Mutant> {
    let path = Path::new(file);
    let edits = match path.extension().or(path.file_name()).and_then(|name| name.to_str()) {
        _ if file == PACKAGE => python::edits(text, Kind::Package),
        _ if file == STEP => lines::words(text, Kind::Step),
        Some("py") if path.starts_with("tests") => python::edits(text, Kind::Library),
        Some("csv") if path.starts_with("tests") => lines::words(text, Kind::TestData),
        Some("c") if path.starts_with("tools") => c::edits(text, Kind::HostTool, Kind::HostTool),
        Some("c") => c::edits(text, Kind::Code, Kind::Data),
        Some("h") => c::edits(text, Kind::Header, Kind::Header),
        Some("Makefile" | "mk") => lines::flags(text),
        Some("robot" | "resource") => lines::keywords_and_variables(text),
        _ if path.starts_with("config") || path.starts_with("data") => {
            lines::words(text, Kind::Data)
        }
        _ => Vec::new(),
    };
    let mut seen = BTreeSet::from([text.to_owned()]);
    let mutants = edits.into_iter().map(|Edit { kind, place, new }| Mutant {
        kind,
        file: file.into(),
        content: [&text[..place.start], &new, &text[place.end..]].concat(),
        line: text[..place.start].matches('\n').count() + 1,
        old: text[place].into(),
        new,
    });
    mutants.filter(|mutant| seen.insert(mutant.content.clone())).collect()
}

/// Of the environment variables that a file reads.
pub fn mutants_of_variables(text: &str) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for (name, default) in python::variables(text) {
        mutants.extend(lines::values(&default).into_iter().map(|value| Mutant {
            kind: Kind::Environment,
            file: name.clone(),
            content: value.clone(),
            line: 0,
            old: String::new(),
            new: value,
        }));
    }
    mutants
}

fn neighbours(number: u64) -> impl Iterator<Item = u64> {
    [number.checked_add(1), number.checked_sub(1)].into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(file: &str, text: &str, kind: Kind) -> Vec<String> {
        let mutants = mutants_of(file, text).into_iter().filter(|mutant| mutant.kind == kind);
        mutants.map(|mutant| format!("{}|{}", mutant.old.trim(), mutant.new)).collect()
    }

    #[test]
    fn c_has_code_and_data_but_no_comments_or_includes() {
        let text = "#include <a/b.h>\n/* 1 + 2 */\nint t[] = {0x10};\n\
                    void f(int n) { for (;; n++) if (n) g(\"a;\"); else return; }\n";
        assert_eq!(changes("a.c", text, Kind::Data), ["0x10|17", "0x10|15"]);
        assert_eq!(
            changes("a.c", text, Kind::Code),
            ["++|--", "\"a;\"|\"Xa;\"", "g(\"a;\");|;", "return;|;"]
        );
    }

    #[test]
    fn robot_has_keywords_and_variables_but_no_tests_or_documentation() {
        let text = "*** Test Cases ***\nT\n    K\n*** Variables ***\n${A}    0\n\
                    *** Keywords ***\nK\n    [Documentation]    Words.\n    # Note\n    Log    a b\n";
        assert_eq!(
            changes("a.robot", text, Kind::Robot),
            ["${A}    0|", "0|1", "K|KX", "Log    a b|", "Log|LogX", "a b|a bX"]
        );
    }

    #[test]
    fn python_has_code_but_no_prose() {
        let text = "def f(a):\n    \"\"\"1 + 2\"\"\"\n    if not a:  # 3\n        return \"b\"\n";
        assert_eq!(
            changes("tests/a.py", text, Kind::Library),
            ["not|", "\"b\"|\"Xb\"", "return \"b\"|pass"]
        );
    }

    #[test]
    fn a_script_has_words_but_no_comments() {
        assert_eq!(changes(STEP, "# Why\n\na=0\n", Kind::Step), ["a=0|", "a|aX", "0|1"]);
    }

    #[test]
    fn a_variable_gets_values_near_its_default() {
        let mutants = mutants_of_variables("os.environ.get(\"R\", \"E1\")");
        let values: Vec<&str> = mutants.iter().map(|mutant| mutant.content.as_str()).collect();
        assert_eq!(values, ["", "E0", "E1", "E1X", "E2", "e1"]);
    }

    #[test]
    fn make_files_have_flags_but_no_rules() {
        let text = "CPPFLAGS += -DN=2\nall: a\n\tcc $(CFLAGS)\n";
        assert_eq!(changes("a.mk", text, Kind::Flag), ["-DN=2|", "-DN=2|-DN=3", "-DN=2|-DN=1"]);
    }
}
