//! From the verdicts on a baseline to a selection: proofs, reasons and order.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use testsieve_api::Result;
use testsieve_core::baseline::Baseline;
use testsieve_core::plan::{Plan, Unit};
use testsieve_core::rule::{self, Basis, Verdict};
use testsieve_core::selection::{Decision, Proof, Selection};
use testsieve_core::{Digest, Reason, Why, order};
use testsieve_store::Totals;

use super::{StoredVerdicts, after, superseded, totals};
use crate::documents::LoadedPlan;
use crate::explain::{Explainer, with_notes};
use crate::judge::{Judge, Judgement};
use crate::{by_revision, ranking};

#[derive(Default)]
pub struct Answer {
    pub selection: Selection,
    pub baseline: Option<Baseline>,
    pub baseline_key: Option<Digest>,
    pub verdicts: StoredVerdicts,
    /// The indices of the units that are to run, or are deferred.
    pub pending: Vec<usize>,
    /// The deferred units of the sets in which nothing runs.
    pub left_out: BTreeSet<Digest>,
    /// By test set, each with a digest of that set's answer.
    pub totals: Vec<(Digest, Totals)>,
}

/// The inner error is the asker's mistake.
pub fn answer(judge: &mut Judge) -> anyhow::Result<Result<Answer, String>> {
    let request = judge.request;
    let baselines = match &request.baseline {
        Some(baseline) => Ok(vec![baseline.clone()]),
        None => by_revision::baselines(judge)?,
    };
    let mut baselines = match baselines {
        Ok(baselines) => baselines,
        Err(cause) => return unknown_revision(judge, cause).map(Ok),
    };
    let baseline = baselines.remove(0);
    let mut judgement = judge.judge(&baseline)?;
    let mut baseline_key = judgement.key.clone().ok();
    for other in &baselines {
        let other = judge.judge(other)?;
        // Nobody can tell which of two different builds a result will come from.
        baseline_key = baseline_key.filter(|key| {
            other.key.as_ref().ok() == Some(key) && other.loaded.plan == judgement.loaded.plan
        });
        let Judgement { loaded, verdicts, .. } = &mut judgement;
        rule::owe_what_another_build_owes(
            (&loaded.plan, &loaded.units, verdicts),
            (&other.loaded.plan, &other.loaded.units, &other.verdicts),
        );
    }
    if request.skip_superseded && !judge.audit && judgement.key.is_ok() {
        superseded::apply(judge, &baseline, &mut judgement)?;
    }

    let loaded = judgement.loaded.clone();
    let plan = &loaded.plan;
    let demanded = (baseline.asks_full_run.then(|| "the commit asks for it".into()))
        .or_else(|| plan.forces_full_run(request.branch.as_deref()));
    let full_run: Option<Arc<[Reason]>> = (request.all.then(|| "asked for".into()))
        .or(demanded.clone())
        .filter(|_| !judge.audit)
        .map(|cause: String| [Why::All.because(cause)].into());
    let suites = judge.ledger.suites(&baseline.product, &baseline.environment)?;
    let mut explainer = Explainer::new(&baseline, &loaded, &suites);
    let mut proofs: HashMap<(i64, Basis, usize), Arc<Proof>> = HashMap::default();
    let mut verdicts = StoredVerdicts { full_run: full_run.is_some(), ..StoredVerdicts::default() };
    let mut decided: Vec<(&Unit, Decision)> = Vec::new();
    let in_scope = |unit: &Unit| {
        request.test_sets.as_ref().is_none_or(|sets| sets.contains(&plan.sets[unit.set].name))
    };
    for (index, (unit, verdict)) in loaded
        .units
        .iter()
        .zip(judgement.verdicts)
        .enumerate()
        .filter(|(_, (unit, _))| in_scope(unit))
    {
        let proved = match verdict {
            Verdict::Skip(pass, basis, failures) => Ok((pass.output, basis, failures)),
            Verdict::Untested => Err(match judgement.by_function.remove(&index) {
                Some(notes) => with_notes(notes, &explainer.why_untested(judge, unit)),
                None => explainer.why_untested(judge, unit),
            }),
            Verdict::Run(reasons) => Err(reasons.into()),
        };
        let decision = match proved {
            Ok(key @ (output, basis, after_failures)) => {
                if let Entry::Vacant(place) = proofs.entry(key) {
                    place.insert(Arc::new(Proof {
                        after_failures,
                        by_coverage: basis == Basis::SameFunctions,
                        superseded: basis == Basis::LaterRevision,
                        ..judge.proof(output)?
                    }));
                }
                verdicts.proved.entry(output).or_default().push(index);
                full_run.clone().map_or_else(
                    || Decision::Skip(proofs[&key].clone()),
                    |reasons| Decision::Shadow(reasons, proofs[&key].clone()),
                )
            }
            Err(reasons) => {
                match verdicts.run.last_mut() {
                    Some((same, units)) if *same == reasons => units.push(index),
                    _ => verdicts.run.push((reasons.clone(), vec![index])),
                }
                Decision::Run(reasons)
            }
        };
        decided.push((unit, decision));
    }

    let suite_seconds: Vec<Option<f64>> =
        plan.suites.iter().map(|suite| Some(suites.get(&suite.path)?.seconds_per_test)).collect();
    let (name, mut strategy) = match plan.priorities.strategy(request.strategy.as_deref()) {
        Ok(found) => found,
        Err(cause) => return Ok(Err(cause)),
    };
    // Without evidence, or where the project demands a full run, nothing may wait.
    let may_defer = judgement.key.is_ok() && demanded.is_none();
    let own_budget = strategy.budget.filter(|_| !request.all);
    strategy.only &= may_defer && (!request.all || request.strategy.is_some());
    let budget = request.budget.or(own_budget).filter(|_| may_defer);
    let pulled_in = after::pull_in(&loaded, &mut decided, judge.audit);
    let mut outlooks = ranking::Outlooks::default();
    if !judge.audit {
        let terms = ranking::Terms { strategy: &strategy, budget, suite_seconds: &suite_seconds };
        (outlooks, verdicts.circumstances) =
            ranking::rank(judge, &baseline, plan, &mut decided, &terms)?;
    }
    pulled_in.settle(&loaded, &mut decided, &mut verdicts);
    let owed = decided.iter().filter(|(_, it)| !matches!(it, Decision::Skip(_)));
    let pending = owed.filter_map(|(unit, _)| loaded.units.element_offset(unit)).collect();
    let left_out = left_out(plan, &decided);
    let overheads = judge.ledger.overheads(&baseline.product, &baseline.environment)?;
    let by_set = totals::by_set(plan, &decided, &suite_seconds, &overheads);
    let outlook = |suite, test| outlooks.get(&(suite, test)).copied().unwrap_or_default();
    let mut selection = Selection::new(String::new(), &request.product, plan, &decided, outlook);
    for set in &mut selection.sets {
        set.saved_seconds = by_set.get(&*set.name).map_or(0.0, |own| own.seconds_saved);
    }
    let totals = totals::with_digests(&baseline, by_set);
    order::put_in_order(plan, &mut selection.run, strategy.prefixes());
    selection.strategy = if judge.audit { String::new() } else { name.into() };
    selection.fallback = judgement.key.err().and_then(|unknown| unknown.detail);
    if request.baseline.is_none() {
        selection.keep_unknown_sets(
            request.test_sets.as_deref().unwrap_or_default(),
            "the sidecar knows no tests in this set",
        );
    }
    Ok(Ok(Answer {
        selection,
        baseline: Some(baseline),
        baseline_key,
        verdicts,
        pending,
        left_out,
        totals,
    }))
}

fn left_out(plan: &Plan, decided: &[(&Unit, Decision)]) -> BTreeSet<Digest> {
    let running =
        decided.iter().filter(|(_, it)| matches!(it, Decision::Run(_) | Decision::Shadow(..)));
    let busy: BTreeSet<usize> = running.map(|(unit, _)| unit.set).collect();
    let deferred = decided.iter().filter(|(_, it)| matches!(it, Decision::Defer(_)));
    let units = deferred.map(|(unit, _)| unit).filter(|unit| !busy.contains(&unit.set));
    units.map(|unit| plan.waiting_name(unit)).collect()
}

/// Every set stays in: those asked about, or else those of the latest builds.
fn unknown_revision(judge: &mut Judge, cause: String) -> anyhow::Result<Answer> {
    let request = judge.request;
    let mut sets = request.test_sets.clone().unwrap_or_default();
    for build in if request.test_sets.is_none() {
        judge.ledger.latest_builds(&request.product)?
    } else {
        Vec::new()
    } {
        sets.extend(
            judge
                .load::<LoadedPlan>(build.checkout.plan)?
                .plan
                .sets
                .iter()
                .map(|set| set.name.clone()),
        );
    }
    let mut selection = Selection { product: request.product.clone(), ..Selection::default() };
    selection.keep_unknown_sets(&sets, &cause);
    after::add_by_latest_builds(judge, &mut selection, &cause)?;
    selection.fallback = Some(cause);
    Ok(Answer { selection, ..Answer::default() })
}
