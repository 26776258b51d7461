//! Says what changed since a suite last passed. This only words a decision that is already made.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::baseline::Baseline;
use testsieve_core::plan::Unit;
use testsieve_core::{Reason, Why, compare, reason, time};
use testsieve_store::SuiteRow;

use crate::blame;
use crate::documents::LoadedPlan;
use crate::judge::Judge;

pub struct Explainer<'a> {
    baseline: &'a Baseline,
    loaded: &'a LoadedPlan,
    suites: &'a BTreeMap<String, SuiteRow>,
    /// By the selection of a last pass.
    earlier: HashMap<&'a str, Option<Earlier>>,
    /// Units in a row often have the same reasons, and then share them.
    last: Arc<[Reason]>,
}

struct Earlier {
    loaded: Arc<LoadedPlan>,
    suite_by_path: HashMap<String, usize>,
    product_changes: Vec<Reason>,
}

impl<'a> Explainer<'a> {
    pub fn new(
        baseline: &'a Baseline,
        loaded: &'a LoadedPlan,
        suites: &'a BTreeMap<String, SuiteRow>,
    ) -> Self {
        Self { baseline, loaded, suites, earlier: HashMap::default(), last: Arc::default() }
    }

    pub fn why_untested(&mut self, judge: &mut Judge, unit: &Unit) -> Arc<[Reason]> {
        let reasons = self.changes(judge, unit).filter(|reasons| !reasons.is_empty());
        let reasons = reasons.unwrap_or_else(|| vec![Why::NeverPassed.reason()]);
        if *self.last != *reasons {
            self.last = reasons.into();
        }
        self.last.clone()
    }

    /// `None` if the suite has no pass to compare with.
    pub fn changes(&mut self, judge: &mut Judge, unit: &Unit) -> Option<Vec<Reason>> {
        let (plan, baseline) = (&self.loaded.plan, self.baseline);
        let suite = &plan.suites[unit.suite];
        let last = self.suites.get(&suite.path).filter(|last| !last.selection.is_empty())?;
        let earlier = self
            .earlier
            .entry(&last.selection)
            .or_insert_with(|| Earlier::load(judge, &last.selection, baseline).ok())
            .as_ref()?;
        let then = &earlier.loaded.plan;
        let old = &then.suites[*earlier.suite_by_path.get(&suite.path)?];
        let code = compare::test_changes((then, old), plan, unit);
        let tests = [&code[..], &compare::set_input_changes(then, plan, unit.set)].concat();
        let mut reasons =
            [earlier.product_changes.clone(), reason::shortened(tests, reason::MOST_PER_TEST)]
                .concat();
        if reasons.is_empty() && judge.now - last.passed_at >= judge.max_age(self.loaded) {
            reasons.push(Why::Expired.because(time::iso(last.passed_at)));
        }
        Some(reasons)
    }
}

impl Earlier {
    fn load(judge: &mut Judge, selection: &str, now: &Baseline) -> Result<Self> {
        let then = judge.baseline_of(selection)?;
        let loaded = judge.load::<LoadedPlan>(then.checkout.plan)?;
        let mut changes = Vec::new();
        let mut inputs = vec![(then.checkout.inputs, now.checkout.inputs)];
        for new in &now.builds {
            let Some(old) = then.build_of(&new.facts.component) else {
                changes.push(
                    Why::ProductChanged
                        .because(format!("the component {} is new", new.facts.component)),
                );
                continue;
            };
            inputs.push((old.checkout.inputs, new.checkout.inputs));
            if old.facts.fingerprint != new.facts.fingerprint {
                changes.extend(blame::reasons(judge, old, new)?);
            }
        }
        inputs.dedup();
        for (old, new) in inputs.into_iter().filter(|(old, new)| old != new) {
            changes.extend(compare::input_changes(&*judge.load(old)?, &*judge.load(new)?));
        }
        let variables = then
            .variables
            .keys()
            .chain(now.variables.keys())
            .collect::<std::collections::BTreeSet<_>>();
        let differing = variables
            .into_iter()
            .filter(|name| then.variables.get(*name) != now.variables.get(*name));
        changes.extend(
            differing.map(|name| Why::ProductChanged.because(format!("--variable {name}"))),
        );
        let suite_by_path = loaded
            .plan
            .suites
            .iter()
            .enumerate()
            .map(|(index, suite)| (suite.path.clone(), index))
            .collect();
        Ok(Self { loaded, suite_by_path, product_changes: changes })
    }
}

/// Puts the `notes` of function coverage first if they name changed code or data. Other notes are
/// added only if the product changed.
pub fn with_notes(notes: Vec<Reason>, changes: &Arc<[Reason]>) -> Arc<[Reason]> {
    let has = |reasons: &[Reason], kinds: &[Why]| reasons.iter().any(|it| kinds.contains(&it.kind));
    let others = changes.iter().filter(|reason| reason.kind != Why::ProductChanged).cloned();
    if has(&notes, &[Why::FunctionChanged, Why::DataChanged]) {
        notes.into_iter().chain(others).collect()
    } else if has(changes, &[Why::ProductChanged]) {
        changes.iter().cloned().chain(notes).collect()
    } else {
        changes.clone()
    }
}
