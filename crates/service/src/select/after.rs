//! Runs the sets that another comes `after` whenever that one runs.

use std::collections::BTreeMap;

use testsieve_core::after::Predecessors;
use testsieve_core::plan::Unit;
use testsieve_core::selection::{Decision, Selection};

use super::StoredVerdicts;
use crate::documents::LoadedPlan;
use crate::judge::Judge;

type Decided<'a> = Vec<(&'a Unit, Decision)>;

/// The units that run only because other sets come after them, by index in the plan. Each has the
/// skip that this replaced, unless its set was not asked about.
#[derive(Default)]
pub struct PulledIn(BTreeMap<usize, Option<Decision>>);

/// Adds the predecessors before the ranking, so that a budget counts their time. Not in an audit.
pub fn pull_in<'a>(loaded: &'a LoadedPlan, decided: &mut Decided<'a>, audit: bool) -> PulledIn {
    let Some(predecessors) = Predecessors::of(&loaded.plan).filter(|_| !audit) else {
        return PulledIn::default();
    };
    let reasons = predecessors.reasons(decided.iter().filter(runs).map(|(unit, _)| *unit));
    let mut earlier = std::mem::take(decided).into_iter().peekable();
    let mut pulled = PulledIn::default();
    for (index, unit) in loaded.units.iter().enumerate() {
        let own = earlier.next_if(|(next, _)| std::ptr::eq(*next, unit)).map(|(_, it)| it);
        match (own, &reasons[unit.set]) {
            (own @ (None | Some(Decision::Skip(_))), Some(reasons)) => {
                pulled.0.insert(index, own);
                decided.push((unit, Decision::Run(reasons.clone())));
            }
            (own, _) => decided.extend(own.map(|decision| (unit, decision))),
        }
    }
    pulled
}

impl PulledIn {
    /// Releases the units whose followers were all deferred, and records the others as running.
    pub fn settle(self, loaded: &LoadedPlan, decided: &mut Decided, stored: &mut StoredVerdicts) {
        let Some(predecessors) = Predecessors::of(&loaded.plan) else { return };
        let pulled = |unit: &Unit| self.0.get_key_value(&loaded.units.element_offset(unit)?);
        let running = decided.iter().filter(runs).map(|(unit, _)| *unit);
        let reasons = predecessors.reasons(running.filter(|unit| pulled(unit).is_none()));
        let mut by_set: BTreeMap<usize, (_, Vec<usize>)> = BTreeMap::new();
        decided.retain_mut(|(unit, decision)| {
            let Some((&index, skip)) = pulled(unit) else { return true };
            stored.circumstances.deferred.remove(&loaded.plan.waiting_name(unit));
            match (&reasons[unit.set], skip) {
                (Some(reasons), _) => {
                    by_set.entry(unit.set).or_insert((reasons.clone(), Vec::new())).1.push(index);
                    *decision = Decision::Run(reasons.clone());
                }
                (None, Some(skip)) => *decision = skip.clone(),
                (None, None) => return false,
            }
            true
        });
        stored.run.extend(by_set.into_values());
        let runs_now =
            |at: &usize| self.0.contains_key(at) && reasons[loaded.units[*at].set].is_some();
        stored.proved.values_mut().for_each(|units| units.retain(|index| !runs_now(index)));
        stored.proved.retain(|_, units| !units.is_empty());
    }
}

fn runs((_, decision): &&(&Unit, Decision)) -> bool {
    matches!(decision, Decision::Run(_) | Decision::Shadow(..))
}

/// For a revision that the ledger does not know, the latest builds tell what comes after what.
pub fn add_by_latest_builds(
    judge: &mut Judge,
    selection: &mut Selection,
    cause: &str,
) -> anyhow::Result<()> {
    for build in judge.ledger.latest_builds(&judge.request.product)? {
        let plan = &judge.load::<LoadedPlan>(build.checkout.plan)?.plan;
        let name = |set: &u32| plan.sets[*set as usize].name.clone();
        let mut sets = selection.test_sets.clone();
        let asked = plan.sets.iter().filter(|set| selection.test_sets.contains(&set.name));
        sets.extend(asked.flat_map(|set| &set.after).map(name));
        for summary in &mut selection.sets {
            let planned = plan.sets.iter().filter(|set| set.name == summary.name);
            let added = planned.flat_map(|set| &set.after).map(name);
            let added: Vec<String> = added.filter(|it| !summary.after.contains(it)).collect();
            summary.after.extend(added);
        }
        selection.keep_unknown_sets(&sets, cause);
    }
    Ok(())
}
