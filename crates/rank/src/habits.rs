//! What only whole builds show of a test: whether it fails alone, and with which changes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use testsieve_core::history::{Batch, PastOutcome};

use crate::wang::HeatMap;

#[derive(Default, Serialize, Deserialize)]
pub struct Habits {
    pub heat: HeatMap,
    /// By test, the builds in which it failed alone, and all in which it failed.
    failures: BTreeMap<String, (u32, u32)>,
}

impl Habits {
    pub fn observe(&mut self, build: &[Batch]) {
        self.heat.observe(build);
        let results = build.iter().flat_map(|batch| &batch.results);
        let failed: BTreeSet<&String> = results
            .filter(|result| result.outcome == PastOutcome::Fail)
            .map(|result| &result.test)
            .collect();
        for test in &failed {
            let (alone, all) = self.failures.entry(test.to_string()).or_default();
            (*alone, *all) = (*alone + u32::from(failed.len() == 1), *all + 1);
        }
    }

    /// `None` for a test that never failed.
    pub fn alone(&self, test: &str) -> Option<f64> {
        self.failures.get(test).map(|(alone, all)| f64::from(*alone) / f64::from(*all))
    }

    pub fn heats(&self, changes: &[String], tests: &[&str]) -> Vec<f64> {
        let question = self.heat.question(changes);
        tests.iter().map(|test| question.heat(test)).collect()
    }
}
