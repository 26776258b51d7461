//! What a Robot output teaches: a batch of history, and that its tests have stopped waiting.

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::history::{self, Batch, Cause, Observed, Slowdown, Verdict};
use testsieve_core::reconcile::reconcile;
use testsieve_core::suite::{Outcome, RobotOutput};
use testsieve_store::{Ledger, OutputRow, SelectionRow};

use crate::documents::LoadedPlan;
use crate::select::StoredVerdicts;
use crate::{Service, learn};

impl Service {
    pub(crate) fn learn_from(
        &self,
        ledger: &mut Ledger,
        row: &OutputRow,
        content: &RobotOutput,
        selection: Option<&SelectionRow>,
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
        let mut causes: HashMap<(usize, usize), Cause> = HashMap::default();
        let answered = selection.and_then(|own| Some((own, own.frame.as_ref()?, own.verdicts?)));
        if let Some((selection, frame, verdicts)) = answered {
            let loaded = self.load::<LoadedPlan>(ledger, frame.checkout.plan)?;
            let verdicts = self.load::<StoredVerdicts>(ledger, verdicts)?;
            let proved = verdicts.proved.values().map(|units| (Cause::Unchanged, units));
            let owed =
                verdicts.run.iter().map(|(reasons, units)| (history::cause_of(reasons), units));
            let mut planned: HashMap<(usize, usize), Cause> = HashMap::default();
            for (cause, units) in proved.chain(owed) {
                for unit in units.iter().filter_map(|unit| loaded.units.get(*unit)) {
                    planned.extend(unit.tests.iter().map(|test| ((unit.suite, *test), cause)));
                }
            }
            let mut ran = Vec::new();
            for (at, matched) in
                reconcile(&loaded.plan, &[], content).matches.into_iter().enumerate()
            {
                let Some((suite, tests)) = matched else { continue };
                for (position, test) in tests.into_iter().enumerate() {
                    // A generated test stands under its template, the suite's first.
                    let place = (suite, test.unwrap_or(0));
                    causes.extend(planned.get(&place).map(|cause| ((at, position), *cause)));
                    ran.extend(
                        (content.suites[at].tests[position].outcome != Outcome::NotRun)
                            .then_some(place),
                    );
                }
            }
            let place = (row.product.as_str(), row.environment.as_str());
            ledger.count_deferrals(
                place,
                &verdicts.circumstances.deferred,
                selection.selected_at,
            )?;
            ledger.end_deferrals(
                place,
                ran.into_iter().map(|(suite, test)| loaded.plan.group_of(suite, test)),
            )?;
            batch.changes.clone_from(&verdicts.circumstances.changes);
            if selection.frame_key.is_some() {
                batch.build = frame.build_name();
            }
        }
        for (at, suite) in content.suites.iter().enumerate() {
            for (position, test) in suite.tests.iter().enumerate() {
                batch.results.extend(Verdict::of(test.outcome).iter().map(|outcome| Observed {
                    test: format!("{}.{}", suite.name, test.name),
                    outcome: *outcome,
                    seconds: test.seconds,
                    cause: causes.get(&(at, position)).copied().unwrap_or_default(),
                }));
            }
        }
        learn::learn(ledger, row.id, &batch, row.origin.received_at)
    }
}
