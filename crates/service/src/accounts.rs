//! Keeps the dashboard's summaries, as selections are made and results arrive.

mod rig_time;
mod tests_run;
mod troubles;

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
pub use rig_time::{STEPS, note_steps};
use testsieve_core::reconcile::Reconciled;
use testsieve_core::selection::Selection;
use testsieve_core::suite::{Outcome, RobotOutput};
use testsieve_core::time::Micros;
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
    let overview = Overview {
        selection: row.id.clone(),
        product: row.product.clone(),
        environment: row.environment.clone(),
        branch: row.branch.clone(),
        revision: row.revision.clone(),
        selected_at: row.selected_at,
        active_at: row.selected_at,
        sets: SetCounts::of(selection),
    };
    ledger.save_overview(&overview, pending)?;
    ledger.add_revision(&row.revision, &row.branch, row.selected_at)?;
    // Skips count at once. A selected test counts only when its result arrives.
    let totals = Totals { run: 0, skippable: 0, ..row.totals };
    ledger.add_to_day(
        row.selected_at,
        &row.product,
        Sums { selections: 1, totals, seconds_spent: 0.0 },
    )
}

/// `ended_at` may be long before the output arrives.
pub fn note_output(
    ledger: &mut Ledger,
    (row, ended_at): (&OutputRow, Micros),
    content: &RobotOutput,
    answered: Option<&Answered>,
) -> Result<()> {
    let seconds_spent = rig_time::note_output(ledger, row, content, answered)?;
    let totals = tests_run::newly_run(ledger, row, content, answered)?;
    let sums = Sums { selections: 0, totals, seconds_spent };
    ledger.add_to_day(row.origin.received_at, &row.product, sums)?;

    let Some((mut overview, mut pending)) = ledger.overview(&row.selection)? else { return Ok(()) };
    overview.active_at = overview.active_at.max(ended_at);
    troubles::note(ledger, &mut overview, content, answered)?;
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
    let (loaded, Reconciled { passed, incomplete, .. }) = (&answered.loaded, &answered.reconciled);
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
    // A test that skipped itself leaves its unit without a pass, but the unit has had its turn.
    let skips = answered.results(content).filter(|(_, result)| result.outcome == Outcome::Skip);
    let with_skips: BTreeSet<usize> =
        skips.map(|((suite, _), _)| suite).filter(|suite| !incomplete.contains(suite)).collect();
    let whole = answered.units_run(content).filter(|unit| with_skips.contains(&unit.suite));
    let whole: BTreeSet<usize> =
        whole.filter_map(|unit| loaded.units.element_offset(unit)).collect();
    pending.retain(|index| {
        let Some(unit) = loaded.units.get(*index) else { return false };
        let has_ended = passed.contains(index)
            || whole.contains(index)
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
