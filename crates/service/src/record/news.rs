//! What an output adds to the history.

use std::borrow::Cow;

use anyhow::Result;
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use testsieve_core::{Fields, path};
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

    let failures = content
        .suites
        .iter()
        .flat_map(|suite| suite.tests.iter().filter_map(|test| failure_id(&suite.source, test)));
    let known =
        ledger.note_failures(&failures.collect(), &row.selection, row.origin.received_at)?;
    if !known.is_empty() {
        news.to_mut().suites.retain_mut(|SuiteResult { source, tests, all_tests, .. }| {
            tests.retain(|test| failure_id(source, test).is_none_or(|id| !known.contains(&id)));
            !tests.is_empty() || *all_tests == Some(0)
        });
    }
    Ok(news)
}

/// The tests that failed there have taken time, and have no result.
pub fn on_a_broken_rig(content: &RobotOutput) -> RobotOutput {
    let mut content = content.clone();
    let tests = content.suites.iter_mut().flat_map(|suite| &mut suite.tests);
    tests.filter(|test| test.outcome == Outcome::Fail).for_each(|it| it.outcome = Outcome::NotRun);
    content
}

fn failure_id(source: &str, test: &TestResult) -> Option<String> {
    (test.outcome == Outcome::Fail && !test.started.is_empty()).then(|| {
        let mut fields = Fields::default();
        fields.text(path::file_name(source)).text(&test.name).text(&test.started);
        fields.finish().to_string()
    })
}
