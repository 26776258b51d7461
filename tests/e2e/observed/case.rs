//! A few files in a folder of their own, and a change that makes a test among them fail.
//!
//! Paths start at that folder, or with `/` at the repository root. In paths, texts and names `CASE`
//! stands for the folder's name, which keeps modules and global variables of different cases apart.

use testsieve_test_support::Project;

#[derive(Clone)]
enum Change {
    Edit { path: String, old: String, new: String },
    Create { path: String, text: String },
    Remove { path: String },
    Variable { name: String, value: String },
}

#[derive(Clone, Default)]
pub struct Case {
    pub what: String,
    pub folder: String,
    /// The ends of the names of tests that must stay skipped, in lower case.
    pub spared: Vec<String>,
    pub counts_for_all: bool,
    files: Vec<(String, String)>,
    changes: Vec<Change>,
}

/// A suite whose test `User` has these steps, one a line, and whose test `Bystander` uses nothing.
pub fn suite(settings: &str, steps: &str) -> String {
    let steps = steps.replace('\n', "\n  ");
    format!(
        "*** Settings ***\nLibrary  OperatingSystem\n{settings}\n*** Test Cases ***\n\
         User\n  {steps}\nBystander\n  No Operation\n"
    )
}

/// With that [`suite`] as `suite.robot`.
pub fn case(settings: &str, steps: &str) -> Case {
    Case { what: format!("{settings:?} {steps:?}"), ..Case::default() }
        .file("suite.robot", &suite(settings, steps))
}

/// The keyword `Check` of this Python library evaluates `expression`, which must give "good".
pub fn python_case(head: &str, expression: &str) -> Case {
    let library = format!(
        "import glob, importlib, os, pathlib, subprocess, sys\n\
         from robot.libraries.BuiltIn import BuiltIn\n\
         HERE = pathlib.Path(__file__).parent\n{head}\n\
         def check():\n    assert ({expression}) == 'go' 'od'\n"
    );
    let case = case("Library  CASE_library.py", "Check").file("CASE_library.py", &library);
    Case { what: format!("{head:?} {expression:?}"), ..case }
}

impl Case {
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.into(), text.into()));
        self
    }

    /// Adds a file in which the change turns the first `good` into `bad`.
    pub fn spoiling(self, path: &str, text: &str) -> Self {
        self.file(path, text).editing(path, "good", "bad")
    }

    pub fn editing(self, path: &str, old: &str, new: &str) -> Self {
        self.with(path, Change::Edit { path: path.into(), old: old.into(), new: new.into() })
    }

    pub fn creating(self, path: &str, text: &str) -> Self {
        self.with(path, Change::Create { path: path.into(), text: text.into() })
    }

    pub fn removing(self, path: &str) -> Self {
        self.with(path, Change::Remove { path: path.into() })
    }

    /// An environment variable.
    pub fn setting(self, name: &str, value: &str) -> Self {
        self.with(name, Change::Variable { name: name.into(), value: value.into() })
    }

    pub fn sparing(mut self, test: &str) -> Self {
        self.spared.push(test.to_lowercase());
        self
    }

    /// The change may select the tests of every case, as a step's does.
    pub fn counting_for_all(self) -> Self {
        Self { counts_for_all: true, ..self }
    }

    fn with(mut self, subject: &str, change: Change) -> Self {
        self.what += &format!(", changing {subject}");
        self.changes.push(change);
        self
    }

    /// By a test's full name in lower case.
    pub fn owns(&self, test: &str) -> bool {
        test.starts_with(&format!("tests.{}.", self.folder))
    }

    pub fn write(&self, project: &Project) {
        for (path, text) in &self.files {
            project.write(&self.path(path), self.fill(text));
        }
    }

    pub fn apply(&self, project: &mut Project) {
        for change in &self.changes {
            match change {
                Change::Edit { path, old, new } => {
                    project.replace(&self.path(path), &self.fill(old), &self.fill(new));
                }
                Change::Create { path, text } => project.write(&self.path(path), self.fill(text)),
                Change::Remove { path } => self.remove(project, path),
                Change::Variable { name, value } => {
                    project.env.push((self.fill(name), self.fill(value)));
                }
            }
        }
    }

    /// Touches only the files that the change did.
    pub fn undo(&self, project: &mut Project) {
        for change in self.changes.iter().rev() {
            match change {
                Change::Edit { path, old, new } => match self.original(path) {
                    Some(text) => project.write(&self.path(path), text),
                    None => project.replace(&self.path(path), &self.fill(new), &self.fill(old)),
                },
                Change::Create { path, .. } => self.remove(project, path),
                Change::Remove { path } => {
                    project.write(&self.path(path), self.original(path).unwrap());
                }
                Change::Variable { .. } => drop(project.env.pop()),
            }
        }
    }

    fn original(&self, path: &str) -> Option<String> {
        self.files.iter().rfind(|(own, _)| own == path).map(|(_, text)| self.fill(text))
    }

    fn remove(&self, project: &Project, path: &str) {
        std::fs::remove_file(project.root.join(self.path(path))).unwrap();
    }

    fn path(&self, path: &str) -> String {
        self.fill(&path.strip_prefix('/').map_or(format!("tests/CASE/{path}"), str::to_owned))
    }

    fn fill(&self, text: &str) -> String {
        text.replace("CASE", &self.folder)
    }
}
