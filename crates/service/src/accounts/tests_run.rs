//! What an output adds to the number of tests that ran, and of skips that were checked.

use anyhow::Result;
use foldhash::HashMap;
use testsieve_api::OFFLINE_SELECTION;
use testsieve_core::suite::{Outcome, RobotOutput};
use testsieve_store::{Ledger, OutputRow, Totals};

use crate::lessons::Answered;

/// A test counts once for a selection, however often it is tried.
pub fn newly_run(
    ledger: &mut Ledger,
    row: &OutputRow,
    content: &RobotOutput,
    answered: Option<&Answered>,
) -> Result<Totals> {
    if answered.is_none() && !is_run_of_unknown_tests(ledger, row, content)? {
        return Ok(Totals::default());
    }
    let skippable = answered.map(Answered::skippable).unwrap_or_default();
    let mut had_proof: HashMap<String, bool> = HashMap::default();
    for (at, suite) in content.suites.iter().enumerate() {
        let matched = answered.and_then(|answered| answered.reconciled.matches[at].as_ref());
        for (position, test) in suite.tests.iter().enumerate() {
            if !matches!(test.outcome, Outcome::Skip | Outcome::NotRun) {
                // A generated test counts under its template, which is the suite's first test.
                let place = matched.map(|(suite, tests)| (*suite, tests[position].unwrap_or(0)));
                let name = format!("{}.{}", suite.name, test.name);
                had_proof.insert(name, place.is_some_and(|place| skippable.contains(&place)));
            }
        }
    }
    ledger.each_test_run_before(row, |test| _ = had_proof.remove(test))?;
    Ok(Totals {
        run: had_proof.len() as i64,
        skippable: had_proof.values().filter(|had_proof| **had_proof).count() as i64,
        ..Totals::default()
    })
}

/// Whether the output answers a selection made without the ledger or without a build, rather than
/// being back-filled or left over.
fn is_run_of_unknown_tests(
    ledger: &mut Ledger,
    row: &OutputRow,
    content: &RobotOutput,
) -> Result<bool> {
    Ok(content.selections.iter().any(|id| id.starts_with(OFFLINE_SELECTION))
        || ledger.selection(&row.selection)?.is_some_and(|selection| selection.baseline.is_none()))
}
