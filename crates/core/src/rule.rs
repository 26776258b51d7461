//! The rule: skip a test only when the ledger holds a clean pass of the same test code, on the same
//! product fingerprint, in the same environment, younger than `max-age`, with no failure on them
//! since.

use foldhash::HashMap;

use crate::plan::{Plan, Unit};
use crate::time::{Micros, iso};
use crate::{Digest, Reason, Why, path};

/// A clean pass of a unit on the frame in question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pass {
    pub unit: Digest,
    /// When its selection was made, so that a result that comes late is no younger for it.
    pub passed_at: Micros,
    /// The ledger's number for the output that reported it.
    pub output: i64,
}

/// A failure on the frame in question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// Of a test, or of a suite for all its tests.
    pub code: Digest,
    /// When it arrived.
    pub failed_at: Micros,
}

/// A failure of the product on a build that nobody can name. It might have been this one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LooseFailure {
    /// The suite file, as the machine that ran it called it.
    pub source: String,
    pub failed_at: Micros,
}

/// What the ledger holds for one frame.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    pub passes: Vec<Pass>,
    pub failures: Vec<Failure>,
    pub loose_failures: Vec<LooseFailure>,
}

impl Standing {
    pub fn absorb(&mut self, other: Self) {
        self.passes.extend(other.passes);
        self.failures.extend(other.failures);
        self.loose_failures.extend(other.loose_failures);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Skip(Pass),
    /// Skipped for a pass on another image: see [`crate::trace`].
    Carried(Pass),
    Run(Vec<Reason>),
    /// Runs, for this test code has no result on this frame. What changed is a question for
    /// [`crate::compare`].
    Untested,
}

#[derive(Debug, Clone, Copy)]
pub struct Terms {
    pub now: Micros,
    pub max_age: Micros,
    /// Asks what has passed, not what to run: tests that always run are judged by their passes too.
    pub audit: bool,
}

/// One verdict for each of `units`. `objections` names what else stands in the way of reusing a
/// pass, such as unclaimed files that changed since.
pub fn decide(
    plan: &Plan,
    units: &[Unit],
    standing: &Standing,
    terms: Terms,
    mut objections: impl FnMut(&Unit, &Pass) -> Vec<Reason>,
) -> Vec<Verdict> {
    let mut passes: HashMap<Digest, Vec<&Pass>> = HashMap::default();
    for pass in &standing.passes {
        passes.entry(pass.unit).or_default().push(pass);
    }
    passes
        .values_mut()
        .for_each(|passes| passes.sort_by_key(|pass| std::cmp::Reverse(pass.passed_at)));
    let failures =
        latest(standing.failures.iter().map(|failure| (failure.code, failure.failed_at)));
    let loose = standing.loose_failures.iter();
    let loose =
        latest(loose.flat_map(|failure| {
            path::tails(&failure.source).map(|tail| (tail, failure.failed_at))
        }));

    let decide_unit = |unit: &Unit| {
        let suite = &plan.suites[unit.suite];
        if let Some(doubt) = suite.doubt.as_ref().filter(|_| !terms.audit) {
            return Verdict::Run(vec![Why::UnknownTests.at(&suite.path).with(doubt)]);
        }
        if plan.sets[unit.set].always && !terms.audit {
            return Verdict::Run(vec![Why::Always.reason()]);
        }
        let tests = unit.tests.iter().copied().map(Some).chain([None]);
        let failed_here = tests.filter_map(|test| failures.get(&suite.code_of(test))).max();
        let failed_at = failed_here.max(loose.get(suite.path.as_str())).copied();
        let failed = |at: Micros| vec![Why::Failed.because(iso(at))];
        let mut first_obstacle = None;
        for &pass in passes.get(&unit.key).into_iter().flatten() {
            let obstacle = match failed_at {
                Some(at) if at >= pass.passed_at => failed(at),
                // A pass from the future means that a clock was wrong, so its age is unknown.
                _ if !(0..terms.max_age).contains(&(terms.now - pass.passed_at)) => {
                    vec![Why::Expired.because(iso(pass.passed_at))]
                }
                _ => objections(unit, pass),
            };
            if obstacle.is_empty() {
                return Verdict::Skip(pass.clone());
            }
            first_obstacle.get_or_insert(obstacle);
        }
        first_obstacle.or(failed_here.copied().map(failed)).map_or(Verdict::Untested, Verdict::Run)
    };
    units.iter().map(decide_unit).collect()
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
