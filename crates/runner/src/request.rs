//! `testsieve run` and `coverage run` from end to end: it selects, runs Robot, records and writes the reports.

mod prepare;
mod rounds;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use prepare::Prepared;
use rounds::Rounds;
use testsieve_api::SelectRequest;
use testsieve_client::{Destination, Selected, Terms};
use testsieve_config::{Profile, Retry};
use testsieve_core::selection::Selection;
use testsieve_core::strategy::FILE_ORDER;
use testsieve_core::time;
use testsieve_functions::traces::Images;
use testsieve_history::overview::Leniency;
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use crate::function_coverage::meter::Unread;
use crate::function_coverage::{Measurable, Measured, Meter};
use crate::host::Recording;
use crate::report::Review;
use crate::schedule::{RobotOptions, State, TestOutcome};
use crate::{Measuring, Signals, Summary, folder, junit, report};

const DEFAULT_FOLDER: &str = "results";

#[derive(Default)]
pub struct Request {
    pub product: String,
    pub profile: Option<String>,
    /// What the command line sets over that profile.
    pub given: Profile,
    pub terms: Terms,
    pub skip_superseded: bool,
    /// The name of the CI agent that this run is on.
    pub agent: Option<String>,
    pub output_dir: Option<PathBuf>,
    pub job_url: Option<String>,
    /// Further options for Robot.
    pub arguments: Vec<String>,
}

pub struct Outcome {
    pub selection: Selection,
    pub summary: Summary,
    /// The page for people.
    pub report: PathBuf,
    /// A few lines of Markdown.
    pub review: String,
    /// The first signal that arrived.
    pub signal: Option<u8>,
    /// The function coverage that was measured beside the run.
    pub measured: Option<Result<Measured>>,
}

#[derive(Clone, Copy)]
enum Coverage<'a> {
    None,
    /// The tests leave traces, but this build cannot be measured.
    Unread,
    /// With images, by traces.
    Measured(&'a Measurable<'a>, Option<&'a Images>),
}

impl Request {
    /// What a run would select, for a machine that hands the sets to others.
    pub fn plan(&self, destination: &Destination, mut workspace: Workspace) -> Result<Selection> {
        let profile = self.profile(&workspace)?;
        let options = self.robot_options(&mut workspace, &profile)?;
        let folder = self.folder(&workspace, &options, DEFAULT_FOLDER.as_ref())?;
        let terms = Terms { is_about_to_run: false, ..self.terms(&workspace, &profile, &options) };
        let selected =
            terms.select_tests(destination, &workspace, self.question(&workspace, &profile))?;
        if let Some(review) = self.review(destination, &workspace, &selected).of_idle_sets() {
            folder.write(folder::REVIEW, review.as_bytes())?;
        }
        folder.write(folder::JUNIT, &junit::of_idle_sets(&selected.selection)?)?;
        Ok(selected.selection)
    }

    fn review<'a>(
        &'a self,
        destination: &'a Destination,
        workspace: &'a Workspace,
        selected: &'a Selected,
    ) -> Review<'a> {
        let job_url = self.job_url.as_deref().unwrap_or_default();
        Review { destination, workspace, selected, environment: &self.terms.environment, job_url }
    }

    fn question(&self, workspace: &Workspace, profile: &Profile) -> SelectRequest {
        let in_force = workspace.config.quarantine.iter().filter(|entry| entry.until.0 >= today());
        let quarantine = in_force.map(|entry| entry.test.clone()).collect();
        // Suites that share a process may count on their order.
        let in_file_order = (profile.one_process == Some(true)).then(|| FILE_ORDER.into());
        SelectRequest {
            product: self.product.clone(),
            all: profile.all == Some(true),
            skip_superseded: self.skip_superseded,
            strategy: profile.strategy.clone().or(in_file_order).filter(|name| !name.is_empty()),
            budget: profile.budget,
            leniency: Leniency { quarantine, repeats: profile.retrying().0 == Retry::Always },
            ..SelectRequest::default()
        }
    }

    /// `announce` hears of the selection before the first test starts.
    pub fn run(
        &self,
        destination: &Destination,
        mut workspace: Workspace,
        announce: impl FnOnce(&Selection),
    ) -> Result<Outcome> {
        let prepared = self.prepare(&mut workspace, Vec::new(), DEFAULT_FOLDER.as_ref())?;
        let Prepared { profile, target, .. } = &prepared;
        let selected = target.terms.select_tests(
            destination,
            &workspace,
            self.question(&workspace, profile),
        )?;
        announce(&selected.selection);

        let coverage = workspace.product(&self.product)?.coverage.as_ref();
        let is_traced =
            coverage.is_some_and(|it| it.is_from_traces() && !it.has_instrumented_build());
        let open = || {
            let measurable = target.open(destination, &workspace)?;
            let evidence = &measurable.evidence;
            let is_same = evidence.plan == selected.plan && evidence.subject == selected.subject;
            ensure!(is_same, "the checkout has changed since the tests were selected");
            Ok((measurable.images()?, measurable))
        };
        let opened = (is_traced && !selected.selection.run.is_empty()).then(open);
        let (traced, error) = match opened {
            Some(Err(error)) => (None, Some(error)),
            opened => (opened.and_then(Result::ok), None),
        };
        let measuring = match &traced {
            Some((images, measurable)) => Coverage::Measured(measurable, Some(images)),
            None if is_traced => Coverage::Unread,
            None => Coverage::None,
        };
        let outcome = self.execute(destination, &workspace, &prepared, selected, measuring)?;
        Ok(Outcome { measured: error.map(Err).or(outcome.measured), ..outcome })
    }

    /// `coverage run`. With `all`, it also runs the tests whose function coverage is current.
    /// `None` if no test is due.
    pub fn measure(
        &self,
        destination: &Destination,
        mut workspace: Workspace,
        all: bool,
    ) -> Result<Option<Outcome>> {
        let coverage = workspace.product(&self.product)?.coverage.iter();
        let of_build = coverage.flat_map(|coverage| &coverage.variables);
        let of_build = of_build.map(|(name, value)| (name.clone(), value.0.clone())).collect();
        let scratch = folder::scratch_folder(&workspace)?;
        let mut prepared = self.prepare(&mut workspace, of_build, scratch.path())?;
        prepared.keeps_coverage = self.output_dir.is_some();
        if !prepared.keeps_coverage {
            prepared.options.rebot.extend(["--log", "NONE", "--report", "NONE"].map(String::from));
        }
        prepared.target.build_instrumented(&workspace)?;
        let measurable = prepared.target.open(destination, &workspace)?;
        measurable.check_instrumented_build()?;
        let images =
            measurable.settings.is_from_traces().then(|| measurable.images()).transpose()?;
        let Some(selected) = measurable.select_due(all)? else { return Ok(None) };
        let measuring = Coverage::Measured(&measurable, images.as_ref());
        self.execute(destination, &workspace, &prepared, selected, measuring).map(Some)
    }

    fn execute(
        &self,
        destination: &Destination,
        workspace: &Workspace,
        prepared: &Prepared,
        mut selected: Selected,
        coverage: Coverage,
    ) -> Result<Outcome> {
        let Prepared { profile, options, workers, folder, .. } = prepared;
        warn_of_ended_quarantines(workspace);
        let (kept, is_kept) = (folder.output.join(crate::ATTEMPTS), prepared.keeps_coverage);
        let raw = if is_kept { &kept } else { folder.scratch.path() }.join("coverage");
        let unread = (!matches!(coverage, Coverage::None)).then(|| Unread(raw.join("unread")));
        let unread = unread.as_ref().map(|it| it as &dyn Measuring);
        let (meter, is_of_product) = match coverage {
            Coverage::Measured(measurable, images) => (
                Some(Meter::new(measurable, images, workers, raw, is_kept)?),
                !measurable.settings.has_instrumented_build(),
            ),
            _ => (None, true),
        };
        let measuring = meter.as_ref().map(|it| it as &dyn Measuring);
        let signals = Signals::catch(profile.grace_period()).context("cannot catch signals")?;
        let job_url = self.job_url.as_deref();
        let recording = Recording { destination, workspace, job_url, is_of_product };
        let rounds = Rounds { request: self, prepared, recording, signals: &signals };
        folder.write(folder::SELECTION, &serde_json::to_vec(&selected.selection)?)?;
        let mut summary = rounds.run(&selected, measuring.or(unread), Summary::default())?;
        let skipped = selected.selection.skip.len();
        while let Some(next) = rounds.next(&mut selected, &summary) {
            summary = rounds.run(&next, unread, summary)?;
        }
        // The ledger knows each round as a selection of its own.
        let is_as_selected = selected.selection.skip.len() == skipped;
        if !is_as_selected {
            folder.write(folder::SELECTION, &serde_json::to_vec(&selected.selection)?)?;
        }
        let selection = &selected.selection;
        excuse_filtered(&mut summary, options);

        let has_log = folder.output.join("log.html").is_file();
        folder.write(folder::REPORT, report::page(&selected, &summary, has_log).as_bytes())?;
        let may_ask = is_as_selected && signals.first().is_none();
        let review = self.review(destination, workspace, &selected).of_run(&summary, may_ask);
        folder.write(folder::REVIEW, review.as_bytes())?;
        folder.write(folder::JUNIT, &junit::of_run(selection, &summary.tests)?)?;
        let meter = meter.filter(|_| !signals.demand_stop());
        let measured = meter.map(|meter| meter.record(&selection.id));
        if signals.first().is_none() {
            testsieve_client::refit::if_due(destination, Some(workspace));
        }
        let report = folder.output.join(folder::REPORT);
        Ok(Outcome {
            selection: selected.selection,
            summary,
            report,
            review,
            signal: signals.first(),
            measured,
        })
    }
}

fn today() -> jiff::civil::Date {
    time::day(time::micros(std::time::SystemTime::now()))
}

fn warn_of_ended_quarantines(workspace: &Workspace) {
    for entry in workspace.config.quarantine.iter().filter(|entry| entry.until.0 < today()) {
        warn(format!("the quarantine of {} ended on {}", entry.test, entry.until.0));
    }
}

/// The note on a test that the user's own filter left out.
pub const FILTERED: &str = "Robot's options left it out";

/// A test that the user's own filter left out is owed, but nothing went wrong.
fn excuse_filtered(summary: &mut Summary, options: &RobotOptions) {
    let is_unreported =
        |test: &&mut TestOutcome| options.filters && test.note == crate::schedule::UNREPORTED;
    for test in summary.tests.iter_mut().filter(is_unreported) {
        (test.state, test.note) = (State::NotRun, FILTERED.into());
    }
}
