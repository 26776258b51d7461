//! What a Robot output teaches: a batch of history, and that its tests have stopped waiting.

use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use testsieve_core::Reason;
use testsieve_core::baseline::Baseline;
use testsieve_core::history::{self, Batch, Cause, Observed, PastOutcome, Slowdown};
use testsieve_core::plan::Unit;
use testsieve_core::reconcile::{Reconciled, reconcile};
use testsieve_core::suite::{Outcome, RobotOutput, TestResult};
use testsieve_store::{Ledger, OutputRow, SelectionRow};

use crate::documents::LoadedPlan;
use crate::select::StoredVerdicts;
use crate::{Service, learn};

/// A suite and a test of the plan.
type Place = (usize, usize);

/// An output, matched with the selection that it answers.
pub struct Answered<'a> {
    pub selection: &'a SelectionRow,
    pub baseline: &'a Baseline,
    pub loaded: Arc<LoadedPlan>,
    pub verdicts: Arc<StoredVerdicts>,
    pub reconciled: Reconciled,
    /// Why each owed test was selected.
    pub reasons: HashMap<Place, Arc<[Reason]>>,
}

/// The test of the plan that a result counts under.
pub struct Planned<'a> {
    pub name: &'a str,
    pub full_name: String,
    pub sets: Vec<&'a str>,
}

impl Answered<'_> {
    pub fn planned(&self, suite: usize, test: usize) -> Option<Planned<'_>> {
        let (plan, (suite, position)) = (&self.loaded.plan, self.place(suite, test)?);
        let (suite, test) = (&plan.suites[suite], plan.suites[suite].tests.get(position)?);
        let sets = test.sets.iter().map(|set| plan.sets[*set as usize].name.as_str()).collect();
        Some(Planned { name: &test.name, full_name: suite.full_name(position), sets })
    }

    /// A generated test counts under its template, which is the suite's first test.
    fn place(&self, suite: usize, test: usize) -> Option<Place> {
        let (suite, tests) = self.reconciled.matches[suite].as_ref()?;
        Some((*suite, tests[test].unwrap_or(0)))
    }

    /// Those of `content`'s results that belong to a suite of the plan.
    pub fn results<'c>(
        &self,
        content: &'c RobotOutput,
    ) -> impl Iterator<Item = (Place, &'c TestResult)> {
        content.suites.iter().enumerate().flat_map(move |(at, suite)| {
            suite
                .tests
                .iter()
                .enumerate()
                .filter_map(move |(test, result)| Some((self.place(at, test)?, result)))
        })
    }

    /// The units that ran whole. A unit may run in part when another set shares some of its tests.
    pub fn units_run(&self, content: &RobotOutput) -> impl Iterator<Item = &Unit> {
        let mut ran: HashSet<Place> = HashSet::default();
        for (own, matched) in content.suites.iter().zip(&self.reconciled.matches) {
            let Some((suite, tests)) = matched else { continue };
            let template = self.loaded.plan.suites[*suite].generates_tests.then_some(0);
            let results = own.tests.iter().zip(tests);
            let ended = results.filter(|(result, _)| result.outcome != Outcome::NotRun);
            ran.extend(ended.filter_map(|(_, test)| Some((*suite, test.or(template)?))));
        }
        let units = &self.loaded.units;
        let whole = units
            .iter()
            .filter(move |unit| unit.tests.iter().all(|test| ran.contains(&(unit.suite, *test))));
        whole.chain(self.reconciled.passed.iter().map(|unit| &units[*unit]))
    }

    /// The tests whose failure would be an escape: those with proof in every set that they are in.
    pub fn skippable(&self) -> HashSet<Place> {
        let proved = self.verdicts.proved.values().flatten();
        let units = proved.filter_map(|unit| self.loaded.units.get(*unit));
        let tests = units.flat_map(|unit| unit.tests.iter().map(|test| (unit.suite, *test)));
        tests.filter(|place| !self.reasons.contains_key(place)).collect()
    }

    pub fn is_deferred(&self, unit: &Unit) -> bool {
        self.verdicts.circumstances.defers(&self.loaded.plan, unit)
    }
}

impl Service {
    /// `None` for a selection that knew no tests.
    pub(crate) fn answered<'a>(
        &self,
        ledger: &mut Ledger,
        selection: &'a SelectionRow,
        content: &RobotOutput,
    ) -> Result<Option<Answered<'a>>> {
        let Some((baseline, verdicts)) = selection.baseline.as_ref().zip(selection.verdicts) else {
            return Ok(None);
        };
        let loaded = self.load::<LoadedPlan>(ledger, baseline.checkout.plan)?;
        let verdicts = self.load::<StoredVerdicts>(ledger, verdicts)?;
        let mut reasons = HashMap::default();
        for (own, units) in &verdicts.run {
            for unit in units.iter().filter_map(|unit| loaded.units.get(*unit)) {
                reasons.extend(unit.tests.iter().map(|test| ((unit.suite, *test), own.clone())));
            }
        }
        let reconciled = reconcile(&loaded.plan, &loaded.units, content);
        Ok(Some(Answered { selection, baseline, loaded, verdicts, reconciled, reasons }))
    }
}

pub fn learn_from(
    ledger: &mut Ledger,
    row: &OutputRow,
    content: &RobotOutput,
    answered: Option<&Answered>,
) -> Result<Vec<Slowdown>> {
    let mut batch = Batch {
        build: if row.selection.is_empty() {
            row.digest.to_string()
        } else {
            row.selection.clone()
        },
        time: row.origin.received_at,
        product: row.product.clone(),
        environment: row.environment.clone(),
        rig: row.origin.rig.clone(),
        ..Batch::default()
    };
    if let Some(answered @ Answered { selection, baseline, loaded, verdicts, .. }) = answered {
        let place = (row.product.as_str(), row.environment.as_str());
        ledger.count_deferrals(place, &verdicts.circumstances.deferred, selection.selected_at)?;
        let ran = answered.units_run(content);
        ledger.end_deferrals(place, ran.map(|unit| loaded.plan.waiting_name(unit)))?;
        batch.changes.clone_from(&verdicts.circumstances.changes);
        if selection.baseline_key.is_some() {
            batch.build = baseline.build_name();
        }
    }
    for (at, suite) in content.suites.iter().enumerate() {
        for (position, test) in suite.tests.iter().enumerate() {
            let reasons = answered.and_then(|own| Some(own.reasons.get(&own.place(at, position)?)));
            let cause = reasons.map_or(Cause::Unknown, |own| {
                own.map_or(Cause::Unchanged, |own| history::cause_of(own))
            });
            batch.results.extend(PastOutcome::of(test.outcome).iter().map(|outcome| Observed {
                test: format!("{}.{}", suite.name, test.name),
                outcome: *outcome,
                seconds: test.seconds,
                cause,
            }));
        }
    }
    learn::learn(ledger, row.id, &batch, row.origin.received_at)
}
