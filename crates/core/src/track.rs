//! A test's last runs on one product, and what they say of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const RUNS_KEPT: usize = 10;
/// Breaking and mending a test takes two.
const FLIPS_OF_A_FLAKY_TEST: usize = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It has no result yet.
    #[default]
    New,
    Stable,
    Failing,
    /// It passes again after a failure.
    Recovering,
    /// It passed and failed on the same build, or keeps changing between the two.
    Flaky,
}

/// Oldest first: whether it failed, and a number for its build and test code, or 0 if unknown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Track(Vec<(bool, u32)>);

impl Track {
    pub fn add(&mut self, failed: bool, subject: u32) {
        self.0.push((failed, subject));
        self.0.drain(..self.0.len().saturating_sub(RUNS_KEPT));
    }

    pub fn status(&self) -> Status {
        let runs = &self.0;
        let flips = runs.windows(2).filter(|pair| pair[0].0 != pair[1].0).count();
        let contradicts = |&(failed, subject): &(bool, u32)| {
            failed && subject != 0 && runs.contains(&(false, subject))
        };
        match runs.last() {
            None => Status::New,
            _ if flips >= FLIPS_OF_A_FLAKY_TEST || runs.iter().any(contradicts) => Status::Flaky,
            Some((true, _)) => Status::Failing,
            _ if flips > 0 => Status::Recovering,
            _ => Status::Stable,
        }
    }
}
