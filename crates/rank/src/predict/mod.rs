//! Each test's chance of failing and its expected duration, learned from history.
//!
//! [`Memory`] keeps fading failure rates and durations, and changes with every result. [`Model`]
//! weighs them, and is refitted now and then by a [`Learner`] that replays the history.

mod duration;
mod features;
mod fit;
mod learner;
mod memory;
mod model;
mod records;
mod tally;
mod words;

use testsieve_core::history::Cause;
use testsieve_core::time::Micros;

pub use learner::Learner;
pub use memory::{Memory, SHARED};
pub use model::Model;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// Of failing. The sum over several tests is their expected number of failures.
    pub chance: f64,
    /// Always above zero.
    pub seconds: f64,
}

/// What is known of a build before its tests run on one product.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    pub product: &'a str,
    /// Zero if unknown.
    pub time: Micros,
    pub changes: &'a [String],
    pub tests: &'a [(&'a str, Cause)],
}
