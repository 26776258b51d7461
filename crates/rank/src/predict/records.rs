//! What is kept of a test and of a product, and how a result changes it.

use serde::{Deserialize, Serialize};
use testsieve_core::time::Micros;

use super::tally::{Before, Clock, Mean, Rates};
use super::words::Mention;

/// One pass or failure.
pub struct Run {
    pub failed: bool,
    pub before: Before,
    pub seconds: Option<f32>,
    pub time: Micros,
    /// By the product's clock.
    pub build: u32,
    /// By the clock of all products.
    pub shared_build: u32,
    pub mention: Mention,
}

/// Passing and failing runs are timed apart: a failure may end at once, or wait for a timeout.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Durations {
    pub passing: Mean,
    pub failing: Mean,
}

impl Durations {
    fn push(&mut self, run: &Run, keep: f32) {
        let mean = if run.failed { &mut self.failing } else { &mut self.passing };
        if let Some(seconds) = run.seconds {
            mean.push(seconds, keep);
        }
    }
}

/// A test on one product.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Test {
    pub runs: u32,
    /// A set bit is a failure. The lowest is the latest run.
    pub outcomes: u64,
    /// The product's builds of the latest runs, newest first, and then zeros.
    pub ran_in: [u32; 6],
    pub failed_in: [u32; 4],
    pub shared_build: u32,
    pub time: Micros,
    pub fast: Mean,
    pub medium: Mean,
    pub slow: Rates,
    pub recent_durations: Durations,
    pub durations: Durations,
    pub usual_mention: Mean,
    pub usual_last_mention: Mean,
}

impl Test {
    pub fn before(&self) -> Before {
        match (self.runs, self.outcomes & 1) {
            (0, _) => Before::Nothing,
            (_, 0) => Before::Passed,
            _ => Before::Failed,
        }
    }

    /// How many of the latest runs went the same way, up to 64.
    pub fn streak(&self) -> u32 {
        self.outcomes.trailing_ones().max(self.outcomes.trailing_zeros()).min(self.runs)
    }

    /// How often the outcome changed in the last 16 runs.
    pub fn flips(&self) -> u32 {
        let pairs = self.runs.saturating_sub(1).min(16);
        ((self.outcomes ^ self.outcomes >> 1) & ((1 << pairs) - 1)).count_ones()
    }

    pub fn record(&mut self, run: &Run) {
        fn prepend(builds: &mut [u32], build: u32) {
            builds.rotate_right(1);
            builds[0] = build;
        }
        self.runs = self.runs.saturating_add(1);
        self.outcomes = self.outcomes << 1 | u64::from(run.failed);
        prepend(&mut self.ran_in, run.build);
        if run.failed {
            prepend(&mut self.failed_in, run.build);
        }
        self.shared_build = run.shared_build;
        self.time = run.time;
        self.fast.push(run.failed, 0.5);
        self.medium.push(run.failed, 0.85);
        self.slow.fade(0.98);
        self.slow.add(run.before, run.failed);
        self.recent_durations.push(run, 0.3);
        self.durations.push(run, 0.85);
        self.usual_mention.push(run.mention.weight, 0.95);
        self.usual_last_mention.push(run.mention.last, 0.95);
    }
}

/// A test on all products. Its rates fade once for each build that runs it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Siblings {
    pub build: u32,
    /// The latest build in which it began to fail somewhere.
    pub broke_in: u32,
    /// The latest build in which it ceased to fail somewhere.
    pub recovered_in: u32,
    pub fast: Rates,
    pub medium: Mean,
    pub slow: Rates,
    pub durations: Durations,
}

impl Siblings {
    pub fn record(&mut self, run: &Run) {
        if run.shared_build > self.build {
            self.build = run.shared_build;
            self.fast.fade(0.3);
            self.medium.fade(0.85);
            self.slow.fade(0.98);
        }
        match (run.before == Before::Failed, run.failed) {
            (false, true) => self.broke_in = self.build,
            (true, false) => self.recovered_in = self.build,
            _ => {}
        }
        self.fast.add(run.before, run.failed);
        self.medium.add(run.failed);
        self.slow.add(run.before, run.failed);
        self.durations.push(run, 0.95);
    }
}

/// All tests of a product, or of all products.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub clock: Clock,
    /// Failures among the runs of each of the latest builds, newest first.
    builds: Vec<Mean>,
    pub fast: Rates,
    pub slow: Rates,
    pub durations: Durations,
    /// Of tests that ran for the first time.
    pub first_seconds: Mean,
    pub usual_mention: Mean,
}

impl Totals {
    const BUILDS: usize = 128;

    /// Gives the build's number.
    pub fn enter(&mut self, build: &str, mention: Mention) -> u32 {
        let (number, is_new) = self.clock.enter(build);
        if is_new {
            self.builds.insert(0, Mean::default());
            self.builds.truncate(Self::BUILDS);
            self.fast.fade(0.6);
            self.slow.fade(0.97);
            self.usual_mention.push(mention.weight, 0.95);
        }
        number
    }

    /// Nothing, if the build is too old.
    pub fn failures_in(&self, build: u32) -> Option<Mean> {
        self.builds.get(self.clock.now.checked_sub(build)? as usize).copied()
    }

    pub fn record(&mut self, run: &Run, build: u32) {
        if let Some(failures) = self.builds.get_mut(self.clock.now.saturating_sub(build) as usize) {
            failures.add(run.failed);
        }
        self.fast.add(run.before, run.failed);
        self.slow.add(run.before, run.failed);
        self.durations.push(run, if run.failed { 0.995 } else { 0.9995 });
        if let (Before::Nothing, Some(seconds)) = (run.before, run.seconds) {
            self.first_seconds.push(seconds, 0.99);
        }
    }
}
