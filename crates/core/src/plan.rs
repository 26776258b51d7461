//! The tests that a product has, with an id of the code of each.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Granularity, Patterns, Product, Unclaimed};
use crate::priorities::Priorities;
use crate::rule::changes::{Pieces, pieces_of};
use crate::sets::TestSets;
use crate::suite::{Inventory, Part, Piece, Suite};
use crate::time::Micros;
use crate::{Digest, Fields, File, FileList, tags};

/// Stands for the tests of a suite that could not be read.
const ALL_TESTS: &str = "*";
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
    /// As in [`Inventory`], for all products.
    pub files: FileList,
    pub parts: Vec<Part>,
    #[serde(default)]
    pub separate: Vec<u32>,
    /// Each as a whole, which is how a test reads it.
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
    /// Of its settings, and of those of the init files above it.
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
    /// Of the suite's `code` and its own steps. Its position is no part of it.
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

    /// What a failure is booked against; `None` is a test that the plan does not know, and speaks
    /// for all. No other test, no grouping into units and no position has a part in it.
    pub fn code_of(&self, test: Option<usize>) -> Digest {
        test.map_or(self.code, |test| self.tests[test].code)
    }
}

impl Plan {
    /// `ids` are those of the inventory's files; `set_inputs` the files that match a set's `inputs`.
    pub fn new(
        config: &Config,
        product: &Product,
        inventory: &Inventory,
        ids: Vec<String>,
        mut set_inputs: BTreeMap<&str, FileList>,
    ) -> Self {
        let listed: Vec<File> =
            inventory.files.iter().zip(ids).map(|(path, id)| File::new(path, id, ())).collect();
        let files = FileList::from(listed);
        let all_sets = TestSets::new(config, inventory);
        let mut sets = Vec::new();
        let mut sets_of_suite = vec![Vec::new(); inventory.suites.len()];
        for (&name, suites) in all_sets.suites.iter().filter(|(name, _)| product.uses_set(name)) {
            for &suite in suites {
                sets_of_suite[suite].push((sets.len() as u32, name));
            }
            let always = all_sets.configured(name).is_some_and(|set| set.always);
            sets.push(PlannedSet {
                name: name.into(),
                always,
                inputs: set_inputs.remove(name).unwrap_or_default(),
                after: all_sets.planned_before(product, name),
            });
        }

        let mut launch = Fields::default();
        launch.text(config.test_root()).text(config.python_path().join("\n"));
        let launch = launch.finish();
        let plan_suite = |(suite, sets): (&Suite, &Vec<(u32, &str)>)| {
            let mut code = Fields::default();
            code.digest(launch).text(&suite.path).digest(suite.settings);
            if suite.generates_tests {
                // The product's tags choose among the tests that the suite makes.
                code.text(product.include.join("\n")).text(product.exclude.join("\n"));
            }
            if suite.doubt.is_some() {
                suite.files.iter().fold(&mut code, |code, it| code.text(&files[*it as usize].id));
            }
            let code = code.finish();
            let tests = plan_tests(config, product, &all_sets, suite, sets, code);
            PlannedSuite {
                path: suite.path.clone(),
                name: suite.name.clone(),
                code,
                files: suite.files.clone(),
                generates_tests: suite.generates_tests,
                doubt: suite.doubt.clone(),
                tests,
            }
        };
        let suites = inventory.suites.iter().zip(&sets_of_suite).map(plan_suite);
        let suites: Vec<_> =
            suites.filter(|suite| suite.tests.iter().any(|test| !test.sets.is_empty())).collect();
        crate::run::add_machines_to_inputs(config, &mut sets, &suites);
        Self {
            root: config.test_root().into(),
            max_age: config.max_age.0,
            reuse_skips: config.tests.reuse_skips,
            components: product.components(),
            shadow: config.full_run.shadow,
            full_run_branches: config
                .full_run
                .branches
                .iter()
                .map(|pattern| pattern.as_str().into())
                .collect(),
            priorities: Priorities::default(),
            files,
            // Each test has its own code.
            parts: Vec::from_iter(
                inventory.parts.iter().filter(|part| Piece::of(&part.name) != Piece::Test).cloned(),
            ),
            separate: inventory.separate.clone(),
            metafiles: FileList::default(),
            settings: config.run_settings(),
            built: product.built_patterns().chain(texts(&config.stamp_files)).collect(),
            volatile: texts(&config.tests.volatile).collect(),
            observes_all: config.unclaimed == Unclaimed::Observe,
            sets,
            suites,
        }
    }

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
        self.parts.is_sorted_by_key(|part| part.file)
            && self.parts.iter().all(|part| (part.file as usize) < self.files.len())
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
    pub fn may_trace(&self, unit: &Unit) -> bool {
        let suite = &self.suites[unit.suite];
        suite.doubt.is_none()
            && !self.sets[unit.set].always
            && unit.tests.iter().any(|test| !suite.tests[*test].skipped)
            && !self.reads_whole_image(unit)
    }

    /// Whether it can notice any byte of the artifacts, stamps included.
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

    /// No `sets` means all.
    pub fn is_in(&self, unit: &Unit, sets: &[String]) -> bool {
        sets.is_empty() || sets.contains(&self.sets[unit.set].name)
    }

    /// None for a file that is absent, no Robot file, or unreadable.
    pub fn pieces_of(&self, file: &str) -> Pieces<'_> {
        let index = self.files.binary_search_by(|own| own.path.as_str().cmp(file));
        index.map(|index| pieces_of(&self.parts, index)).unwrap_or_default()
    }

    pub fn has_pieces(&self, file: &str) -> bool {
        let index = self.files.binary_search_by(|own| own.path.as_str().cmp(file));
        index.is_ok_and(|at| self.parts.binary_search_by_key(&at, |it| it.file as usize).is_ok())
    }

    /// Whether the file says nothing to other suites: it is a suite that keeps to itself, or none.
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
            // Tests that share state may feel any other test of their file.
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

fn texts(patterns: &Patterns) -> impl Iterator<Item = String> {
    patterns.iter().map(|pattern| pattern.as_str().into())
}

/// `code` is that of their suite.
fn plan_tests(
    config: &Config,
    product: &Product,
    all_sets: &TestSets,
    suite: &Suite,
    sets: &[(u32, &str)],
    code: Digest,
) -> Vec<PlannedTest> {
    let whole = suite.doubt.is_some() || suite.generates_tests;
    if suite.tests.is_empty() && suite.doubt.is_some() {
        let sets = sets.iter().map(|(index, _)| *index).collect();
        return vec![PlannedTest {
            name: ALL_TESTS.into(),
            code,
            sets,
            atomic: false,
            skipped: false,
            whole_image: false,
        }];
    }
    let planned = suite.tests.iter().map(|test| {
        let runs = |name: &str| suite.doubt.is_some() || all_sets.runs(product, name, test);
        let mut own = Fields::default();
        own.digest(code).digest(test.steps);
        // Any `[Tags]` of its own takes the default tags from a test, reserved ones too.
        test.tags.iter().filter(|tag| tags::may_be_reserved(tag)).fold(&mut own, Fields::text);
        PlannedTest {
            name: test.name.clone(),
            code: own.finish(),
            sets: sets.iter().filter(|(_, name)| runs(name)).map(|(index, _)| *index).collect(),
            atomic: !whole
                && (config.tests.granularity == Granularity::Test
                    || tags::has(&test.tags, "testsieve:atomic")),
            skipped: tags::has(&test.tags, "robot:skip"),
            whole_image: tags::has(&test.tags, crate::trace::WHOLE_IMAGE_TAG),
        }
    });
    planned.collect()
}
