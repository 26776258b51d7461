//! Keeps the dashboard's summaries, as selections are made and results arrive.

mod tests_run;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;
use testsieve_api::OFFLINE_SELECTION;
use testsieve_core::reconcile::Reconciled;
use testsieve_core::selection::Selection;
use testsieve_core::suite::RobotOutput;
use testsieve_history::costs::{self, CostKind};
use testsieve_history::overview::{Overview, SetCounts};
use testsieve_store::{Ledger, OutputRow, SelectionRow, Sums, Totals};

use crate::lessons::Answered;

/// `pending` are the units that are to run, or are deferred.
pub fn note_selection(
    ledger: &mut Ledger,
    row: &SelectionRow,
    selection: &Selection,
    pending: &[usize],
) -> Result<()> {
    let sets = selection.sets.iter().map(|set| SetCounts {
        set: set.name.clone(),
        run: set.run,
        skipped: set.skip,
        deferred: set.deferred,
        owed: set.run,
        failed: 0,
        revoked: 0,
        unknown: set.run == 0 && selection.test_sets.contains(&set.name),
    });
    let overview = Overview {
        selection: row.id.clone(),
        product: row.product.clone(),
        environment: row.environment.clone(),
        branch: row.branch.clone(),
        revision: row.revision.clone(),
        selected_at: row.selected_at,
        active_at: row.selected_at,
        sets: sets.collect(),
    };
    ledger.save_overview(&overview, pending)?;
    // Skips count at once. A selected test counts only when its result arrives.
    let totals = Totals { run: 0, skippable: 0, ..row.totals };
    ledger.add_to_day(
        row.selected_at,
        &row.product,
        Sums { selections: 1, totals, seconds_spent: 0.0 },
    )
}

pub fn note_output(
    ledger: &mut Ledger,
    row: &OutputRow,
    content: &RobotOutput,
    answered: Option<&Answered>,
) -> Result<()> {
    let now = row.origin.received_at;
    let seconds_spent =
        content.suites.iter().flat_map(|suite| &suite.tests).map(|test| test.seconds).sum();
    let totals = tests_run::newly_run(ledger, row, content, answered)?;
    ledger.add_to_day(now, &row.product, Sums { selections: 0, totals, seconds_spent })?;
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
        }
        None if content.selections.iter().any(|id| id.starts_with(OFFLINE_SELECTION)) => {
            costs.insert((CostKind::Fallback, ""), seconds_spent);
        }
        None if !row.selection.is_empty() => {
            _ = costs.insert((CostKind::UnknownBuild, ""), seconds_spent)
        }
        None => {}
    }
    ledger.add_costs(now, &costs)?;

    let Some((mut overview, mut pending)) = ledger.overview(&row.selection)? else { return Ok(()) };
    overview.active_at = now;
    match answered {
        Some(answered) => count_results(&mut overview, &mut pending, answered, content),
        // Nothing says which of the sets these results belong to.
        None => {
            let failed = content
                .suites
                .iter()
                .flat_map(|suite| &suite.tests)
                .filter(|test| test.outcome.shows_failure())
                .count();
            overview.sets.iter_mut().for_each(|set| set.failed += failed);
        }
    }
    ledger.save_overview(&overview, &pending)
}

fn count_results(
    overview: &mut Overview,
    pending: &mut Vec<usize>,
    answered: &Answered,
    content: &RobotOutput,
) {
    let (loaded, Reconciled { passed, .. }) = (&answered.loaded, &answered.reconciled);
    let failed = answered.results(content).filter(|(_, result)| result.outcome.shows_failure());
    let failed: Vec<(usize, usize)> = failed.map(|(place, _)| place).collect();
    let places: HashMap<&str, usize> =
        overview.sets.iter().enumerate().map(|(at, set)| (set.set.as_str(), at)).collect();
    let places: Vec<Option<usize>> =
        loaded.plan.sets.iter().map(|set| places.get(&*set.name).copied()).collect();
    for (suite, test) in &failed {
        let sets =
            loaded.plan.suites[*suite].tests.get(*test).into_iter().flat_map(|test| &test.sets);
        sets.filter_map(|set| places[*set as usize]).for_each(|at| overview.sets[at].failed += 1);
    }
    let (passed, failed): (BTreeSet<_>, BTreeSet<_>) =
        (passed.iter().collect(), failed.into_iter().collect());
    pending.retain(|index| {
        let Some(unit) = loaded.units.get(*index) else { return false };
        let has_ended = passed.contains(index)
            || unit.tests.iter().any(|test| failed.contains(&(unit.suite, *test)));
        if let Some(at) = places[unit.set].filter(|_| has_ended) {
            let (set, tests) = (&mut overview.sets[at], unit.tests.len());
            // A pipeline that runs whole sets runs their deferred tests too.
            if answered.is_deferred(unit) {
                (set.deferred, set.run) = (set.deferred.saturating_sub(tests), set.run + tests);
            } else {
                set.owed = set.owed.saturating_sub(tests);
            }
        }
        !has_ended
    });
}
