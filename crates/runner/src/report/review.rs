//! The run's summary for a review.

use std::sync::Arc;

use foldhash::HashMap;
use testsieve_api::{DecidedTest, OFFLINE_SELECTION, SelectionQuery, SelectionReport};
use testsieve_client::spool::RESULTS;
use testsieve_client::{Destination, Selected};
use testsieve_core::Reason;
use testsieve_history::overview::{SetCounts, SetState, Trouble};
use testsieve_workspace::Workspace;

use crate::Summary;
use crate::schedule::{Class, State, TestOutcome};

pub struct Review<'a> {
    pub destination: &'a Destination,
    pub workspace: &'a Workspace,
    pub selected: &'a Selected,
    pub environment: &'a str,
    pub job_url: &'a str,
}

impl Review<'_> {
    /// Only the ledger knows since when a test has failed, so it is asked if `may_ask`.
    pub fn of_run(&self, Summary { tests, troubles, .. }: &Summary, may_ask: bool) -> String {
        let has_failure =
            tests.iter().any(|it| matches!(it.state, State::Failed | State::Quarantined));
        let recorded = (has_failure && may_ask).then(|| self.recorded()).flatten();
        self.summary(&recorded.unwrap_or_else(|| self.known_here(tests, |_| true)), troubles)
    }

    /// The sets that have nothing to run. The run of each other set has its own summary.
    pub fn of_idle_sets(&self) -> Option<String> {
        let running = &self.selected.selection.test_sets;
        let report = self.known_here(&[], |set| running.iter().all(|own| own != set));
        (!report.tests.is_empty()).then(|| self.summary(&report, &[]))
    }

    fn is_in_the_ledger(&self) -> bool {
        !self.selected.selection.id.starts_with(OFFLINE_SELECTION)
    }

    fn summary(&self, report: &SelectionReport, troubles: &[String]) -> String {
        let site = self.destination.site().filter(|_| self.is_in_the_ledger());
        testsieve_report::summary_of_run(report, site.as_deref(), troubles)
    }

    fn recorded(&self) -> Option<SelectionReport> {
        let is_delivered = self.destination.spool(Some(self.workspace)).waiting(RESULTS).is_empty();
        let query = SelectionQuery { id: self.selected.selection.id.clone(), ..Default::default() };
        (is_delivered && self.is_in_the_ledger()).then_some(())?;
        self.destination.connect(Some(self.workspace)).ok()?.selection_report(&query).ok()
    }

    fn known_here(
        &self,
        outcomes: &[TestOutcome],
        takes_set: impl Fn(&str) -> bool,
    ) -> SelectionReport {
        let selection = &self.selected.selection;
        let job_url: Arc<str> = testsieve_system::credentials::stripped(self.job_url).into();
        let decided = |test: &str, set: &str, state, reasons: Option<&Arc<[Reason]>>| DecidedTest {
            test: test.into(),
            set: set.into(),
            state,
            trouble: None,
            breakage: None,
            reasons: reasons.cloned().unwrap_or_default(),
            proof: None,
            proof_revoked: None,
            revoked: None,
            job_url: job_url.clone(),
            message: String::new(),
        };
        // A generated test has a name of its own, and its suite's reasons.
        let reasons: HashMap<&str, _> = (selection.run.iter())
            .flat_map(|run| [(&*run.source, &run.reasons), (&*run.test, &run.reasons)])
            .collect();
        let ran = outcomes.iter().map(|own| {
            let (state, trouble) = match (own.state, own.class) {
                (State::Failed, _) => (SetState::Failed, Some(Trouble::Failed)),
                (State::Quarantined, _) => (SetState::Failed, Some(Trouble::Quarantined)),
                (State::Passed, Some(Class::Transient)) => {
                    (SetState::Failed, Some(Trouble::PassedOnRetry))
                }
                (State::Passed, _) => (SetState::Passed, None),
                (State::Skipped, _) => (SetState::Owed, Some(Trouble::SkippedByRobot)),
                (State::Vanished | State::NotRun, _) => (SetState::Owed, None),
            };
            let why = reasons.get(&*own.test).or(reasons.get(&*own.source)).copied();
            let message =
                own.last_failure().map(|it| it.result.message.clone()).unwrap_or_default();
            DecidedTest { trouble, message, ..decided(&own.test, &own.set, state, why) }
        });
        let deferred = (selection.deferred.iter())
            .map(|own| decided(&own.test, &own.set, SetState::Deferred, Some(&own.reasons)));
        let skipped =
            selection.skip.iter().map(|own| decided(&own.test, &own.set, SetState::Skipped, None));
        let mut tests: Vec<_> =
            ran.chain(deferred).chain(skipped).filter(|it| takes_set(&it.set)).collect();
        tests.sort_by_key(|test| (test.state, test.trouble));
        SelectionReport {
            id: selection.id.clone(),
            product: selection.product.clone(),
            environment: self.environment.into(),
            revision: self.selected.commit.as_ref().map(|commit| commit.id.clone()),
            sets: SetCounts::of(selection).into_iter().filter(|own| takes_set(&own.set)).collect(),
            tests,
            ..SelectionReport::default()
        }
    }
}
