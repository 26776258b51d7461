//! All that the paper reports, for one history and one list of changes.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::Serialize;
use testsieve_core::history::Batch;

use super::classify::{Classifier, Method, cross_validate, predicts_failure};
use super::measures::Confusion;
use super::recommender::has_failed;
use super::table::{Run, Table, builds_of};
use super::{HeatMap, Measures, Rule, Type, modules_of, rules};

#[derive(Debug, Serialize)]
pub struct Report {
    pub builds: usize,
    pub modules: usize,
    pub changed_modules: Vec<String>,
    /// Those of them that never changed in the history, which can say nothing of them.
    pub unknown_modules: Vec<String>,
    /// In the recommended order: by `changed_sum`, then by `sum`, then by failures.
    pub tests: Vec<TestReport>,
    pub heat_map: Vec<Cell>,
    pub rules: Vec<Rule>,
}

#[derive(Debug, Serialize)]
pub struct Cell {
    pub module: String,
    pub test: String,
    pub failures: u32,
}

#[derive(Debug, Serialize)]
pub struct TestReport {
    pub test: String,
    #[serde(rename = "type")]
    pub kind: Type,
    /// The builds in which it was executed.
    pub runs: usize,
    pub failures: usize,
    /// Of its column in the heat map.
    pub sum: u64,
    /// The same, over the changed modules.
    pub changed_sum: u64,
    /// The forest's chance that it fails on the changes.
    pub score: f64,
    pub predicted_to_fail: bool,
    /// What its classifiers look at.
    pub modules: Vec<String>,
    /// Null for a test that never failed.
    pub random_forest: Option<Quality>,
    pub naive_bayes: Option<Quality>,
}

/// From ten-fold cross-validation, for each class.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Quality {
    pub pass: Measures,
    pub fail: Measures,
}

impl From<Confusion> for Quality {
    fn from(confusion: Confusion) -> Self {
        Self { pass: confusion.of_success(), fail: confusion.of_failure() }
    }
}

impl Report {
    /// `changes` are files, or modules by their names.
    pub fn of(history: &[Batch], changes: &[String]) -> Self {
        let table = Table::of(history);
        let is_known = |module: &str| table.modules.binary_search(&module).is_ok();
        let as_change =
            |name: &String| if is_known(name) { format!("{name}/") } else { name.clone() };
        let changes: Vec<String> = changes.iter().map(as_change).collect();
        let changed = modules_of(&changes);
        let mut map = HeatMap::default();
        builds_of(history).into_iter().for_each(|build| map.observe_each(build));
        let everything: Vec<String> = table.modules.iter().map(|name| format!("{name}/")).collect();
        let (all, selected) = (map.question(&everything), map.question(&changes));

        let of_test = |(test, runs): (&&str, &Vec<Run>)| {
            let validate = |method| has_failed(runs).then(|| cross_validate(&table, runs, method));
            let (forest, classifier) =
                (validate(Method::Forest), Classifier::fit(&table, runs, Method::Forest));
            let score = classifier.chance(|module| changed.contains(table.modules[module]));
            TestReport {
                test: test.to_string(),
                kind: Type::of(runs, forest),
                runs: runs.len(),
                failures: runs.iter().filter(|run| run.failed).count(),
                sum: all.failures(test),
                changed_sum: selected.failures(test),
                score,
                predicted_to_fail: predicts_failure(score),
                modules: classifier
                    .modules
                    .iter()
                    .map(|module| table.modules[*module].into())
                    .collect(),
                random_forest: forest.map(Quality::from),
                naive_bayes: validate(Method::Bayes).map(Quality::from),
            }
        };
        let mut tests: Vec<TestReport> = table.tests.par_iter().map(of_test).collect();
        tests.sort_by_key(|test| Reverse((test.changed_sum, test.sum, test.failures, test.kind)));
        let mut rules: Vec<Rule> = table
            .tests
            .iter()
            .flat_map(|(test, runs)| rules::of_test(&table, test, runs))
            .collect();
        rules::sort(&mut rules);
        let cell = |(module, test, failures): (&str, &str, u32)| Cell {
            module: module.into(),
            test: test.into(),
            failures,
        };
        Self {
            builds: table.builds.len(),
            modules: table.modules.len(),
            changed_modules: changed.iter().map(|module| module.to_string()).collect(),
            unknown_modules: changed
                .iter()
                .filter(|module| !is_known(module))
                .map(|module| module.to_string())
                .collect(),
            tests,
            heat_map: map.cells().into_iter().map(cell).collect(),
            rules,
        }
    }
}
