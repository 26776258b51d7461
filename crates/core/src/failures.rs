//! What failures on one firmware demand of a pass: it must be later, and be repeated if they were.

use foldhash::HashMap;

use crate::plan::{Plan, Unit};
use crate::time::Micros;
use crate::{Digest, path};

/// However often a test has failed, so many clean passes in a row clear it.
pub const MOST_PASSES_NEEDED: usize = 3;

/// The last failure of some code on the baseline in question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// The digest of a test's code, or of a suite's code for all its tests.
    pub code: Digest,
    /// When the failure was recorded.
    pub failed_at: Micros,
}

/// One failed run of some test code on the baseline in question. It may be reported many times.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FailedAttempt {
    pub code: Digest,
    pub selection: String,
    /// Tells the attempts of a selection apart. It is empty for a failure that is only known from
    /// a pass on retry, and so may be any of the others.
    pub started: String,
    /// The output that tells what the attempt used; zero if there is none.
    pub output: i64,
}

impl FailedAttempt {
    pub fn is_of(&self, plan: &Plan, unit: &Unit) -> bool {
        let of_file = || code_of_file(&plan.suites[unit.suite].path);
        codes(plan, unit).any(|code| code == self.code) || of_file() == self.code
    }
}

/// A failure of the product on a build that nobody can name, and so perhaps on this one.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct LooseFailure {
    /// The suite file, as the machine that ran it called it.
    pub source: String,
    pub failed_at: Micros,
}

/// When each piece of test code failed last.
pub struct LastFailures<'a> {
    here: HashMap<Digest, Micros>,
    loose: HashMap<&'a str, Micros>,
}

impl<'a> LastFailures<'a> {
    pub fn new(failures: &[Failure], loose: &'a [LooseFailure]) -> Self {
        let tails = loose
            .iter()
            .flat_map(|failure| path::tails(&failure.source).map(|tail| (tail, failure.failed_at)));
        let here = failures.iter().map(|failure| (failure.code, failure.failed_at));
        Self { here: latest(here), loose: latest(tails) }
    }

    pub fn on_this_baseline(&self, plan: &Plan, unit: &Unit) -> Option<Micros> {
        codes(plan, unit).filter_map(|code| self.here.get(&code)).max().copied()
    }

    pub fn on_an_unknown_build(&self, plan: &Plan, unit: &Unit) -> Option<Micros> {
        self.loose.get(plan.suites[unit.suite].path.as_str()).copied()
    }
}

/// How often each piece of test code has failed.
pub struct FailureCounts(HashMap<Digest, usize>);

impl FailureCounts {
    pub fn new(attempts: &[FailedAttempt]) -> Self {
        let mut by_selection: HashMap<(Digest, &str), usize> = HashMap::default();
        for attempt in attempts {
            *by_selection.entry((attempt.code, &attempt.selection)).or_default() +=
                usize::from(!attempt.started.is_empty());
        }
        let mut counts: HashMap<Digest, usize> = HashMap::default();
        for ((code, _), told_apart) in by_selection {
            *counts.entry(code).or_default() += told_apart.max(1);
        }
        Self(counts)
    }

    /// The number of failures of the unit's test that has failed most often.
    pub fn of(&self, plan: &Plan, unit: &Unit) -> usize {
        if self.0.is_empty() {
            return 0;
        }
        let times = |code: Digest| self.0.get(&code).copied().unwrap_or(0);
        let of_file = times(code_of_file(&plan.suites[unit.suite].path));
        codes(plan, unit).map(times).max().unwrap_or(0) + of_file
    }

    /// Each pass must answer a separate selection, made after the last failure.
    pub fn passes_needed(&self, plan: &Plan, unit: &Unit) -> usize {
        self.of(plan, unit).clamp(1, MOST_PASSES_NEEDED)
    }
}

/// What a failure of the unit can be recorded against.
pub(crate) fn codes(plan: &Plan, unit: &Unit) -> impl Iterator<Item = Digest> {
    let suite = &plan.suites[unit.suite];
    unit.tests.iter().copied().map(Some).chain([None]).map(|test| suite.code_of(test))
}

/// Stands for all tests of a suite file, where their code is unknown.
pub fn code_of_file(path: &str) -> Digest {
    Digest::of(path.as_bytes())
}

fn latest<Key: Eq + std::hash::Hash>(
    times: impl Iterator<Item = (Key, Micros)>,
) -> HashMap<Key, Micros> {
    let mut latest = HashMap::default();
    for (key, time) in times {
        latest
            .entry(key)
            .and_modify(|known: &mut Micros| *known = time.max(*known))
            .or_insert(time);
    }
    latest
}
