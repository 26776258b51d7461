//! The tests that a product has, with an id of the code of each.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::patterns::Patterns;
use crate::priorities::Priorities;
use crate::rule::changes::{Pieces, pieces_of};
use crate::suite::Piece;
use crate::time::Micros;
use crate::{Digest, Fields, File, FileList};

/// The id of a file that a product's fingerprint speaks for.
pub const BUILT: &str = "built";
/// Ends the id of a test file that git does not track.
pub const UNTRACKED_MARK: &str = "+untracked";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub root: String,
    pub max_age: Micros,
    pub reuse_skips: bool,
    pub components: Vec<String>,
    pub shadow: bool,
    pub full_run_branches: Vec<String>,
    #[serde(default)]
    pub priorities: Priorities,
    /// As in [`crate::suite::Inventory`], for all products.
    pub files: FileList,
    #[serde(rename = "parts")]
    pub pieces: Vec<Piece>,
    #[serde(default)]
    pub separate: Vec<u32>,
    /// The metafiles, each with an id of its whole content, since a test reads it whole.
    #[serde(default)]
    pub metafiles: FileList,
    /// A digest of each step and of each rig's variables, by the name under which a run uses it.
    #[serde(default)]
    pub settings: BTreeMap<String, Digest>,
    /// Patterns of the files that the product's fingerprint speaks for.
    #[serde(default)]
    pub built: Vec<String>,
    /// Patterns of the variables and files that may differ in every run.
    #[serde(default)]
    pub volatile: Vec<String>,
    /// Whatever touches a rig happens inside an observed run.
    #[serde(default)]
    pub observes_all: bool,
    pub sets: Vec<PlannedSet>,
    pub suites: Vec<PlannedSuite>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedSet {
    pub name: String,
    pub always: bool,
    pub inputs: FileList,
    /// Indices into [`Plan::sets`]: those that run before it, directly or through others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedSuite {
    pub path: String,
    pub name: String,
    /// A digest of its settings, and of the settings of the init files above it.
    pub code: Digest,
    /// Indices into [`Plan::files`]: its own file, and the init files above it.
    pub files: Vec<u32>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub generates_tests: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// All of the file's tests, in its order.
    pub tests: Vec<PlannedTest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedTest {
    pub name: String,
    /// A digest of the suite's `code` and the test's steps, but not of its position.
    pub code: Digest,
    /// Indices into [`Plan::sets`]; none when the product does not run this test.
    pub sets: Vec<u32>,
    /// Runs, and is skipped, on its own.
    #[serde(default, skip_serializing_if = "is_false")]
    pub atomic: bool,
    /// Tagged `robot:skip`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub skipped: bool,
    /// Depends on more of the image than it executes.
    #[serde(default, skip_serializing_if = "is_false")]
    pub whole_image: bool,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The tests of one suite and set that run, pass and are skipped together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unit {
    pub key: Digest,
    pub suite: usize,
    pub set: usize,
    /// Indices into the suite's tests.
    pub tests: Vec<usize>,
}

impl PlannedSuite {
    pub fn full_name(&self, test: usize) -> String {
        [&self.name, ".", &self.tests[test].name].concat()
    }

    /// The digest that a failure is recorded against. `None` is a test unknown to the plan, whose
    /// failure counts for the whole suite. Other tests, units and positions do not affect it.
    pub fn code_of(&self, test: Option<usize>) -> Digest {
        test.map_or(self.code, |test| self.tests[test].code)
    }
}

impl Plan {
    /// Why everything runs on `branch`, if it does.
    pub fn forces_full_run(&self, branch: Option<&str>) -> Option<String> {
        let patterns = Patterns::parse(&self.full_run_branches).unwrap_or_default();
        // Jenkins puts `origin/` or `refs/heads/` in front, depending on the kind of job.
        let matching = branch.filter(|branch| {
            crate::path::tails(branch).any(|name| patterns.matches_from_root(name))
        });
        matching
            .map(|branch| format!("on the branch {branch}"))
            .or(self.shadow.then(|| "shadow mode".into()))
    }

    /// Whether every index points at something. A plan from outside may be damaged.
    pub fn is_consistent(&self) -> bool {
        self.pieces.is_sorted_by_key(|piece| piece.file)
            && self.pieces.iter().all(|piece| (piece.file as usize) < self.files.len())
            && self
                .sets
                .iter()
                .flat_map(|set| &set.after)
                .all(|at| (*at as usize) < self.sets.len())
            && self.suites.iter().all(|suite| {
                suite.files.iter().all(|file| (*file as usize) < self.files.len())
                    && suite
                        .tests
                        .iter()
                        .flat_map(|test| &test.sets)
                        .all(|set| (*set as usize) < self.sets.len())
            })
    }

    /// Whether function coverage may speak for the unit.
    pub fn may_measure(&self, unit: &Unit) -> bool {
        let suite = &self.suites[unit.suite];
        suite.doubt.is_none()
            && !self.sets[unit.set].always
            && unit.tests.iter().any(|test| !suite.tests[*test].skipped)
            && !self.reads_whole_image(unit)
    }

    /// Whether the unit can notice any byte of the artifacts, stamps included.
    pub fn reads_whole_image(&self, unit: &Unit) -> bool {
        unit.tests.iter().any(|test| self.suites[unit.suite].tests[*test].whole_image)
    }

    /// Names a unit that waits for a place in a budget, whatever its code is.
    pub fn waiting_name(&self, unit: &Unit) -> Digest {
        let (suite, set) = (&self.suites[unit.suite], &self.sets[unit.set]);
        let own = Some(&suite.tests[unit.tests[0]]).filter(|test| test.atomic);
        let test = own.map_or("", |test| &test.name);
        Fields::default().text(&suite.path).text(&set.name).text(test).finish()
    }

    /// Whether the unit is in one of `sets`. An empty list means all sets.
    pub fn is_in(&self, unit: &Unit, sets: &[String]) -> bool {
        sets.is_empty() || sets.contains(&self.sets[unit.set].name)
    }

    /// Empty for a file that is absent, is no Robot file, or is unreadable.
    pub fn pieces_of(&self, file: &str) -> Pieces<'_> {
        let index = self.files.binary_search_by(|own| own.path.as_str().cmp(file));
        index.map(|index| pieces_of(&self.pieces, index)).unwrap_or_default()
    }

    pub fn has_pieces(&self, file: &str) -> bool {
        let index = self.files.binary_search_by(|own| own.path.as_str().cmp(file));
        index.is_ok_and(|at| self.pieces.binary_search_by_key(&at, |it| it.file as usize).is_ok())
    }

    /// Whether the file cannot affect other suites: it is absent, or listed in `separate`.
    pub fn is_absent_or_separate(&self, file: &str) -> bool {
        let index = self.files.binary_search_by(|own| own.path.as_str().cmp(file)).ok();
        index.is_none_or(|index| self.separate.binary_search(&(index as u32)).is_ok())
    }

    pub fn files_of<'a>(&'a self, suite: &'a PlannedSuite) -> impl Iterator<Item = &'a File> {
        suite.files.iter().map(|file| &self.files[*file as usize])
    }

    /// In the order of the suites.
    pub fn units(&self) -> Vec<Unit> {
        let inputs: Vec<Digest> = self.sets.iter().map(|set| set.inputs.digest()).collect();
        let mut units = Vec::new();
        for (suite_index, suite) in self.suites.iter().enumerate() {
            let mut groups: BTreeMap<(usize, Option<usize>), Vec<usize>> = BTreeMap::new();
            for (index, test) in suite.tests.iter().enumerate() {
                for &set in &test.sets {
                    groups
                        .entry((set as usize, test.atomic.then_some(index)))
                        .or_default()
                        .push(index);
                }
            }
            // Tests that share state may be affected by any other test of their file.
            let whole = OnceCell::new();
            let of_all = || {
                let mut all = Fields::default();
                suite.tests.iter().fold(&mut all, |all, test| all.digest(test.code)).finish()
            };
            units.extend(groups.into_iter().map(|((set, atomic), tests)| {
                let mut key = Fields::default();
                key.digest(inputs[set]).number(self.reuse_skips.into());
                if let Some(test) = atomic {
                    key.digest(suite.tests[test].code);
                } else {
                    key.digest(*whole.get_or_init(of_all));
                    tests.iter().fold(&mut key, |key, test| key.number(*test as u64));
                }
                Unit { key: key.finish(), suite: suite_index, set, tests }
            }));
        }
        units
    }
}
