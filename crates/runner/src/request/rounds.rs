//! The rounds of a run: the selection, and then any skipped tests whose proof it has overturned.

use anyhow::Result;
use testsieve_api::SelectRequest;
use testsieve_client::Selected;
use testsieve_client::spool::RESULTS;
use testsieve_core::overturned::has_same_tests;
use testsieve_core::selection::Selection;
use testsieve_core::strategy::{Budget, DEFAULT_STRATEGY, FILE_ORDER};
use testsieve_core::text::count;
use testsieve_core::time::Period;
use testsieve_system::stderr;

use super::prepare::Prepared;
use super::{Request, today};
use crate::host::{self, Recording};
use crate::launcher::is_wrapper;
use crate::schedule::{self, Task, Worker};
use crate::starts::Starts;
use crate::{Measuring, Run, Signals, Summary};

pub struct Rounds<'a> {
    pub request: &'a Request,
    pub prepared: &'a Prepared,
    pub recording: Recording<'a>,
    pub signals: &'a Signals,
}

impl Rounds<'_> {
    pub fn run(
        &self,
        selected: &Selected,
        meter: Option<&dyn Measuring>,
        earlier: Summary,
    ) -> Result<Summary> {
        let Prepared { profile, options, workers, folder, given, .. } = self.prepared;
        let (workspace, selection) = (self.recording.workspace, &selected.selection);
        let tasks = self.tasks(selected);
        let starts = Starts::for_tasks(workspace, &tasks);
        let variables = starts.variables(&tasks).chain(self.prepared.variables.clone()).collect();
        let (scratch, signals) = (folder.scratch.path(), self.signals);
        let execute = |host: &dyn crate::Host| {
            let run = Run {
                root: &workspace.root,
                output_dir: &folder.output,
                scratch,
                selection: &selection.id,
                plan: &selected.plan,
                tasks: &tasks,
                workers,
                profile,
                profile_name: self.request.profile.as_deref().unwrap_or_default(),
                options,
                variables: &variables,
                keep_order: ![DEFAULT_STRATEGY, FILE_ORDER, ""].contains(&&*selection.strategy),
                signals,
                host,
                meter,
            };
            run.execute(earlier)
        };
        let recording = &self.recording;
        host::with_host(recording, selected, (given, &starts), (profile, scratch), signals, execute)
    }

    fn tasks(&self, selected: &Selected) -> Vec<Task> {
        let (workspace, Prepared { profile, workers, .. }) =
            (self.recording.workspace, self.prepared);
        let has_fixture = |file: &str| {
            let text = std::fs::read(workspace.root.join(file)).unwrap_or_default();
            let folded = testsieve_core::tags::fold(&String::from_utf8_lossy(&text));
            folded.contains("suitesetup") || folded.contains("suiteteardown")
        };
        let chosen = (&selected.selection, &selected.plan, &selected.inventory);
        let mut tasks = schedule::tasks(&workspace.config, chosen, today(), has_fixture);
        if profile.one_process == Some(true) {
            tasks.iter_mut().for_each(|task| task.shared_setup = Some(String::new()));
        }
        let is_configured = |worker: &Worker| workspace.config.rigs.contains_key(&worker.rig);
        if self.request.agent.is_some() && !workers.iter().any(is_configured) {
            // Nothing says what this rig has, and the pipeline has chosen it for these tests.
            tasks.iter_mut().for_each(|task| task.needs.clear());
        }
        tasks
    }

    /// Selects once more, now that the results are in. Returns the second round, if a skip of
    /// `selected` no longer holds.
    pub fn take_back_skips(&self, selected: &mut Selected, first: &Summary) -> Option<Selection> {
        let Recording { destination, workspace, is_of_product, .. } = self.recording;
        let has_ended_early =
            first.stopped.is_some() || first.step_failed || self.signals.first().is_some();
        let skipped = selected.selection.skip.len();
        // A ledger that has not taken the results would only keep the run waiting.
        let is_delivered = || destination.spool(Some(workspace)).waiting(RESULTS).is_empty();
        let has_news = !first.tests.is_empty() || is_wrapper(&self.prepared.profile.robot());
        (is_of_product && skipped > 0 && has_news && !has_ended_early && is_delivered())
            .then_some(())?;

        let question = self.request.question(workspace, &self.prepared.profile);
        let budget = question.budget.map(|budget| match budget {
            Budget::Time(Period(all)) => {
                Budget::Time(Period(0.max(all - (first.seconds * 1e6) as i64)))
            }
            share => share,
        });
        let question = SelectRequest { preview: true, budget, ..question };
        let terms = &self.prepared.target.terms;
        let later = terms.select(destination, workspace, question, |it, asked| it.select(asked));
        let later = later.ok().filter(|later| {
            later.subject == selected.subject && has_same_tests(&selected.plan, &later.plan)
        })?;
        let second = selected.selection.take_back_skips(&selected.plan, later.selection);
        let taken = skipped - selected.selection.skip.len();
        let Selection { product, run, deferred, .. } = &selected.selection;
        let last = run.last().filter(|_| !second.run.is_empty()).or(deferred.last());
        let reason = last.filter(|_| taken > 0)?.reasons.first()?;
        let tests = count(taken, "skipped test");
        stderr::say(format!("{product}: this run has overturned the proof of {tests}: {reason}"));
        Some(second)
    }
}
