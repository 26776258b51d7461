//! A stored selection, test by test, with what came of it.

use std::sync::Arc;

use foldhash::HashMap;
use testsieve_api::{DecidedTest, Error, Result, SelectRequest, SelectionQuery, SelectionReport};
use testsieve_core::selection::Proof;
use testsieve_core::suite::{Outcome, TestResult};
use testsieve_core::{Reason, Why, time};
use testsieve_history::overview::{SetState, Trouble};
use testsieve_store::{Ledger, SelectionRow};

use super::breakage;
use super::revoked::revocation_of;
use crate::documents::LoadedPlan;
use crate::judge::Judge;
use crate::select::StoredVerdicts;
use crate::{Service, non_empty};

impl Service {
    pub(crate) fn selection_report(&self, query: &SelectionQuery) -> Result<SelectionReport> {
        let read = |ledger: &mut Ledger| {
            let mut report = self.read_selection(ledger, query.id.trim(), query.set.as_deref())?;
            report.iter_mut().try_for_each(|report| self.add_breakages(ledger, report))?;
            Ok(report)
        };
        let report = self.store.read(read)?;
        report.ok_or_else(|| {
            Error::Invalid(format!(
                "the ledger has no selection `{}`; it may have been pruned",
                query.id
            ))
        })
    }

    fn add_breakages(
        &self,
        ledger: &mut Ledger,
        report: &mut SelectionReport,
    ) -> anyhow::Result<()> {
        let troubles = ledger.troubles(&report.id)?;
        let failed: Vec<_> = troubles.iter().filter(|own| own.trouble.is_failure()).collect();
        let Some(row) = ledger.selection(&report.id)? else { return Ok(()) };
        let terms = SelectRequest::default();
        let judge = &mut Judge::new(self, ledger, &terms, self.now(), false)?;
        let breakages = breakage::of(judge, &row, &failed)?;
        for test in report.tests.iter_mut().filter(|test| test.state == SetState::Failed) {
            test.breakage = breakages.get(&test.test).cloned();
        }
        Ok(())
    }

    /// With the counts of all sets, and the tests of `set` or of all.
    pub(super) fn read_selection(
        &self,
        ledger: &mut Ledger,
        id: &str,
        set: Option<&str>,
    ) -> anyhow::Result<Option<SelectionReport>> {
        let Some(row) = ledger.selection(id)? else { return Ok(None) };
        let overview = ledger.overview(&row.id)?;
        let (sets, pending) = overview.map(|(own, pending)| (own.sets, pending)).unzip();
        let terms = SelectRequest::default();
        let judge = &mut Judge::new(self, ledger, &terms, self.now(), false)?;
        let (mut sets, mut tests) =
            (sets.unwrap_or_default(), tests(judge, &row, pending.as_deref())?);
        let mut revoked: HashMap<&str, usize> = HashMap::default();
        for test in tests.iter().filter(|test| test.has_lost_its_pass()) {
            *revoked.entry(&test.set).or_default() += 1;
        }
        sets.iter_mut().for_each(|own| own.revoked = revoked.get(&*own.set).copied().unwrap_or(0));
        tests.retain(|test| set.is_none_or(|set| *set == *test.set));
        Ok(Some(SelectionReport {
            tests,
            sets,
            revision: non_empty(&row.revision),
            subject: judge.ledger.commit(&row.revision)?.subject,
            selected_at: time::iso(row.selected_at),
            id: row.id,
            product: row.product,
            environment: row.environment,
            branch: row.branch,
        }))
    }
}

/// A result, with what is known of its output.
struct Reported<'a> {
    result: &'a TestResult,
    job_url: Arc<str>,
    revoked: Option<Arc<str>>,
}

impl Reported<'_> {
    /// A later pass hides no failure, and a later revoked pass hides no sound one.
    fn stands_against(&self, later: &Self) -> bool {
        (self.result.outcome.shows_failure() && later.result.outcome != Outcome::Fail)
            || (is_pass(self.result.outcome) && self.revoked.is_none() && later.revoked.is_some())
    }
}

fn is_pass(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Pass | Outcome::PassMerged)
}

/// `pending` is sorted.
fn tests(
    judge: &mut Judge,
    row: &SelectionRow,
    pending: Option<&[usize]>,
) -> anyhow::Result<Vec<DecidedTest>> {
    let Some((baseline, verdicts)) = row.baseline.as_ref().zip(row.verdicts) else {
        return Ok(Vec::new());
    };
    let (loaded, verdicts) = (
        judge.load::<LoadedPlan>(baseline.checkout.plan)?,
        judge.load::<StoredVerdicts>(verdicts)?,
    );
    let revocations = judge.ledger.revocations()?;
    let mut decided = Vec::new();
    for (reasons, units) in &verdicts.run {
        decided.extend(units.iter().map(|unit| (*unit, reasons.clone(), None, None)));
    }
    let full_run: Arc<[Reason]> =
        verdicts.full_run.then(|| Why::All.reason()).into_iter().collect();
    for (output, units) in &verdicts.proved {
        // The passes of a full run's selection may have been pruned.
        let then = judge.baseline_of_output(*output).ok();
        let by_coverage = baseline.has_image_parts()
            && then.is_some_and(|then| then.key(&[]) != baseline.key(&[]));
        let proof = judge.proof(*output).ok().map(|proof| Arc::new(Proof { by_coverage, ..proof }));
        let origin = judge.ledger.output(*output)?.map(|output| output.origin);
        let revoked = origin.and_then(|origin| revocation_of(&origin, &revocations));
        decided.extend(
            units.iter().map(|unit| (*unit, full_run.clone(), proof.clone(), revoked.clone())),
        );
    }
    decided.sort_by_key(|(unit, ..)| *unit);

    let outputs = judge.ledger.results_of_selection(&row.id)?;
    let mut results: HashMap<&str, Reported> = HashMap::default();
    for (output, own) in &outputs {
        let job_url: Arc<str> = output.job_url.as_str().into();
        let revoked = revocation_of(&output.origin, &revocations);
        for result in own.iter().filter(|result| result.outcome != Outcome::NotRun) {
            let revoked = revoked.clone().filter(|_| is_pass(result.outcome));
            let later = Reported { result, job_url: job_url.clone(), revoked };
            if !results.get(&*result.name).is_some_and(|earlier| earlier.stands_against(&later)) {
                results.insert(&result.name, later);
            }
        }
    }
    let troubles = judge.ledger.troubles(&row.id)?;
    let troubles: HashMap<&str, Trouble> =
        troubles.iter().map(|own| (own.test.as_str(), own.trouble)).collect();
    let (plan, no_url) = (&loaded.plan, Arc::<str>::default());
    let sets: Vec<Arc<str>> = plan.sets.iter().map(|set| set.name.as_str().into()).collect();
    let mut tests = Vec::new();
    for (index, reasons, proof, proof_revoked) in decided {
        let Some(unit) = loaded.units.get(index) else { continue };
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
                    .max_by_key(|own| {
                        let outcome = own.result.outcome;
                        (outcome.shows_failure(), own.revoked.is_some(), is_pass(outcome))
                    })
            };
            let is_renamed = has_ended && (suite.generates_tests || test.contains(['{', '\\']));
            let result = results.get(&*test).or_else(|| is_renamed.then(of_suite)?);
            let revoked = result.and_then(|own| own.revoked.clone());
            let state = match result.map(|own| own.result.outcome) {
                Some(outcome) if outcome.shows_failure() => SetState::Failed,
                Some(outcome) if is_pass(outcome) && !is_pending && revoked.is_none() => {
                    SetState::Passed
                }
                _ if reasons.is_empty() && proof_revoked.is_none() => SetState::Skipped,
                _ if is_deferred && revoked.is_none() => SetState::Deferred,
                _ => SetState::Owed,
            };
            let name = result.map(|own| &own.result.name);
            let trouble = name.and_then(|name| troubles.get(name.as_str()).copied());
            tests.push(DecidedTest {
                // Of a suite's generated tests, the one that failed has most to say.
                test: name.filter(|_| state == SetState::Failed).cloned().unwrap_or(test),
                trouble: trouble.filter(|_| state <= SetState::Owed),
                breakage: None,
                set: sets[unit.set].clone(),
                state,
                reasons: reasons.clone(),
                proof: proof.clone(),
                proof_revoked: proof_revoked.clone(),
                revoked,
                job_url: result.map_or(&no_url, |own| &own.job_url).clone(),
                message: result.map(|own| own.result.message.clone()).unwrap_or_default(),
            });
        }
    }
    tests.sort_by_key(|test| (test.state, test.trouble));
    Ok(tests)
}
