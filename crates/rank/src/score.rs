//! How early an order finds a build's failures. Each failed test counts as one fault.

use serde::Serialize;
use testsieve_core::strategy::Budget;

/// A test of a past build, in the order that is scored.
#[derive(Debug, Clone, Copy)]
pub struct Ran {
    pub failed: bool,
    /// It failed, and its run before had not.
    pub is_new_failure: bool,
    pub seconds: f64,
    /// The strategy would not have run it. It stands last, and catches nothing.
    pub deferred: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Score {
    pub failing_builds: usize,
    pub failures: usize,
    pub new_failures: usize,
    /// Means over the builds that have a failure: by position, and by time.
    pub apfd: f64,
    pub apfdc: f64,
    pub budgets: Vec<Caught>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Caught {
    pub budget: Budget,
    /// The failed tests that end within the budget.
    pub failures: usize,
    pub new_failures: usize,
    /// The builds with at least one of them.
    pub builds: usize,
}

impl Score {
    pub fn new(budgets: &[Budget]) -> Self {
        let none =
            |budget: &Budget| Caught { budget: *budget, failures: 0, new_failures: 0, builds: 0 };
        Self { budgets: budgets.iter().map(none).collect(), ..Self::default() }
    }

    pub fn add(&mut self, build: &[Ran]) {
        let failures = build.iter().filter(|test| test.failed).count();
        if failures == 0 {
            return;
        }
        let has_times = build.iter().any(|test| test.seconds > 0.0);
        let cost = |test: &Ran| if has_times { test.seconds } else { 1.0 };
        let total: f64 = build.iter().map(cost).sum();
        let (mut clock, mut positions, mut area, mut ends) = (0.0, 0.0, 0.0, Vec::new());
        for (test, position) in build.iter().zip(1_u32..) {
            clock += cost(test);
            if test.failed {
                positions += f64::from(position);
                area += total - clock + cost(test) / 2.0;
                ends.extend((!test.deferred).then_some((clock, test.is_new_failure)));
            }
        }
        for caught in &mut self.budgets {
            let limit = caught.budget.seconds(total) + total * 1e-9;
            let in_time = &ends[..ends.partition_point(|(end, _)| *end <= limit)];
            caught.failures += in_time.len();
            caught.new_failures += in_time.iter().filter(|(_, is_new)| *is_new).count();
            caught.builds += usize::from(!in_time.is_empty());
        }
        let (tests, faults) = (build.len() as f64, failures as f64);
        self.failing_builds += 1;
        self.failures += failures;
        self.new_failures += build.iter().filter(|test| test.is_new_failure).count();
        let builds = self.failing_builds as f64;
        self.apfd += (1.0 - positions / (tests * faults) + 0.5 / tests - self.apfd) / builds;
        self.apfdc += (area / (total * faults) - self.apfdc) / builds;
    }
}
