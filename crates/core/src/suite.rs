//! Robot suites and their results as plain values.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Digest;

/// Every suite under the test root, in the order in which Robot runs them.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Inventory {
    /// Each file that some suite depends on, once, relative to the repository root.
    pub files: Vec<String>,
    /// Indices of the files that suites only hint at. That is too weak to claim them.
    pub hinted: BTreeSet<u32>,
    /// By index, the generated files that only these products' variables lead to.
    pub only_for: BTreeMap<u32, BTreeSet<String>>,
    /// What suites and tests reach of the files.
    pub parts: Vec<Part>,
    pub suites: Vec<Suite>,
}

impl Inventory {
    /// The files that tests keep from being unclaimed.
    pub fn claimed(&self) -> impl Iterator<Item = &str> {
        let files = self.files.iter().zip(0..);
        files.filter(|(_, index)| !self.hinted.contains(index)).map(|(file, _)| file.as_str())
    }

    /// With suites that do not depend on other products' files.
    pub fn for_product(&self, name: &str) -> Cow<'_, Self> {
        let is_narrowed = |suite: &Suite| suite.reach_by_product.contains_key(name);
        if self.only_for.is_empty() && !self.suites.iter().any(is_narrowed) {
            return Cow::Borrowed(self);
        }
        let applies = |file: &u32| self.only_for.get(file).is_none_or(|names| names.contains(name));
        let own_suite = |suite: &Suite| {
            let mut reach = suite.reach_by_product.get(name).unwrap_or(&suite.reach).clone();
            let of_tests = reach.tests.iter_mut().map(|test| &mut test.parts);
            for parts in of_tests.chain([&mut reach.shared]) {
                parts.retain(|part| applies(&self.parts[*part as usize].file));
            }
            Suite {
                path: suite.path.clone(),
                name: suite.name.clone(),
                tests: suite.tests.clone(),
                depends_on: suite.depends_on.iter().copied().filter(applies).collect(),
                reach,
                reach_by_product: BTreeMap::new(),
                generates_tests: suite.generates_tests,
                doubt: suite.doubt.clone(),
            }
        };
        Cow::Owned(self.with_suites(self.suites.iter().map(own_suite).collect()))
    }

    /// For a run that gives a product's variables other values than the configuration does.
    pub fn for_any_values(&self) -> Self {
        let general = |suite: &Suite| Suite { reach_by_product: BTreeMap::new(), ..suite.clone() };
        Self {
            only_for: BTreeMap::new(),
            ..self.with_suites(self.suites.iter().map(general).collect())
        }
    }

    pub fn with_suites(&self, suites: Vec<Suite>) -> Self {
        let Self { files, hinted, only_for, parts, .. } = self;
        Self {
            files: files.clone(),
            hinted: hinted.clone(),
            only_for: only_for.clone(),
            parts: parts.clone(),
            suites,
        }
    }
}

/// A keyword, a variable or the settings of a Robot file, or a whole file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part {
    /// An index into the files of the inventory or plan.
    pub file: u32,
    /// Such as `keyword Join Network`; empty for a whole file.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// `None` for a whole file, whose own id speaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Digest>,
}

/// The code that a suite can reach, as indices into [`Inventory::parts`].
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Reach {
    /// What counts for each of its tests.
    pub shared: Vec<u32>,
    /// In the order of [`Suite::tests`].
    pub tests: Vec<TestCode>,
}

impl Reach {
    /// Some come more than once.
    pub fn parts(&self) -> impl Iterator<Item = u32> {
        self.shared.iter().chain(self.tests.iter().flat_map(|test| &test.parts)).copied()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestCode {
    /// Of its name, steps and settings.
    pub steps: Digest,
    /// What it reaches beyond the shared parts.
    pub parts: Vec<u32>,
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
    /// Sorted indices into [`Inventory::files`]: the suite file, the init files above it, and
    /// whatever they import or name, transitively.
    pub depends_on: Vec<u32>,
    /// Its code, whatever values the products' variables have.
    pub reach: Reach,
    /// For the products whose values rule out some import.
    pub reach_by_product: BTreeMap<String, Reach>,
    /// Tests are made at run time, so the reported names say nothing about `tests`.
    pub generates_tests: bool,
    /// Why `tests` or `depends_on` may be incomplete. Such a suite always runs, whole.
    pub doubt: Option<String>,
}

/// A test or task as Robot sees it before the run: variables are not resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Test {
    pub name: String,
    pub tags: Vec<String>,
}

/// With a path after it, takes the place of a selection's id in a run that began after that file
/// had changed.
pub const CHANGED_AFTER_SELECTION: &str = "changed after the selection: ";

/// What one Robot output file reports.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct RobotOutput {
    /// The distinct selection ids in the metadata of its suites.
    pub selections: Vec<String>,
    /// Such as `7.1.1`.
    pub robot_version: String,
    pub dry_run: bool,
    /// The suites that hold tests themselves, in the order of the file.
    pub suites: Vec<SuiteResult>,
}

impl RobotOutput {
    /// What still counts of a run that is not known in full.
    pub fn failures_only(mut self) -> Self {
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
