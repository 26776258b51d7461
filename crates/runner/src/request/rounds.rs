//! The rounds of a run: the selection, and then any skipped tests whose proof it has overturned.

use std::collections::BTreeSet;

use anyhow::Result;
use testsieve_api::SelectRequest;
use testsieve_client::spool::RESULTS;
use testsieve_client::{Selected, Terms};
use testsieve_core::Why;
use testsieve_core::overturned::has_same_tests;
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

    /// Selects once more, now that the results are in, and takes back the skips of `whole` that no
    /// longer hold. Returns the next round, if they leave anything to run.
    pub fn next(&self, whole: &mut Selected, so_far: &Summary) -> Option<Selected> {
        let Recording { destination, workspace, .. } = self.recording;
        let (terms, skipped) = (&self.prepared.target.terms, whole.selection.skip.len());
        (skipped > 0 && self.may_have_learnt(so_far)).then_some(())?;
        let question = self.request.question(workspace, &self.prepared.profile);
        let spent = (so_far.seconds * 1e6) as i64;
        let budget = question.budget.map(|budget| match budget {
            Budget::Time(Period(all)) => Budget::Time(Period(0.max(all - spent))),
            share => share,
        });
        let preview = SelectRequest { preview: true, budget, ..question.clone() };
        let later = terms.select(destination, workspace, preview, |it, asked| it.select(asked));
        let later = later.ok().filter(|later| {
            later.subject == whole.subject && has_same_tests(&whole.plan, &later.plan)
        })?;
        let owed = whole.selection.take_back_skips(&whole.plan, later.selection);
        let taken = Some(skipped - whole.selection.skip.len()).filter(|taken| *taken > 0)?;
        let mut reasons = owed.iter().chain(&whole.selection.deferred).flat_map(|it| &*it.reasons);
        stderr::say(format!(
            "{}: this run has overturned the proof of {}: {}",
            whole.selection.product,
            count(taken, "skipped test"),
            reasons.find(|it| it.kind != Why::After).map(ToString::to_string).unwrap_or_default()
        ));
        (!owed.is_empty()).then_some(())?;

        // Under the first selection, which skips them, their failures would be escapes.
        let sets = BTreeSet::from_iter(owed.iter().map(|test| test.set.to_string()));
        let terms = Terms { sets: sets.into_iter().collect(), ..terms.clone() };
        let question = SelectRequest { budget: Some(Budget::Percent(100.0)), ..question };
        let again = terms.select_tests(destination, workspace, question).ok();
        let again = again.filter(|again| has_same_tests(&whole.plan, &again.plan));
        let mut next = again.unwrap_or(Selected { selection: whole.selection.clone(), ..later });
        next.selection.run = owed;
        Some(next)
    }

    fn may_have_learnt(&self, so_far: &Summary) -> bool {
        let Recording { destination, workspace, is_of_product, .. } = self.recording;
        let has_ended_early =
            so_far.stopped.is_some() || so_far.step_failed || self.signals.first().is_some();
        is_of_product
            && !has_ended_early
            && (!so_far.tests.is_empty() || is_wrapper(&self.prepared.profile.robot()))
            // A ledger that has not taken the results would only keep the run waiting.
            && destination.spool(Some(workspace)).waiting(RESULTS).is_empty()
    }
}
