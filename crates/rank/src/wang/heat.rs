//! How often each test failed when each module had changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use testsieve_core::history::{Batch, PastOutcome};

use super::modules_of;

pub(super) const MOST_CELLS: usize = 100_000;
pub(super) const MOST_MODULES: usize = 4_000;

/// Past its limits it forgets the modules that changed longest ago, and the coldest cells.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HeatMap {
    modules: BTreeMap<String, Row>,
    /// Rows name tests by these numbers, which keeps the stored map small.
    tests: BTreeMap<String, u32>,
    next_test: u32,
    builds: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Row {
    /// The runs in which the module had changed.
    runs: u32,
    last_build: u32,
    failures: BTreeMap<u32, u32>,
}

/// The heat of all tests for one list of changes.
pub struct Question<'a> {
    tests: &'a BTreeMap<String, u32>,
    failures: HashMap<u32, u64>,
    runs: u64,
}

impl Question<'_> {
    /// The sum of the test's column over the changed modules.
    pub fn failures(&self, test: &str) -> u64 {
        self.tests.get(test).and_then(|test| self.failures.get(test)).copied().unwrap_or(0)
    }

    /// That sum as a share of the largest that it could be, so tests keep the paper's order.
    pub fn heat(&self, test: &str) -> f64 {
        self.failures(test) as f64 / self.runs.max(1) as f64
    }
}

impl HeatMap {
    /// Takes the batches of one build. Each product counts as a run, with its own changes.
    pub fn observe(&mut self, build: &[Batch]) {
        self.observe_each(build);
    }

    pub(super) fn observe_each<'a>(&mut self, build: impl IntoIterator<Item = &'a Batch>) {
        self.builds += 1;
        let mut runs: BTreeMap<&str, (BTreeSet<&str>, BTreeSet<&str>)> = BTreeMap::new();
        for batch in build {
            let (modules, failed) = runs.entry(&batch.product).or_default();
            modules.append(&mut modules_of(&batch.changes));
            let failures =
                batch.results.iter().filter(|result| result.outcome == PastOutcome::Fail);
            failed.extend(failures.map(|result| result.test.as_str()));
        }
        for (modules, failed) in runs.values() {
            // When nearly all changed and nearly all failed, no module is to blame.
            if !modules.is_empty() && modules.len() * failed.len() <= MOST_CELLS / 2 {
                self.count(modules, failed);
            }
        }
        self.forget();
    }

    /// From 0 to 1: how much the test tends to fail when these files change.
    pub fn heat(&self, test: &str, changes: &[String]) -> f64 {
        let Some(test) = self.tests.get(test) else { return 0.0 };
        let (mut failures, mut runs) = (0.0, 0.0);
        for row in self.rows(changes) {
            failures += f64::from(row.failures.get(test).copied().unwrap_or(0));
            runs += f64::from(row.runs);
        }
        failures / f64::max(runs, 1.0)
    }

    /// For asking about many tests.
    pub fn question(&self, changes: &[String]) -> Question<'_> {
        let mut question = Question { tests: &self.tests, failures: HashMap::default(), runs: 0 };
        for row in self.rows(changes) {
            question.runs += u64::from(row.runs);
            for (test, failures) in &row.failures {
                *question.failures.entry(*test).or_default() += u64::from(*failures);
            }
        }
        question
    }

    /// Module, test and failures, for the cells that are not zero.
    pub fn cells(&self) -> Vec<(&str, &str, u32)> {
        let names: HashMap<u32, &str> =
            self.tests.iter().map(|(name, test)| (*test, name.as_str())).collect();
        let mut cells = Vec::new();
        for (module, row) in &self.modules {
            let named = |(test, count): (_, &u32)| Some((&**module, *names.get(test)?, *count));
            cells.extend(row.failures.iter().filter_map(named));
        }
        cells
    }

    fn rows(&self, changes: &[String]) -> impl Iterator<Item = &Row> {
        modules_of(changes).into_iter().filter_map(|module| self.modules.get(module))
    }

    fn count(&mut self, modules: &BTreeSet<&str>, failed: &BTreeSet<&str>) {
        let number = |test: &&str| {
            *self.tests.entry(test.to_string()).or_insert_with(|| {
                self.next_test += 1;
                self.next_test
            })
        };
        let failed: Vec<u32> = failed.iter().map(number).collect();
        for module in modules {
            let row = self.modules.entry(module.to_string()).or_default();
            row.runs += 1;
            row.last_build = self.builds;
            failed.iter().for_each(|test| *row.failures.entry(*test).or_default() += 1);
        }
    }

    /// Goes a quarter below the limits, so that it is seldom needed.
    fn forget(&mut self) {
        let cells: usize = self.modules.values().map(|row| row.failures.len()).sum();
        if cells <= MOST_CELLS && self.modules.len() <= MOST_MODULES {
            return;
        }
        let mut rows: Vec<_> = std::mem::take(&mut self.modules).into_iter().collect();
        rows.sort_by_key(|(_, row)| Reverse((row.last_build, row.runs)));
        rows.truncate(MOST_MODULES / 4 * 3);
        let mut cells = Vec::new();
        for (place, (_, row)) in rows.iter().enumerate() {
            cells.extend(row.failures.iter().map(|(test, count)| (Reverse(*count), place, *test)));
        }
        cells.sort_unstable();
        let (kept, dropped) = cells.split_at(cells.len().min(MOST_CELLS / 4 * 3));
        for (_, place, test) in dropped {
            rows[*place].1.failures.remove(test);
        }
        let used: HashSet<u32> = kept.iter().map(|(.., test)| *test).collect();
        self.tests.retain(|_, test| used.contains(test));
        self.modules = rows.into_iter().collect();
    }
}
