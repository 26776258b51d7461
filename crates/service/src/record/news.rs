//! What an output adds to the history.

use std::borrow::Cow;

use anyhow::Result;
use testsieve_core::Fields;
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use testsieve_store::{Ledger, OutputRow};

use crate::lessons::Answered;

/// The output without the failures that have arrived before, and with each suite under its planned
/// name. Robot's own names can depend on the workspace's folder, or on `--name`.
pub fn of<'a>(
    ledger: &mut Ledger,
    content: &'a RobotOutput,
    row: &OutputRow,
    answered: Option<&Answered>,
) -> Result<Cow<'a, RobotOutput>> {
    let mut news = Cow::Borrowed(content);
    for (at, matched) in answered.iter().flat_map(|it| it.reconciled.matches.iter().enumerate()) {
        let Some((answered, (suite, _))) = answered.zip(matched.as_ref()) else { continue };
        let planned = &answered.loaded.plan.suites[*suite];
        // The name of a suite that could not be read is only a guess.
        if planned.name != content.suites[at].name && planned.doubt.is_none() {
            news.to_mut().suites[at].name.clone_from(&planned.name);
        }
    }

    let with_failures = content.suites.iter().flat_map(|suite| {
        suite.tests.iter().filter(|test| test.shows_failure()).map(move |test| (suite, test))
    });
    let ids: Vec<Ids> = with_failures.map(|(suite, test)| Ids::of(suite, test)).collect();
    let asked = ids.iter().flat_map(|ids| [&ids.own, &ids.other_view]).flatten();
    let known =
        ledger.known_failures(&asked.map(String::as_str).collect::<Vec<_>>(), &row.selection)?;
    let told = ids.iter().flat_map(|ids| [&ids.own, &ids.own_view]).flatten().cloned();
    ledger.add_known_failures(&told.collect(), &row.selection, row.origin.received_at)?;
    if known.is_empty() {
        return Ok(news);
    }
    let is_known = |id: &Option<String>| id.as_ref().is_some_and(|id| known.contains(id));
    let mut ids = ids.iter();
    news.to_mut().suites.retain_mut(|SuiteResult { tests, all_tests, .. }| {
        tests.retain_mut(|test| {
            let Some(ids) = test.shows_failure().then(|| ids.next()).flatten() else { return true };
            let is_told_otherwise = is_known(&ids.other_view) && !row.selection.is_empty();
            if is_told_otherwise && test.outcome == Outcome::PassOnRetry {
                test.outcome = Outcome::PassMerged;
                return true;
            }
            !is_known(&ids.own) && !is_told_otherwise
        });
        !tests.is_empty() || *all_tests == Some(0)
    });
    Ok(news)
}

/// The output with its failures turned into tests that took time but have no result.
pub fn on_a_broken_rig(content: &RobotOutput) -> RobotOutput {
    let mut content = content.clone();
    let tests = content.suites.iter_mut().flat_map(|suite| &mut suite.tests);
    tests.filter(|test| test.outcome == Outcome::Fail).for_each(|it| it.outcome = Outcome::NotRun);
    content
}

/// How a failure is recognised. A pass on retry tells of an earlier failure without its start, so
/// the two views of one test in one selection are taken for the same failure.
struct Ids {
    own: Option<String>,
    own_view: Option<String>,
    other_view: Option<String>,
}

impl Ids {
    fn of(suite: &SuiteResult, test: &TestResult) -> Self {
        let id = |detail: &str| {
            let mut fields = Fields::default();
            Some(fields.text(&suite.name).text(&test.name).text(detail).finish().to_string())
        };
        let (own_view, other_view) = match test.outcome {
            Outcome::PassOnRetry => (id("retried"), id("failed")),
            _ => (id("failed"), id("retried")),
        };
        Self { own: id(&test.started).filter(|_| !test.started.is_empty()), own_view, other_view }
    }
}
