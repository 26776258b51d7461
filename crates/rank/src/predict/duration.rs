//! How long a test is expected to take.

use super::records::{Siblings, Test, Totals};
use super::tally::Mean;

/// Before anything has been timed.
const UNKNOWN_SECONDS: f32 = 1.0;
const SHORTEST_SECONDS: f64 = 0.001;

#[derive(Debug, Clone, Copy)]
pub struct Seconds {
    pub passing: f32,
    failing: f32,
}

impl Seconds {
    pub fn of(test: &Test, siblings: &Siblings, product: &Totals, all: &Totals) -> Self {
        let (recent, usual) = (test.recent_durations, test.durations);
        // For a test that has never passed here, in order of trust.
        let guess = [
            siblings.durations.passing,
            usual.failing,
            siblings.durations.failing,
            product.first_seconds,
            all.first_seconds,
        ]
        .into_iter()
        .find_map(Mean::value)
        .unwrap_or(UNKNOWN_SECONDS);
        let passing = 0.3 * recent.passing.or(guess) + 0.7 * usual.passing.or(guess);

        let slowdown = match (all.durations.failing.value(), all.durations.passing.value()) {
            (Some(failing), Some(passing)) if passing > 0.0 => (failing / passing).min(4.0),
            _ => 1.0,
        };
        let own = 0.7 * recent.failing.or(0.0) + 0.3 * usual.failing.or(0.0);
        let own = Mean { sum: own * usual.failing.count, count: usual.failing.count };
        let typical = if usual.passing.count > 0.0 { passing * slowdown } else { passing };
        Self { passing, failing: own.towards(typical, 0.7) }
    }

    pub fn expected(self, chance: f64) -> f64 {
        let (passing, failing) = (f64::from(self.passing), f64::from(self.failing));
        (passing + chance * (failing - passing)).max(SHORTEST_SECONDS)
    }
}
