//! The four types of tests, and a forest for each test that has failed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use testsieve_core::history::Batch;

use super::classify::{Classifier, Method, cross_validate, predicts_failure};
use super::measures::Confusion;
use super::modules_of;
use super::table::{Run, Table};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Type {
    /// Never executed. So is a test that the history does not name.
    I,
    /// Executed, and never failed.
    II,
    /// Has failed, and its forest is good: for passes, MCC from 0.4 and F-measure from 0.75.
    #[serde(rename = "III-a")]
    IIIa,
    /// Has failed, and the changed modules do not tell when.
    #[serde(rename = "III-b")]
    IIIb,
}

impl Type {
    /// `forest` is the cross-validation of a test that has failed.
    pub(super) fn of(runs: &[Run], forest: Option<Confusion>) -> Self {
        match forest.map(Confusion::of_success) {
            Some(success) if success.mcc >= 0.4 && success.f_measure >= 0.75 => Self::IIIa,
            Some(_) => Self::IIIb,
            None if runs.is_empty() => Self::I,
            None => Self::II,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(["I", "II", "III-a", "III-b"][*self as usize])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Recommendation {
    pub predicted_to_fail: bool,
    pub kind: Type,
    /// The forest's chance of failure. Zero for types I and II, which have no forest.
    pub score: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recommender {
    /// The modules that forests name by index.
    modules: BTreeMap<usize, String>,
    never_failed: BTreeSet<String>,
    forests: BTreeMap<String, (Type, Classifier)>,
}

impl Recommender {
    /// `history` is oldest first. The same history gives the same result.
    pub fn fit(history: &[Batch]) -> Self {
        let table = Table::of(history);
        let fit = |(test, runs): (&&str, &Vec<Run>)| {
            let kind = Type::of(runs, Some(cross_validate(&table, runs, Method::Forest)));
            (test.to_string(), (kind, Classifier::fit(&table, runs, Method::Forest)))
        };
        let forests: BTreeMap<_, _> =
            table.tests.par_iter().filter(|(_, runs)| has_failed(runs)).map(fit).collect();
        let used = forests.values().flat_map(|(_, forest)| &forest.modules);
        let passing = table.tests.iter().filter(|(_, runs)| !runs.is_empty() && !has_failed(runs));
        Self {
            modules: used.map(|module| (*module, table.modules[*module].to_owned())).collect(),
            never_failed: passing.map(|(test, _)| test.to_string()).collect(),
            forests,
        }
    }

    /// One for each of `tests`, in their order.
    pub fn recommend(&self, changes: &[String], tests: &[&str]) -> Vec<Recommendation> {
        let names = modules_of(changes);
        let changed = self.modules.iter().filter(|(_, name)| names.contains(name.as_str()));
        let changed: BTreeSet<usize> = changed.map(|(module, _)| *module).collect();
        let recommend = |test: &&str| {
            let (kind, score) = match self.forests.get(*test) {
                Some((kind, forest)) => (*kind, forest.chance(|module| changed.contains(&module))),
                None if self.never_failed.contains(*test) => (Type::II, 0.0),
                None => (Type::I, 0.0),
            };
            Recommendation { predicted_to_fail: predicts_failure(score), kind, score }
        };
        tests.iter().map(recommend).collect()
    }
}

pub(super) fn has_failed(runs: &[Run]) -> bool {
    runs.iter().any(|run| run.failed)
}
