//! How long the rigs were occupied, and on whose account.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_api::{OFFLINE_SELECTION, StepTime};
use testsieve_core::Fields;
use testsieve_core::suite::{RobotOutput, SuiteResult};
use testsieve_core::time::Micros;
use testsieve_history::costs::{self, CostKind};
use testsieve_store::{Ledger, OutputRow, Sums};

use crate::lessons::Answered;

/// The path under which a run's steps stand among the suites' overheads.
pub const STEPS: &str = "";

fn in_tests(suite: &SuiteResult) -> f64 {
    suite.tests.iter().map(|test| test.seconds).sum()
}

/// Returns the seconds that the output took.
pub fn note_output(
    ledger: &mut Ledger,
    row: &OutputRow,
    content: &RobotOutput,
    answered: Option<&Answered>,
) -> Result<f64> {
    let tests: f64 = content.suites.iter().map(in_tests).sum();
    let of_suites: Vec<f64> = content.suites.iter().map(|suite| suite.fixture_seconds).collect();
    let overhead = of_suites.iter().sum::<f64>() + content.further_seconds;

    let mut costs: BTreeMap<(CostKind, &str), f64> = BTreeMap::new();
    match answered {
        Some(answered) => {
            for (place, result) in answered.results(content) {
                let causes = answered.reasons.get(&place).map(|reasons| costs::causes(reasons));
                let causes = causes.unwrap_or_else(|| vec![(CostKind::FullRun, "")]);
                causes.iter().for_each(|cause| {
                    *costs.entry(*cause).or_default() += result.seconds / causes.len() as f64
                });
            }
            let share = content.further_seconds / of_suites.len() as f64;
            let matches = answered.reconciled.matches.iter().zip(of_suites);
            let overheads = matches.filter_map(|(matched, own)| {
                Some((answered.loaded.plan.suites[matched.as_ref()?.0].path.as_str(), own + share))
            });
            ledger.save_overheads(&row.product, &row.environment, &overheads.collect())?;
        }
        None if content.selections.iter().any(|id| id.starts_with(OFFLINE_SELECTION)) => {
            costs.insert((CostKind::Fallback, ""), tests);
        }
        None if !row.selection.is_empty() => _ = costs.insert((CostKind::UnknownBuild, ""), tests),
        None => {}
    }
    if !costs.is_empty() && overhead > 0.0 {
        costs.insert((CostKind::SetUp, ""), overhead);
    }
    ledger.add_costs(row.origin.received_at, &costs)?;
    Ok(tests + overhead)
}

pub fn note_steps(ledger: &mut Ledger, product: &str, steps: &StepTime, now: Micros) -> Result<()> {
    let seconds = steps.seconds.max(0.0);
    if !ledger.is_new(Fields::default().text("steps").text(&steps.selection).finish(), now)? {
        return Ok(());
    }
    ledger.add_to_day(now, product, Sums { seconds_spent: seconds, ..Sums::default() })?;
    ledger.add_costs(now, &[((CostKind::SetUp, ""), seconds)].into())?;
    ledger.selection(&steps.selection)?.map_or(Ok(()), |row| {
        ledger.save_overheads(&row.product, &row.environment, &[(STEPS, seconds)].into())
    })
}
