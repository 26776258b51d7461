//! Running figures that forget.

use serde::{Deserialize, Serialize};

use super::words::hash;

/// A mean in which older values weigh less.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mean {
    #[serde(deserialize_with = "amount")]
    pub sum: f32,
    #[serde(deserialize_with = "amount")]
    pub count: f32,
}

/// Keeps a damaged row from bringing in a value that would spoil every later one.
fn amount<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    let value = f32::deserialize(from)?;
    (0.0..1e20).contains(&value).then_some(value).ok_or_else(|| serde::de::Error::custom("range"))
}

impl Mean {
    pub fn fade(&mut self, keep: f32) {
        // Arithmetic on subnormal numbers is slow.
        let faded = |value: f32| if value < 1e-12 { 0.0 } else { value * keep };
        *self = Self { sum: faded(self.sum), count: faded(self.count) };
    }

    pub fn add(&mut self, value: impl Into<f32>) {
        self.sum += value.into();
        self.count += 1.0;
    }

    pub fn push(&mut self, value: impl Into<f32>, keep: f32) {
        self.fade(keep);
        self.add(value);
    }

    /// The mean, as if `guess` had been seen `weight` times too.
    pub fn towards(self, guess: f32, weight: f32) -> f32 {
        (self.sum + guess * weight) / (self.count + weight)
    }

    pub fn value(self) -> Option<f32> {
        (self.count > 1e-6).then(|| self.sum / self.count)
    }

    pub fn or(self, guess: f32) -> f32 {
        self.value().unwrap_or(guess)
    }

    /// For rates only: the result stays between zero and one.
    pub fn without(self, part: Self) -> Self {
        let count = (self.count - part.count).max(0.0);
        Self { sum: (self.sum - part.sum).max(0.0).min(count), count }
    }
}

/// What a test's previous run on the same product was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Before {
    Nothing,
    Passed,
    Failed,
}

/// Failure rates, by what came before.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Rates([Mean; 3]);

impl Rates {
    pub fn fade(&mut self, keep: f32) {
        self.0.iter_mut().for_each(|rate| rate.fade(keep));
    }

    pub fn add(&mut self, before: Before, failed: bool) {
        self.0[before as usize].add(failed);
    }

    pub fn after(&self, before: Before) -> Mean {
        self.0[before as usize]
    }

    pub fn overall(&self) -> Mean {
        let total = |part: fn(&Mean) -> f32| self.0.iter().map(part).sum();
        Mean { sum: total(|rate| rate.sum), count: total(|rate| rate.count) }
    }
}

/// Numbers builds from one, in the order in which they first appear.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Clock {
    pub now: u32,
    /// Hashes of the latest builds' names, newest first.
    open: Vec<u64>,
}

impl Clock {
    /// A batch joins its build unless this many others have begun since.
    const OPEN: usize = 32;

    /// The build's number, and whether the build is new.
    pub fn enter(&mut self, build: &str) -> (u32, bool) {
        let name = hash(build.bytes());
        if let Some(age) = self.open.iter().position(|&open| open == name) {
            return (self.now.saturating_sub(age as u32), false);
        }
        self.open.insert(0, name);
        self.open.truncate(Self::OPEN);
        self.now = self.now.saturating_add(1);
        (self.now, true)
    }
}
