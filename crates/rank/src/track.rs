//! A test's last runs on one product, and what they say of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use testsieve_core::Digest;
use testsieve_core::history::{Batch, Observed, PastOutcome, Slowdown, Status};
use testsieve_core::time::Micros;
use testsieve_history::quantile::median;

const RUNS_KEPT: usize = 10;
/// Breaking and mending a test takes two.
const FLIPS_OF_A_FLAKY_TEST: usize = 4;
/// Rigs, and environments.
const PLACES_KEPT: usize = 8;
const DURATIONS_KEPT: usize = 13;
/// So many slow runs in a row are no outlier.
const SLOW_RUNS: usize = 3;
const FEWEST_EARLIER_RUNS: usize = 4;
const SMALLEST_RISE: f64 = 0.25;
const SMALLEST_RISE_IN_MS: f64 = 200.0;
/// In median absolute deviations: about three standard deviations.
const USUAL_SCATTER: f64 = 4.5;

/// Names stand as short hashes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Track {
    /// Oldest first: whether it failed, and on which build and environment.
    runs: Vec<(bool, u32)>,
    /// Its last failure: when, and how many runs came after it.
    failure: Option<(Micros, u32)>,
    /// Latest last: each environment with the time of its last run.
    environments: Vec<(u16, Micros)>,
    /// Latest last: each rig with the milliseconds of its last passes.
    rigs: Vec<(u16, Vec<u32>)>,
}

/// What the results of one batch share.
#[derive(Clone, Copy)]
pub struct Occasion {
    time: Micros,
    subject: u32,
    environment: u16,
    rig: u16,
}

impl Occasion {
    /// `time` stands in for a batch that has none.
    pub fn of(batch: &Batch, time: Micros) -> Self {
        let environment = hash(&batch.environment);
        Self {
            time: if batch.time == 0 { time } else { batch.time },
            subject: hash(&batch.build) ^ environment.rotate_left(7),
            environment: environment as u16,
            rig: hash(&[&batch.rig, "\n", &batch.environment].concat()) as u16,
        }
    }

    pub fn time(self) -> Micros {
        self.time
    }
}

fn hash(name: &str) -> u32 {
    Digest::of(name.as_bytes()).short() as u32
}

impl Track {
    /// An unreadable one starts afresh.
    pub fn from_text(text: &str) -> Self {
        BASE64
            .decode(text)
            .ok()
            .and_then(|bytes| postcard::from_bytes(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn to_text(&self) -> String {
        BASE64.encode(postcard::to_allocvec(self).unwrap_or_default())
    }

    pub fn add(&mut self, occasion: Occasion, result: &Observed) {
        let failed = match result.outcome {
            PastOutcome::Skip => return,
            outcome => outcome == PastOutcome::Fail,
        };
        push_within(&mut self.runs, (failed, occasion.subject), RUNS_KEPT);
        self.failure = match failed {
            true => Some((occasion.time, 0)),
            false => self.failure.map(|(time, since)| (time, since.saturating_add(1))),
        };
        *latest(&mut self.environments, occasion.environment) = occasion.time;
        if !failed {
            let durations = latest(&mut self.rigs, occasion.rig);
            push_within(durations, (result.seconds * 1000.0).round() as u32, DURATIONS_KEPT);
        }
    }

    pub fn status(&self) -> Status {
        let (runs, flips) = (&self.runs, self.flips());
        let contradicts =
            |&(failed, subject): &(bool, u32)| failed && runs.contains(&(false, subject));
        match runs.last() {
            None => Status::New,
            _ if flips >= FLIPS_OF_A_FLAKY_TEST || runs.iter().any(contradicts) => Status::Flaky,
            Some((true, _)) => Status::Failing,
            _ if flips > 0 => Status::Recovering,
            _ => Status::Stable,
        }
    }

    /// Whether each of its last runs failed, oldest first.
    pub fn last_runs(&self) -> impl ExactSizeIterator<Item = bool> {
        self.runs.iter().map(|(failed, _)| *failed)
    }

    /// Oldest first: `.` for a pass, `F` for a failure.
    pub fn letters(&self) -> String {
        self.last_runs().map(|failed| if failed { 'F' } else { '.' }).collect()
    }

    /// How often it changed between passing and failing, if it is flaky; else zero.
    pub fn flakiness(&self) -> usize {
        if self.status() == Status::Flaky { self.flips() } else { 0 }
    }

    fn flips(&self) -> usize {
        self.runs.windows(2).filter(|pair| pair[0].0 != pair[1].0).count()
    }

    /// When, and how many runs came after it.
    pub fn last_failure(&self) -> Option<(Micros, u32)> {
        self.failure
    }

    pub fn last_run(&self) -> Option<Micros> {
        self.environments.iter().map(|(_, time)| *time).max()
    }

    pub fn last_run_in(&self, environment: &str) -> Option<Micros> {
        let wanted = hash(environment) as u16;
        self.environments.iter().find(|(own, _)| *own == wanted).map(|(_, time)| *time)
    }

    /// Only if it has really become slower. Each rig is held against
    /// itself, and a rig that ran it later at its usual pace speaks against a rise.
    pub fn slowdown(&self, test: &str) -> Option<Slowdown> {
        for (_, durations) in self.rigs.iter().rev() {
            let (earlier, recent) = durations.split_at(durations.len().saturating_sub(SLOW_RUNS));
            if earlier.len() < FEWEST_EARLIER_RUNS {
                continue;
            }
            let usual = median(earlier.iter().map(|ms| f64::from(*ms)))?;
            let scatter = median(earlier.iter().map(|ms| (f64::from(*ms) - usual).abs()))?;
            let limit = usual
                + (usual * SMALLEST_RISE).max(scatter * USUAL_SCATTER).max(SMALLEST_RISE_IN_MS);
            let is_slow = |ms: &u32| f64::from(*ms) > limit;
            recent.last().filter(|ms| is_slow(ms))?;
            if recent.iter().all(is_slow) {
                let seconds = median(recent.iter().map(|ms| f64::from(*ms)))? / 1000.0;
                return Some(Slowdown {
                    test: test.into(),
                    usual_seconds: usual / 1000.0,
                    seconds,
                });
            }
        }
        None
    }
}

fn push_within<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.drain(..(list.len() + 1).saturating_sub(most));
    list.push(item);
}

/// Moves the entry of `key` to the end.
fn latest<T: Default>(places: &mut Vec<(u16, T)>, key: u16) -> &mut T {
    let known = places.iter().position(|(own, _)| *own == key).map(|at| places.remove(at));
    push_within(places, known.unwrap_or_else(|| (key, T::default())), PLACES_KEPT);
    let last = places.len() - 1;
    &mut places[last].1
}
