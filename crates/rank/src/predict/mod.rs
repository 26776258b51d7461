//! Each test's chance of failing, learned from history.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use testsieve_core::history::{Batch, Cause, Verdict};
use testsieve_core::time::Micros;

/// The scope of what is known across products. No product has this name.
pub const SHARED: &str = "\u{1}";

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub chance: f64,
    /// Always above zero.
    pub seconds: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    pub product: &'a str,
    /// Zero if unknown.
    pub time: Micros,
    pub changes: &'a [String],
    pub tests: &'a [(&'a str, Cause)],
}

#[derive(Debug, Default)]
pub struct Memory {
    scopes: HashMap<String, HashMap<String, (f64, f64, bool)>>,
}

impl Memory {
    pub fn observe(&mut self, batch: &Batch) {
        let scope = self.scopes.entry(batch.product.clone()).or_default();
        for result in batch.results.iter().filter(|result| result.outcome != Verdict::Skip) {
            let row = scope.entry(result.test.clone()).or_insert((0.1, 1.0, true));
            let failed = f64::from(result.outcome == Verdict::Fail);
            *row = (0.7 * row.0 + 0.3 * failed, result.seconds, true);
        }
    }

    pub fn estimate(&self, _: &Model, question: &Question) -> Vec<Estimate> {
        let scope = self.scopes.get(question.product);
        let estimate = |(test, _): &(&str, Cause)| {
            let row = scope.and_then(|scope| scope.get(*test)).unwrap_or(&(0.1, 1.0, false));
            Estimate { chance: row.0.max(0.001), seconds: row.1.max(0.001) }
        };
        question.tests.iter().map(estimate).collect()
    }

    pub fn load(&mut self, scope: &str, key: &str, text: &str) {
        if let Some((Ok(rate), Ok(seconds))) =
            text.split_once(' ').map(|(a, b)| (a.parse(), b.parse()))
        {
            self.scopes.entry(scope.into()).or_default().insert(key.into(), (rate, seconds, false));
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = (&str, &str, String)> {
        self.scopes.iter().flat_map(|(scope, rows)| {
            let changed = rows.iter().filter(|(_, row)| row.2);
            changed.map(move |(key, row)| (&**scope, &**key, format!("{} {}", row.0, row.1)))
        })
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Model {}

#[derive(Debug, Default)]
pub struct Learner {
    memory: Memory,
    model: Model,
}

impl Learner {
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn learn(&mut self, build: &[Batch]) {
        build.iter().for_each(|batch| self.memory.observe(batch));
    }

    pub fn refit_if_due(&mut self) {}

    pub fn refit(&mut self) {}
}
