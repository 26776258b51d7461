//! The rule: skip a test only when it has passed cleanly, recently enough, and nothing that this
//! pass used has changed since: firmware, test code, and the tools and settings that ran it.
//!
//! The whole argument is here and in the modules below, and none of it does I/O:
//!
//! 1. A pass is only looked at if it has the same [baseline key](crate::baseline::Baseline::key),
//!    which stands for the firmware, and the same [unit key](crate::plan::Unit), which stands for
//!    the tests' own text. A *unit* is the tests that run and are skipped together.
//!    [`crate::reconcile`] says what a clean pass is.
//! 2. [`Ruling::objections`] says why such a pass does not hold: a failure since, its age, where it
//!    came from, or that something it used has changed.
//! 3. [`same_code`] compares what the pass used with the [`changes`] to the checkout, and with the
//!    [`facts`] outside it. Where a pass was not observed, every test file counts.
//! 4. [`Ruling::verdict`] skips a unit that has enough passes that hold: one, or more after
//!    repeated failures.

pub mod changes;
pub mod evidence;
pub mod facts;
mod same_code;

use std::cmp::Reverse;

use evidence::{Evidence, Need, Origin, Past, Present, Since};
use foldhash::HashMap;
use same_code::Checked;

use crate::baseline::Baseline;
use crate::build::Artifact;
use crate::failures::{
    FailedAttempt, Failure, FailureCounts, LastFailures, LooseFailure, MOST_PASSES_NEEDED,
};
use crate::plan::{Plan, Unit};
use crate::time::{Micros, iso};
use crate::{Digest, Reason, Why};

/// Each older pass costs another look at the ledger, and is less likely to hold.
const MOST_PASSES_TRIED: usize = 12;

/// A clean pass of a unit on the baseline in question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pass {
    pub unit: Digest,
    /// When its selection was made, so that a result that arrives late does not look newer.
    pub passed_at: Micros,
    /// The ledger's number for the output that reported it.
    pub output: i64,
}

/// What the ledger holds for one baseline.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    pub passes: Vec<Pass>,
    pub failures: Vec<Failure>,
    pub failed_attempts: Vec<FailedAttempt>,
    pub loose_failures: Vec<LooseFailure>,
}

impl Standing {
    /// Adds another image's standing, without the passes of units that failed repeatedly there.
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
    /// With the number of failures on this image that came before the pass.
    Skip(Pass, Basis, usize),
    Run(Vec<Reason>),
    /// Runs, because these tests have no result on this baseline. [`crate::compare`] says what
    /// changed.
    Untested,
}

/// What the passes of a [`Standing`] have to do with the baseline in question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Basis {
    ThisImage,
    /// The passes are of other images, and hold only if the same functions would run.
    SameFunctions,
    /// The passes are of a later revision, and the rule has already accepted them there.
    LaterRevision,
}

/// Judges the units of one baseline.
pub struct Ruling<'a> {
    present: &'a Present,
    basis: Basis,
    standing: &'a Standing,
    /// By unit key, newest first.
    passes: HashMap<Digest, Vec<&'a Pass>>,
    last_failures: LastFailures<'a>,
    counts: FailureCounts,
    checked: Checked,
}

impl<'a> Ruling<'a> {
    pub fn new(present: &'a Present, standing: &'a Standing, basis: Basis) -> Self {
        let mut passes: HashMap<Digest, Vec<&Pass>> = HashMap::default();
        standing.passes.iter().for_each(|pass| passes.entry(pass.unit).or_default().push(pass));
        passes
            .values_mut()
            .for_each(|own| own.sort_by_key(|it| Reverse((it.passed_at, it.output))));
        Self {
            present,
            basis,
            standing,
            passes,
            last_failures: LastFailures::new(&standing.failures, &standing.loose_failures),
            counts: FailureCounts::new(&standing.failed_attempts),
            checked: Checked::default(),
        }
    }

    /// Whether the unit runs or is skipped. After a [`Need`], add it to the evidence and ask again.
    pub fn verdict(&mut self, unit: &Unit, evidence: &Evidence) -> Result<Verdict, Need> {
        let (present, plan) = (self.present, &self.present.listed.plan);
        let suite = &plan.suites[unit.suite];
        if let Some(doubt) = suite.doubt.as_ref().filter(|_| !present.audit) {
            return Ok(Verdict::Run(vec![Why::UnknownTests.at(&suite.path).with(doubt)]));
        }
        if plan.sets[unit.set].always && !present.audit {
            return Ok(Verdict::Run(vec![Why::Always.reason()]));
        }
        let failures = self.failures_of_this_code(unit, evidence)?;
        let needed = failures.clamp(1, MOST_PASSES_NEEDED);
        let (mut holding, mut first_obstacle) = (Vec::<&Pass>::new(), None);
        for at in 0..MOST_PASSES_TRIED {
            let Some(&pass) = self.passes.get(&unit.key).and_then(|own| own.get(at)) else { break };
            let objections = self.objections(unit, pass, evidence)?;
            if !objections.is_empty() {
                first_obstacle.get_or_insert(objections);
            } else if holding.last().is_none_or(|later| later.passed_at != pass.passed_at) {
                holding.push(pass);
            }
            if holding.len() == needed {
                let pass = holding[0].clone();
                return Ok(Verdict::Skip(
                    pass,
                    self.basis,
                    if self.basis == Basis::ThisImage { failures } else { 0 },
                ));
            }
        }
        if !holding.is_empty() {
            let passes = holding.len();
            return Ok(Verdict::Run(vec![Why::FailedRepeatedly.because(format!(
                "{failures} times on this firmware and test code; since then it has {passes} of \
                 the {needed} clean passes that it needs"
            ))]));
        }
        let failed = self.last_failures.on_this_baseline(plan, unit);
        let failed = failed.map(|at| vec![Why::Failed.because(iso(at))]);
        Ok(first_obstacle.or(failed).map_or(Verdict::Untested, Verdict::Run))
    }

    /// Why a pass does not hold today; nothing, if it does.
    pub fn objections(
        &mut self,
        unit: &Unit,
        pass: &Pass,
        evidence: &Evidence,
    ) -> Result<Vec<Reason>, Need> {
        let (present, plan) = (self.present, &self.present.listed.plan);
        let failed_here = self.last_failures.on_this_baseline(plan, unit);
        let failed_at = failed_here.max(self.last_failures.on_an_unknown_build(plan, unit));
        if let Some(at) = failed_at.filter(|at| *at >= pass.passed_at) {
            return Ok(vec![Why::Failed.because(iso(at))]);
        }
        // A pass from the future means that a clock was wrong, so its age is unknown.
        if !(0..present.max_age).contains(&(present.now - pass.passed_at)) {
            return Ok(vec![Why::Expired.because(iso(pass.passed_at))]);
        }
        if self.basis == Basis::LaterRevision {
            return Ok(Vec::new());
        }
        let past = match evidence.outputs.get(&pass.output).ok_or(Need::Output(pass.output))? {
            Ok(past) => past,
            Err(cause) => return Ok(vec![Why::NoEvidence.because(cause)]),
        };
        let reads_whole_image = plan.reads_whole_image(unit);
        if let Some(objection) = against_origin(past, present, reads_whole_image) {
            return Ok(vec![objection]);
        }
        let differences = self.checked.differences(unit, past, present, evidence)?;
        if !differences.is_empty() || self.basis == Basis::ThisImage {
            return Ok(differences);
        }
        let by_function = evidence.footprints.get(&(pass.output, unit.key));
        by_function.cloned().ok_or(Need::Footprint(pass.output, unit.key))
    }

    /// Why the unit may have behaved differently on the baseline of `since` than today. `output`
    /// tells what the unit uses, provided that nothing of that has changed since the output.
    pub fn differences_since(
        &mut self,
        unit: &Unit,
        (output, since): (Option<i64>, &Since),
        evidence: &Evidence,
    ) -> Result<Vec<Reason>, Need> {
        let past =
            output.map(|id| evidence.outputs.get(&id).ok_or(Need::Output(id))).transpose()?;
        let mut past = past.and_then(|past| past.as_ref().ok());
        if let Some(own) = past
            && !self.checked.differences(unit, own, self.present, evidence)?.is_empty()
        {
            past = None;
        }
        self.checked.differences_since(unit, (past, since), self.present, evidence)
    }

    /// The output of the unit's newest pass, whether or not that holds.
    pub fn last_output(&self, unit: &Unit) -> Option<i64> {
        Some(self.passes.get(&unit.key)?.first()?.output)
    }

    /// Counts the unit's failures, except those seen to use other test code than today's, which say
    /// nothing of flakiness.
    fn failures_of_this_code(&mut self, unit: &Unit, evidence: &Evidence) -> Result<usize, Need> {
        let plan = &self.present.listed.plan;
        let all = self.counts.of(plan, unit);
        if all < 2 {
            return Ok(all);
        }
        let mut alike = Vec::new();
        for attempt in self.standing.failed_attempts.iter().filter(|it| it.is_of(plan, unit)) {
            let past = match attempt.output {
                0 => None,
                id => evidence.outputs.get(&id).ok_or(Need::Output(id))?.as_ref().ok(),
            };
            let differences =
                past.map(|it| self.checked.differences(unit, it, self.present, evidence));
            if differences.transpose()?.is_none_or(|it| !it.iter().any(same_code::is_other_code)) {
                alike.push(attempt.clone());
            }
        }
        Ok(FailureCounts::new(&alike).of(plan, unit))
    }
}

fn against_origin(past: &Past, present: &Present, reads_whole_image: bool) -> Option<Reason> {
    let (origin, then, now) = (&past.origin, &past.since.then.baseline, &present.listed.baseline);
    if let Some(revocation) = present.revocations.iter().find(|it| it.withdraws(origin)) {
        return Some(
            Why::Revoked.because(format!("rig {}: {}", revocation.rig, revocation.reason)),
        );
    }
    if !present.trusted.is_empty() && !present.trusted.contains(&origin.recorder) {
        return Some(Why::Untrusted.reason());
    }
    if !has_same_robot(origin, then, present) {
        return Some(Why::RobotChanged.because(&origin.robot_version));
    }
    let needs_same_bytes = present.exact || reads_whole_image;
    if needs_same_bytes && (hashes(then) != hashes(now) || present.exact && hashes(now).is_empty())
    {
        return Some(Why::OtherImage.reason());
    }
    let mut builds = now.builds.iter().map(|build| &build.facts);
    let asking = builds.find(|facts| facts.asks_full_run && origin.selected_at < facts.built_at);
    asking.map(|facts| Why::All.because(format!("the commit of {} asks for it", facts.component)))
}

/// The selecting machine's `robot` need not be the one that runs the tests. As long as its version
/// stays the same, the latest results tell which version runs them.
fn has_same_robot(origin: &Origin, then: &Baseline, present: &Present) -> bool {
    let (found, latest) = (&present.listed.baseline.robot_version, present.latest_robot.as_ref());
    let is_news = latest.is_none_or(|latest| latest.found != *found);
    match found {
        Some(found) if is_news && *found == origin.robot_version => true,
        Some(_) if is_news && *found != then.robot_version => false,
        _ => latest.is_none_or(|latest| latest.ran == origin.robot_version),
    }
}

fn hashes(baseline: &Baseline) -> Vec<&str> {
    let artifacts = baseline.builds.iter().flat_map(|build| &build.facts.artifacts);
    let mut hashes: Vec<&str> = artifacts.map(|Artifact { sha256, .. }| &**sha256).collect();
    hashes.sort_unstable();
    hashes
}

/// For a revision with several builds: a test set runs as long as any of the builds owes it.
pub fn owe_what_another_build_owes(
    (plan, units, verdicts): (&Plan, &[Unit], &mut [Verdict]),
    other: (&Plan, &[Unit], &[Verdict]),
) {
    let is_proved =
        |it: &Verdict| matches!(it, Verdict::Skip(_, Basis::ThisImage | Basis::SameFunctions, _));
    let owing = other.1.iter().zip(other.2).filter(|(_, verdict)| !is_proved(verdict));
    let owed: foldhash::HashSet<&str> =
        owing.map(|(unit, _)| &*other.0.sets[unit.set].name).collect();
    for (unit, verdict) in units.iter().zip(verdicts) {
        if is_proved(verdict) && owed.contains(&*plan.sets[unit.set].name) {
            let cause = "another build of this revision has not passed";
            *verdict = Verdict::Run(vec![Why::UnknownBuild.because(cause)]);
        }
    }
}

/// An output as it arrives for a selection.
pub struct Arrival<'a> {
    pub content: &'a crate::suite::RobotOutput,
    /// The same file has been recorded for another selection.
    pub is_reused: bool,
    /// How long before the selection the output was written, by clocks that may differ a little.
    pub lead: Micros,
}

/// Why an output says nothing of the selection that it is recorded for.
pub fn why_it_answers_nothing(arrival: &Arrival) -> Option<&'static str> {
    const CLOCK_TOLERANCE: Micros = 60_000_000;
    if arrival.is_reused {
        Some("this very file has answered another selection")
    } else if arrival.content.selections.is_empty() && arrival.lead > CLOCK_TOLERANCE {
        Some("the file is older than the selection")
    } else if arrival.content.is_merged_by_run {
        Some("`run` has merged it from the outputs in `attempts/`, and only those are proof")
    } else {
        arrival.content.dry_run.then_some("it is a dry run")
    }
}
