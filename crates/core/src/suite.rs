//! Robot suites and their results as plain values.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::observation::Observed;

/// How much of a test's message is kept.
pub const MOST_MESSAGE_BYTES: usize = 2000;

/// Every suite under the test root, in the order in which Robot runs them.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Inventory {
    /// Sorted, and relative to the repository root: the Robot files, the files among the tests, and
    /// those whose names stand in them or in a step.
    pub files: Vec<String>,
    /// Sorted: the pieces of the Robot files that could be read, and the global variables that
    /// Python files set.
    pub pieces: Vec<Piece>,
    /// Sorted indices of the suite files that set no global variable, and that nothing names.
    pub separate: Vec<u32>,
    pub suites: Vec<Suite>,
}

impl Inventory {
    /// Only Robot reads these, so they are never unclaimed.
    pub fn robot_files(&self) -> impl Iterator<Item = &str> {
        let of_suites = self.suites.iter().flat_map(|suite| &suite.files);
        let files = self.pieces.iter().map(|piece| &piece.file).chain(of_suites);
        let files = files.map(|file| self.files[*file as usize].as_str());
        files.filter(|file| !file.ends_with(".py"))
    }

    pub fn is_separate(&self, file: &str) -> bool {
        let index = self.files.binary_search_by(|own| own.as_str().cmp(file));
        index.is_ok_and(|index| self.separate.binary_search(&(index as u32)).is_ok())
    }
}

/// A keyword, a variable, a test or the settings of a Robot file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Piece {
    /// An index into the files of the inventory or plan.
    pub file: u32,
    /// Says what [`PieceKind`] it is, such as `keyword Join Network`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Digest>,
}

pub const SETTINGS: &str = "settings";
const PROSE: &str = "documentation or tags";

/// A kind of piece, with the piece's name as it is written, if it has one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PieceKind<'a> {
    /// What counts for all who import the file.
    Settings,
    Keyword(&'a str),
    /// A variable's definition, or a keyword or test that sets it for its suite.
    Variable(&'a str),
    /// A keyword or test that sets this variable for other suites too.
    Global(&'a str),
    Prose,
    Test,
}

impl<'a> PieceKind<'a> {
    pub fn of(label: &'a str) -> Self {
        match label.split_once(' ') {
            Some(("keyword", title)) => Self::Keyword(title),
            Some(("variable", title)) => Self::Variable(title),
            Some(("global", title)) => Self::Global(title),
            Some(("test", _)) => Self::Test,
            _ if label == PROSE => Self::Prose,
            _ => Self::Settings,
        }
    }

    pub fn label(self) -> String {
        match self {
            Self::Settings => SETTINGS.into(),
            Self::Keyword(title) => format!("keyword {title}"),
            Self::Variable(title) => format!("variable {title}"),
            Self::Global(title) => format!("global {title}"),
            Self::Prose => PROSE.into(),
            Self::Test => "test cases".into(),
        }
    }
}

/// One suite file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    /// Relative to the repository root.
    pub path: String,
    /// The dotted name that Robot gives the suite when it runs the test root.
    pub name: String,
    /// In file order, those tagged `robot:exclude` included.
    pub tests: Vec<Test>,
    /// Sorted indices into [`Inventory::files`]: the suite file, and the init files above it.
    pub files: Vec<u32>,
    /// A digest of the settings of those files.
    pub settings: Digest,
    /// It imports DataDriver, so the reported names say nothing about `tests`.
    pub generates_tests: bool,
    /// Why `tests` may be incomplete. Such a suite always runs, whole.
    pub doubt: Option<String>,
}

/// A test or task as Robot sees it before the run: variables are not resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Test {
    pub name: String,
    pub tags: Vec<String>,
    /// A digest of its name, steps and settings.
    pub steps: Digest,
}

/// Followed by a path, this replaces the selection's id in a run that began after that file had
/// changed.
pub const CHANGED_AFTER_SELECTION: &str = "changed after the selection: ";

/// What one Robot output file reports.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct RobotOutput {
    /// The distinct selection ids in the metadata of its suites.
    pub selections: Vec<String>,
    /// Such as `7.1.1`.
    pub robot_version: String,
    pub dry_run: bool,
    /// It repeats the results of a run's attempts, without what their tests were seen to use.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_merged_by_run: bool,
    /// The suites that hold tests themselves, in the order of the file.
    pub suites: Vec<SuiteResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observed>,
    /// The time on the rig that belongs to none of `suites`, such as a folder's setup.
    #[serde(default)]
    pub further_seconds: f64,
}

impl RobotOutput {
    /// Whatever the suites do not account for of these `seconds` becomes further time.
    pub fn took(&mut self, seconds: f64) {
        let in_suites: f64 = self.suites.iter().map(SuiteResult::seconds).sum();
        self.further_seconds = self.further_seconds.max(seconds - in_suites);
    }

    /// What still counts of a run that is not known in full.
    pub fn failures_only(mut self) -> Self {
        self.observed = None;
        self.suites.retain_mut(|suite| {
            suite.tests.retain(|test| test.shows_failure());
            suite.all_tests = None;
            !suite.tests.is_empty()
        });
        self
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuiteResult {
    /// The suite file on the machine that ran it, with forward slashes.
    pub source: String,
    /// The full dotted name.
    pub name: String,
    /// The suite file was run directly or from a sub-folder: the source of the outermost suite
    /// above it that has one. Init files above that did not run.
    pub run_from: String,
    pub tests: Vec<TestResult>,
    /// For a suite whose tests no plan can list: how many a complete run has, as testsieve's
    /// listener saw it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub all_tests: Option<usize>,
    /// The time of its imports, setup and teardown.
    #[serde(default)]
    pub fixture_seconds: f64,
}

impl SuiteResult {
    pub fn seconds(&self) -> f64 {
        self.fixture_seconds + self.tests.iter().map(|test| test.seconds).sum::<f64>()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// As reported, with variables resolved.
    pub name: String,
    pub outcome: Outcome,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The digits of its start by the rig's clock, which identify it wherever it is reported.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub started: String,
}

/// A test's result after the teardowns of the suites above it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Fail,
    /// Skipped at run time or by `robot:skip`.
    Skip,
    /// Passed, but an earlier attempt in the same output failed.
    PassOnRetry,
    /// Passed, but was merged in from another attempt than the rest of its suite.
    PassMerged,
    /// Reported as failed only because the run was stopped before it started.
    NotRun,
}
