//! `testsieve run` from end to end: it selects, runs Robot, records and writes the reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use testsieve_api::SelectRequest;
use testsieve_client::{Destination, Selected, Terms};
use testsieve_config::Profile;
use testsieve_core::selection::Selection;
use testsieve_core::strategy::{DEFAULT_STRATEGY, FILE_ORDER};
use testsieve_core::{Digest, time, variable};
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use crate::schedule::{self, RobotOptions, State, TestOutcome};
use crate::{Signals, Summary, folder, host, junit, report, starts, suite_formats};

pub struct Request {
    pub product: String,
    pub profile: Option<String>,
    /// What the command line sets over that profile.
    pub given: Profile,
    pub terms: Terms,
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
    /// The first signal that arrived.
    pub signal: Option<u8>,
}

impl Request {
    /// `announce` hears of the selection before the first test starts.
    pub fn run(
        &self,
        destination: &Destination,
        mut workspace: Workspace,
        announce: impl FnOnce(&Selection),
    ) -> Result<Outcome> {
        let profile = self.profile(&workspace)?;
        let given: Vec<_> =
            profile.arguments.iter().flatten().chain(&self.arguments).cloned().collect();
        let inherited = std::env::var("ROBOT_OPTIONS").unwrap_or_default();
        let read = |file: &str| std::fs::read_to_string(workspace.root.join(file)).ok();
        let mut options =
            RobotOptions::sort(&inherited, given.clone(), read).map_err(|cause| anyhow!(cause))?;
        suite_formats::heed_options(&mut workspace, &profile.robot(), &given)?;
        options.robot.extend(suite_formats::options(&workspace).into_iter().flatten());
        options.filters |= !workspace.config.tests.given.included.is_empty();
        let terms = self.terms(&workspace, &profile, &options);
        let configured = workspace.product(&self.product)?.robot_variables(&self.product);
        let typed = variable::merged(configured.into_iter().chain(terms.variables.clone()));
        let untyped = |(name, value): (String, _)| (variable::without_type(&name).into(), value);
        let mut variables: BTreeMap<String, String> = typed.into_iter().map(untyped).collect();
        let fixed = variables.keys().map(String::as_str);
        let workers = schedule::workers(&workspace.config, &profile, &self.product, fixed)
            .map_err(|cause| anyhow!(cause))?;
        let folder = self.output_dir.clone().or(options.output_dir.clone().map(PathBuf::from));
        let folder = folder::Folder::prepare(&folder.unwrap_or("results".into()), &workspace)?;

        // Suites that share a process may count on their order.
        let in_file_order = (profile.one_process == Some(true)).then(|| FILE_ORDER.into());
        let request = SelectRequest {
            product: self.product.clone(),
            all: profile.all == Some(true),
            strategy: profile.strategy.clone().or(in_file_order).filter(|name| !name.is_empty()),
            budget: profile.budget,
            ..SelectRequest::default()
        };
        let selected = terms.select_tests(destination, &workspace, request)?;
        let selection = &selected.selection;
        announce(selection);
        let mut tasks = tasks(&workspace, &selected);
        if profile.one_process == Some(true) {
            tasks.iter_mut().for_each(|task| task.shared_setup = Some(String::new()));
        }

        let starts = starts::Starts::for_tasks(&workspace, &tasks);
        variables = starts.variables(&tasks).chain(variables).collect();

        let signals = Signals::catch(profile.grace_period()).context("cannot catch signals")?;
        let recording = host::Recording {
            destination,
            workspace: &workspace,
            job_url: self.job_url.as_deref(),
        };
        let given = (&terms.variables[..], &starts);
        let mut outcome = host::with_host(
            &recording,
            &selected,
            given,
            (&profile, folder.scratch.path()),
            &signals,
            |host| {
                let run = crate::Run {
                    root: &workspace.root,
                    output_dir: &folder.output,
                    scratch: folder.scratch.path(),
                    selection: &selection.id,
                    plan: &selected.plan,
                    tasks: &tasks,
                    workers: &workers,
                    profile: &profile,
                    profile_name: self.profile.as_deref().unwrap_or_default(),
                    options: &options,
                    variables: &variables,
                    keep_order: ![DEFAULT_STRATEGY, FILE_ORDER, ""].contains(&&*selection.strategy),
                    signals: &signals,
                    host,
                };
                run.execute()
            },
        )?;
        excuse_filtered(&mut outcome, &options);

        let has_log = folder.output.join("log.html").is_file();
        folder.write(folder::REPORT, report::page(selection, &outcome, has_log).as_bytes())?;
        folder.write(folder::JUNIT, &junit::of_run(selection, &outcome.tests)?)?;
        if signals.first().is_none() {
            testsieve_client::refit::if_due(destination, Some(&workspace));
        }
        let report = folder.output.join(folder::REPORT);
        Ok(Outcome {
            selection: selected.selection,
            summary: outcome,
            report,
            signal: signals.first(),
        })
    }

    fn profile(&self, workspace: &Workspace) -> Result<Profile> {
        let name = self.profile.as_deref().filter(|name| !name.is_empty());
        let configured = workspace.config.profile(name).map_err(|cause| anyhow!(cause))?;
        let mut rigs: Vec<String> = Vec::new();
        for rig in self.given.rigs.iter().flatten().filter(|rig| !rig.is_empty()) {
            workspace.config.check_rig(rig).map_err(|cause| anyhow!(cause))?;
            rigs.extend((!rigs.contains(rig)).then(|| rig.clone()));
        }
        let given =
            Profile { rigs: Some(rigs).filter(|rigs| !rigs.is_empty()), ..self.given.clone() };
        Ok(given.over(configured))
    }

    /// Whatever sets a variable is part of what a pass stands for.
    fn terms(&self, workspace: &Workspace, profile: &Profile, options: &RobotOptions) -> Terms {
        let profile_name = Some(self.profile.clone().unwrap_or_default());
        let mut terms =
            Terms { is_about_to_run: true, profile: profile_name, ..self.terms.clone() };
        if terms.sets.is_empty() {
            terms.sets = profile.sets.clone().unwrap_or_default();
        }
        if terms.environment.is_empty() {
            terms.environment = profile.environment.clone().unwrap_or_default();
        }
        let of_profile =
            profile.variables.iter().flatten().map(|(name, value)| (name.clone(), value.0.clone()));
        terms.variables =
            of_profile.chain(terms.variables).chain(options.variables.iter().cloned()).collect();
        for (given, index) in options.files.iter().zip(1..) {
            // A variable file's arguments follow its name.
            let names = [given.as_str(), given.split([':', ';']).next().unwrap_or_default()];
            let content =
                names.iter().find_map(|name| std::fs::read(workspace.root.join(name)).ok());
            let id = Digest::of(&[given.as_bytes(), &content.unwrap_or_default()].concat());
            terms.variables.push((format!("TESTSIEVE_FILE_{index}"), id.to_string()));
        }
        terms
    }
}

fn tasks(workspace: &Workspace, selected: &Selected) -> Vec<schedule::Task> {
    let today = time::day(time::micros(std::time::SystemTime::now()));
    for entry in workspace.config.quarantine.iter().filter(|entry| entry.until.0 < today) {
        warn(format!("the quarantine of {} ended on {}", entry.test, entry.until.0));
    }
    let has_fixture = |file: &str| {
        let text = std::fs::read(workspace.root.join(file)).unwrap_or_default();
        let folded = testsieve_core::tags::fold(&String::from_utf8_lossy(&text));
        folded.contains("suitesetup") || folded.contains("suiteteardown")
    };
    let chosen = (&selected.selection, &selected.plan, &selected.inventory);
    schedule::tasks(&workspace.config, chosen, today, has_fixture)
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
