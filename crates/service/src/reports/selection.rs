//! A stored selection, test by test, with what came of it.

use std::sync::Arc;

use foldhash::HashMap;
use testsieve_api::{DecidedTest, Error, Result, SelectRequest, SelectionQuery, SelectionReport};
use testsieve_core::overview::SetState;
use testsieve_core::selection::Proof;
use testsieve_core::suite::{Outcome, TestResult};
use testsieve_core::{Reason, Why, time};
use testsieve_store::SelectionRow;

use crate::documents::LoadedPlan;
use crate::judge::Judge;
use crate::select::StoredVerdicts;
use crate::{Service, non_empty};

impl Service {
    pub(crate) fn selection_report(&self, query: &SelectionQuery) -> Result<SelectionReport> {
        let report = self.store.read(|ledger| {
            let Some(row) = ledger.selection(query.id.trim())? else { return Ok(None) };
            let overview = ledger.overview(&row.id)?;
            let (sets, pending) = overview.map(|(own, pending)| (own.sets, pending)).unzip();
            let terms = SelectRequest::default();
            let judge = &mut Judge::new(self, ledger, &terms, self.now(), false)?;
            Ok(Some(SelectionReport {
                tests: tests(judge, &row, query.set.as_deref(), pending.as_deref())?,
                sets: sets.unwrap_or_default(),
                revision: non_empty(&row.revision),
                selected_at: time::iso(row.selected_at),
                id: row.id,
                product: row.product,
                environment: row.environment,
                branch: row.branch,
            }))
        })?;
        report.ok_or_else(|| {
            Error::Invalid(format!(
                "the ledger has no selection `{}`; it may have been pruned",
                query.id
            ))
        })
    }
}

/// `pending` is sorted.
fn tests(
    judge: &mut Judge,
    row: &SelectionRow,
    set: Option<&str>,
    pending: Option<&[usize]>,
) -> anyhow::Result<Vec<DecidedTest>> {
    let Some((frame, verdicts)) = row.frame.as_ref().zip(row.verdicts) else {
        return Ok(Vec::new());
    };
    let (loaded, verdicts) =
        (judge.load::<LoadedPlan>(frame.checkout.plan)?, judge.load::<StoredVerdicts>(verdicts)?);
    let mut decided = Vec::new();
    for (reasons, units) in &verdicts.run {
        decided.extend(units.iter().map(|unit| (*unit, reasons.clone(), None)));
    }
    let full_run: Arc<[Reason]> =
        verdicts.full_run.then(|| Why::All.reason()).into_iter().collect();
    for (output, units) in &verdicts.proved {
        // The passes of a full run's selection may have been pruned.
        let then = judge.frame_of_output(*output).ok();
        let by_coverage =
            frame.has_anatomy() && then.is_some_and(|then| then.key(&[]) != frame.key(&[]));
        let proof = judge.proof(*output).ok().map(|proof| Arc::new(Proof { by_coverage, ..proof }));
        decided.extend(units.iter().map(|unit| (*unit, full_run.clone(), proof.clone())));
    }
    decided.sort_by_key(|(unit, ..)| *unit);

    let outputs = judge.ledger.results_of_selection(&row.id)?;
    let mut results: HashMap<&str, (&TestResult, Arc<str>)> = HashMap::default();
    for (job_url, own) in &outputs {
        let job_url: Arc<str> = job_url.as_str().into();
        for result in own.iter().filter(|result| result.outcome != Outcome::NotRun) {
            // A later pass hides no failure.
            if results
                .get(&*result.name)
                .is_none_or(|(earlier, _)| !earlier.outcome.shows_failure())
            {
                results.insert(&result.name, (result, job_url.clone()));
            }
        }
    }
    let (plan, no_url) = (&loaded.plan, Arc::<str>::default());
    let sets: Vec<Arc<str>> = plan.sets.iter().map(|set| set.name.as_str().into()).collect();
    let mut tests = Vec::new();
    for (index, reasons, proof) in decided {
        let Some(unit) =
            loaded.units.get(index).filter(|unit| set.is_none_or(|set| *set == *sets[unit.set]))
        else {
            continue;
        };
        let is_deferred = verdicts.circumstances.defers(plan, unit);
        // A dry run, or a file that is older than the selection, has passes and ends nothing.
        let is_pending = pending.is_some_and(|pending| pending.binary_search(&index).is_ok());
        let has_ended = pending.is_some() && !is_pending && !reasons.is_empty();
        let suite = &plan.suites[unit.suite];
        for &position in &unit.tests {
            let test = suite.full_name(position);
            // Generated tests, and names with variables, are reported under other names.
            let start = || format!("{}.", suite.name);
            let of_suite = || {
                results
                    .iter()
                    .filter(|(name, _)| name.starts_with(&start()))
                    .map(|(_, own)| own)
                    .max_by_key(|(own, _)| own.outcome.shows_failure())
            };
            let is_renamed = has_ended && (suite.generates_tests || test.contains(['{', '\\']));
            let result = results.get(&*test).or_else(|| is_renamed.then(of_suite)?);
            let state = match result.map(|(result, _)| result.outcome) {
                Some(outcome) if outcome.shows_failure() => SetState::Failed,
                Some(Outcome::Pass | Outcome::PassMerged) if !is_pending => SetState::Passed,
                _ if reasons.is_empty() => SetState::Skipped,
                _ if is_deferred => SetState::Deferred,
                _ => SetState::Owed,
            };
            let (job_url, message) = result
                .map_or((no_url.clone(), String::new()), |(own, url)| {
                    (url.clone(), own.message.clone())
                });
            let (set, reasons, proof) = (sets[unit.set].clone(), reasons.clone(), proof.clone());
            tests.push(DecidedTest { test, set, state, reasons, proof, job_url, message });
        }
    }
    tests.sort_by_key(|test| test.state);
    Ok(tests)
}
