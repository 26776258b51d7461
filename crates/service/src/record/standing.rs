//! Records what selection reads: an output's failures, its passes and its escapes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use testsieve_api::Recorded;
use testsieve_core::failures::{self, FailedAttempt, FailureCounts};
use testsieve_core::suite::{Outcome, RobotOutput};
use testsieve_core::{Digest, Fields, path};
use testsieve_store::{Ledger, OutputRow, SuiteRow};

use crate::lessons::Answered;

/// An output that answers a selection, with the key of that selection's baseline.
pub type OnBaseline<'a> = (Digest, &'a Answered<'a>);

/// What no plan accounts for counts against its suite file, on every build of the product.
pub fn add_failures(
    ledger: &mut Ledger,
    content: &RobotOutput,
    row: &OutputRow,
    on_baseline: Option<OnBaseline>,
) -> Result<()> {
    let (suites, now) = (&content.suites, row.origin.received_at);
    let is_loose =
        |at: usize| on_baseline.is_none_or(|(_, it)| it.reconciled.matches[at].is_none());
    let loose = suites
        .iter()
        .enumerate()
        .filter(|(at, suite)| is_loose(*at) && suite.tests.iter().any(|test| test.shows_failure()));
    let sources = loose.map(|(_, suite)| suite.source.as_str()).collect();
    ledger.add_loose_failures(&row.product, &sources, now)?;

    let Some((key, Answered { baseline, reconciled, .. })) = on_baseline else { return Ok(()) };
    let codes = reconciled.failed.iter().map(|(code, ..)| *code).collect();
    ledger.add_failures(key, &codes, now)?;
    ledger.add_failures(baseline.settings_key(), &codes, now)
}

/// `file` tells apart the attempts whose start is not known.
pub fn failed_attempts(
    content: &RobotOutput,
    (file, output): (Digest, i64),
    answered: &Answered,
) -> BTreeSet<FailedAttempt> {
    let attempts = answered.reconciled.failed.iter().map(|&(code, suite, test)| {
        let test = &content.suites[suite].tests[test];
        let started = match test.outcome {
            Outcome::PassOnRetry => String::new(),
            _ if test.started.is_empty() => file.to_string(),
            _ => format!("{:.40}", test.started),
        };
        FailedAttempt { code, selection: answered.selection.id.clone(), started, output }
    });
    attempts.collect()
}

/// The attempts of a selection that was made without the ledger. Its plan is unknown, so they count
/// for whichever suite file the source may be.
pub fn attempts_without_a_plan(content: &RobotOutput, selection: &str) -> BTreeSet<FailedAttempt> {
    let mut attempts = BTreeSet::new();
    for suite in &content.suites {
        // A suite's failures all count as its first, since they are of one attempt.
        let Some(test) = suite.tests.iter().find(|test| test.shows_failure()) else { continue };
        attempts.extend(path::tails(&suite.source).map(|tail| FailedAttempt {
            code: failures::code_of_file(tail),
            selection: selection.into(),
            started: format!("{:.40}", test.started),
            output: 0,
        }));
    }
    attempts
}

pub fn add_passes(
    ledger: &mut Ledger,
    content: &RobotOutput,
    row: &OutputRow,
    (key, answered): OnBaseline,
    recorded: &mut Recorded,
) -> Result<()> {
    let Answered { selection, baseline, loaded, reconciled, .. } = answered;
    let (plan, origin) = (&loaded.plan, &row.origin);
    let passed = || reconciled.passed.iter().map(|unit| &loaded.units[*unit]);
    let counts = FailureCounts::new(&ledger.failed_attempts(key)?);
    let [steady, unsteady] = [true, false].map(|is_steady| {
        let units = passed().filter(|unit| is_steady == (counts.passes_needed(plan, unit) == 1));
        units.map(|unit| unit.key).collect::<BTreeSet<_>>()
    });
    // Only the latest pass of each variant is kept.
    let of_tests = plan.files.digest();
    let variant = |more: Option<&str>| {
        let mut fields = Fields::default();
        fields.digest(baseline.other_files_key()).digest(of_tests);
        let texts = [&origin.rig, &origin.recorder, &origin.robot_version].map(String::as_str);
        texts.into_iter().chain(more).fold(&mut fields, Fields::text).finish().short()
    };
    let at = origin.selected_at;
    ledger.add_passes(key, &steady, variant(None), at, row.id)?;
    ledger.add_passes(key, &unsteady, variant(Some(&selection.id)), at, row.id)?;
    if baseline.has_image_parts() {
        ledger.add_passes(
            baseline.settings_key(),
            &steady,
            variant(Some(&selection.branch)),
            at,
            row.id,
        )?;
    }

    let clean: BTreeSet<(usize, usize)> =
        passed().flat_map(|unit| unit.tests.iter().map(|test| (unit.suite, *test))).collect();
    let mut suites = BTreeMap::new();
    for (result, matched) in content.suites.iter().zip(&reconciled.matches) {
        let Some((suite, tests)) = matched else { continue };
        let has_pass = clean.range((*suite, 0)..(*suite + 1, 0)).next().is_some();
        let (selection, passed_at) =
            if has_pass { (row.selection.clone(), at) } else { Default::default() };
        let seconds_per_test = result.tests.iter().map(|test| test.seconds).sum::<f64>()
            / tests.iter().flatten().count().max(1) as f64;
        suites.insert(
            plan.suites[*suite].path.as_str(),
            SuiteRow { selection, passed_at, seconds_per_test },
        );
    }
    recorded.clean = clean.len();
    let incomplete = reconciled.incomplete.iter().map(|suite| plan.suites[*suite].path.clone());
    recorded.incomplete = incomplete.collect();
    ledger.update_suites(&row.product, &row.environment, &suites)
}

/// The failed tests for which the selection had proof.
pub fn escapes(answered: &Answered, content: &RobotOutput) -> Vec<String> {
    let (skippable, suites) = (answered.skippable(), &answered.loaded.plan.suites);
    let escaped = answered
        .results(content)
        .filter(|(place, test)| test.outcome == Outcome::Fail && skippable.contains(place))
        .map(|((suite, _), test)| format!("{}.{}", suites[suite].name, test.name));
    escaped.collect::<BTreeSet<_>>().into_iter().collect()
}
