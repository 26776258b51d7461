//! The rule: skip a test only when the ledger holds a clean pass of the same test code, on the same
//! product fingerprint, in the same environment, younger than `max-age`, with no failure on them
//! since. After several failures it takes as many such passes, up to three.

use foldhash::HashMap;

use crate::failures::{FailedAttempt, Failure, FailureCounts, LastFailures, LooseFailure};
use crate::plan::{Plan, Unit};
use crate::time::{Micros, iso};
use crate::{Digest, Reason, Why};

/// A clean pass of a unit on the frame in question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pass {
    pub unit: Digest,
    /// When its selection was made, so that a result that comes late is no younger for it.
    pub passed_at: Micros,
    /// The ledger's number for the output that reported it.
    pub output: i64,
}

/// What the ledger holds for one frame.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    pub passes: Vec<Pass>,
    pub failures: Vec<Failure>,
    pub failed_attempts: Vec<FailedAttempt>,
    pub loose_failures: Vec<LooseFailure>,
}

impl Standing {
    /// Takes in another image's. Where a unit has failed repeatedly, its passes stay behind.
    pub fn absorb(&mut self, other: Self, plan: &Plan, units: &[Unit]) {
        let counts = FailureCounts::new(&other.failed_attempts);
        let steady = units.iter().filter(|unit| counts.passes_needed(plan, unit) == 1);
        let steady: foldhash::HashSet<Digest> = steady.map(|unit| unit.key).collect();
        self.passes.extend(other.passes.into_iter().filter(|pass| steady.contains(&pass.unit)));
        self.failures.extend(other.failures);
        self.loose_failures.extend(other.loose_failures);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// With the number of failures that came before the pass.
    Skip(Pass, usize),
    /// Skipped for a pass on another image: see [`crate::trace`].
    Carried(Pass),
    /// Skipped for a pass on a later revision, which makes testing this one moot.
    Superseded(Pass),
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
    let last_failures = LastFailures::new(&standing.failures, &standing.loose_failures);
    let counts = FailureCounts::new(&standing.failed_attempts);

    let decide_unit = |unit: &Unit| {
        let suite = &plan.suites[unit.suite];
        if let Some(doubt) = suite.doubt.as_ref().filter(|_| !terms.audit) {
            return Verdict::Run(vec![Why::UnknownTests.at(&suite.path).with(doubt)]);
        }
        if plan.sets[unit.set].always && !terms.audit {
            return Verdict::Run(vec![Why::Always.reason()]);
        }
        let failed_here = last_failures.on_this_frame(plan, unit);
        let failed_at = failed_here.max(last_failures.on_an_unknown_build(plan, unit));
        let failed = |at: Micros| vec![Why::Failed.because(iso(at))];
        let (failures, needed) = (counts.of(plan, unit), counts.passes_needed(plan, unit));
        let (mut holding, mut first_obstacle) = (Vec::<&Pass>::new(), None);
        for &pass in passes.get(&unit.key).into_iter().flatten() {
            let obstacle = match failed_at {
                Some(at) if at >= pass.passed_at => failed(at),
                // A pass from the future means that a clock was wrong, so its age is unknown.
                _ if !(0..terms.max_age).contains(&(terms.now - pass.passed_at)) => {
                    vec![Why::Expired.because(iso(pass.passed_at))]
                }
                _ => objections(unit, pass),
            };
            if !obstacle.is_empty() {
                first_obstacle.get_or_insert(obstacle);
            } else if holding.last().is_none_or(|later| later.passed_at != pass.passed_at) {
                holding.push(pass);
            }
            if holding.len() == needed {
                return Verdict::Skip(holding[0].clone(), failures);
            }
        }
        if !holding.is_empty() {
            let passes = holding.len();
            return Verdict::Run(vec![Why::FailedRepeatedly.because(format!(
                "{failures} times on this firmware and test code; since then it has {passes} of \
                 the {needed} clean passes that it needs"
            ))]);
        }
        first_obstacle.or(failed_here.map(failed)).map_or(Verdict::Untested, Verdict::Run)
    };
    units.iter().map(decide_unit).collect()
}
