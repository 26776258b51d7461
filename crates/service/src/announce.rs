//! Puts selections and results in the outbox, within the transaction that stores them.

use anyhow::Result;
use foldhash::HashSet;
use testsieve_core::baseline::Baseline;
use testsieve_core::history::PastOutcome;
use testsieve_core::selection::Selection;
use testsieve_core::suite::RobotOutput;
use testsieve_eiffel::{Archive, Ending, Kind, Notice, Ran, Subject};
use testsieve_store::{Ledger, OutputRow, SelectionRow};

use crate::Service;
use crate::event_archive::EventArchive;
use crate::lessons::Answered;

impl Service {
    pub(crate) fn announce_selection(
        &self,
        ledger: &mut Ledger,
        row: &SelectionRow,
        selection: &Selection,
    ) -> Result<()> {
        let Some(domain) = self.publishes_in.clone() else { return Ok(()) };
        let mut sets: Vec<(String, Vec<String>)> = Vec::new();
        let mut places = foldhash::HashMap::default();
        for run in &selection.run {
            let place = *places.entry(&*run.set).or_insert(sets.len());
            sets.resize_with(places.len(), || (run.set.to_string(), Vec::new()));
            sets[place].1.push(run.test.clone());
        }
        // A set whose tests are all listed under other sets needs no batch of its own.
        let is_unknown =
            |name: &&String| selection.sets.iter().all(|set| set.name != **name || set.run == 0);
        sets.extend(
            selection.test_sets.iter().filter(is_unknown).map(|name| (name.clone(), Vec::new())),
        );
        EventArchive(ledger).add_notice(&Notice {
            time: row.selected_at,
            domain,
            selection: row.id.clone(),
            product: row.product.clone(),
            environment: row.environment.clone(),
            build: row.baseline.as_ref().map_or_else(|| row.revision.clone(), Baseline::build_name),
            subject: Subject::Selection { strategy: selection.strategy.clone(), sets },
        })
    }

    pub(crate) fn announce_results(
        &self,
        ledger: &mut Ledger,
        row: &OutputRow,
        (content, rig_fault): (&RobotOutput, bool),
        answered: Option<&Answered>,
    ) -> Result<()> {
        let Some(domain) = self.publishes_in.clone() else { return Ok(()) };
        let selected = answered.map(selected_tests).unwrap_or_default();
        let mut tests = Vec::new();
        for suite in &content.suites {
            for result in &suite.tests {
                let test = format!("{}.{}", suite.name, result.name);
                tests.extend(PastOutcome::of(result.outcome).iter().map(|verdict| Ran {
                    test: test.clone(),
                    ending: match verdict {
                        PastOutcome::Pass => Ending::Passed,
                        PastOutcome::Fail if rig_fault => Ending::RigFault,
                        PastOutcome::Fail => Ending::Failed,
                        PastOutcome::Skip => Ending::Canceled,
                    },
                    seconds: result.seconds,
                    message: format!("{:.1000}", result.message),
                    selected: selected.contains(&test),
                }));
            }
        }
        if tests.is_empty() {
            return Ok(());
        }
        let baseline = answered.map(|answered| answered.baseline);
        let subject = Subject::Results {
            output: row.digest,
            rig: row.origin.rig.clone(),
            job_url: row.job_url.clone(),
            changes: baseline.map_or(Ok(Vec::new()), |baseline| changes_in(ledger, baseline))?,
            tests,
        };
        EventArchive(ledger).add_notice(&Notice {
            time: row.origin.received_at,
            domain,
            selection: row.selection.clone(),
            product: row.product.clone(),
            environment: row.environment.clone(),
            build: baseline.map_or_else(|| row.digest.to_string(), Baseline::build_name),
            subject,
        })
    }
}

fn selected_tests(answered: &Answered) -> HashSet<String> {
    let Answered { loaded, verdicts, .. } = answered;
    let owed = verdicts.run.iter().flat_map(|(_, units)| units);
    let proved = verdicts.proved.values().flatten().filter(|_| verdicts.full_run);
    let units = owed.chain(proved).filter_map(|unit| loaded.units.get(*unit));
    let running = units.filter(|unit| !answered.is_deferred(unit));
    running
        .flat_map(|unit| {
            unit.tests.iter().map(|test| loaded.plan.suites[unit.suite].full_name(*test))
        })
        .collect()
}

/// For each commit of the baseline that an event names: the event that submits or else creates it.
fn changes_in(ledger: &mut Ledger, baseline: &Baseline) -> Result<Vec<String>> {
    let of_builds = baseline.builds.iter().filter_map(|build| build.facts.revision());
    let mut changes = Vec::new();
    for commit in of_builds.chain(baseline.revision.as_deref()) {
        let ids = EventArchive(ledger).keyed(commit, commit)?;
        let events =
            EventArchive(ledger).events(&ids.iter().map(String::as_str).collect::<Vec<_>>())?;
        let found = events
            .into_iter()
            .filter(|event| event.kind.is_change() && testsieve_eiffel::is_uuid(&event.id));
        changes.extend(
            found
                .max_by_key(|event| (event.kind == Kind::ChangeSubmitted, event.time))
                .map(|event| event.id),
        );
    }
    changes.sort();
    changes.dedup();
    Ok(changes)
}
