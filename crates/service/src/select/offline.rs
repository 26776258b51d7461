//! A selection that was made while the ledger was out of reach, and is told of later.

use testsieve_api::{OFFLINE_SELECTION, Offline};
use testsieve_core::Why;
use testsieve_core::after::run_with_predecessors;
use testsieve_core::selection::Selection;

use super::StoredVerdicts;
use super::answer::Answer;
use crate::documents::LoadedPlan;
use crate::judge::Judge;

/// It has no baseline key, so its results prove nothing. The inner error is the asker's mistake.
pub fn answer(judge: &mut Judge, offline: &Offline) -> anyhow::Result<Result<Answer, String>> {
    let request = judge.request;
    let is_new = offline.id.starts_with(OFFLINE_SELECTION)
        && offline.id.len() <= 200
        && judge.ledger.selection(&offline.id)?.is_none();
    let Some(baseline) = request.baseline.clone().filter(|_| is_new) else {
        return Ok(Err("this is no new selection from a checkout".into()));
    };
    let loaded = judge.load::<LoadedPlan>(baseline.checkout.plan)?;
    let (plan, units) = (&loaded.plan, &loaded.units);
    let sets = request.test_sets.as_deref().unwrap_or_default();
    let reason = Why::NoEvidence.because(&offline.cause);
    let decided =
        run_with_predecessors(plan, units, reason.clone(), |at| plan.is_in(&units[at], sets));
    let pending: Vec<usize> =
        decided.iter().filter_map(|(unit, _)| units.element_offset(unit)).collect();
    let id = offline.id.clone();
    Ok(Ok(Answer {
        selection: Selection::new(id, &request.product, plan, &decided, |_, _| Default::default()),
        baseline: Some(baseline),
        verdicts: StoredVerdicts {
            run: vec![([reason].into(), pending.clone())],
            ..StoredVerdicts::default()
        },
        pending,
        ..Answer::default()
    }))
}
