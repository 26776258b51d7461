//! `run`: selects, runs Robot and records.

mod folder;
mod host;
mod images;
mod verdict;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Args;
pub use folder::scratch_folder;
use serde_json::json;
use testsieve_api::SelectRequest;
use testsieve_core::config::{DEFAULT_STRATEGY, FILE_ORDER, Profile};
use testsieve_core::run::{self, RobotOptions};
use testsieve_core::{Digest, time, variable};
use testsieve_runner::{Signals, report};
use testsieve_workspace::Workspace;

use crate::select::{Ordering, Selected, Terms, summary};
use crate::terminal::{self, Format, warn};
use crate::{Global, junit, suite_formats};

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve run --product gateway
  testsieve run --product gateway --profile nightly --max-failures 10 -- --loglevel DEBUG")]
pub struct Run {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    /// A table under [profiles] that says how to run
    #[arg(long, env = "TESTSIEVE_PROFILE", hide_env_values = true)]
    profile: Option<String>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    ordering: Ordering,
    /// Run everything, and remember what would have been skipped
    #[arg(long)]
    all: bool,
    /// Use this rig, in place of the profile's pool; may be repeated
    #[arg(long = "rig", value_name = "RIG", env = "TESTSIEVE_RIG", hide_env_values = true)]
    rigs: Vec<String>,
    /// Run so many suites at a time on this machine
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// Run a failed suite again, at most so often
    #[arg(long, value_name = "N")]
    retries: Option<usize>,
    /// Stop gently after so many failed tests
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,
    /// Where the outputs and reports go [default: results]
    #[arg(long, short = 'd', value_name = "FOLDER")]
    output_dir: Option<PathBuf>,
    /// Where the run can be looked at
    #[arg(long, env = "BUILD_URL", value_name = "URL", hide_env_values = true)]
    job_url: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Further options for Robot, with paths from the repository root
    #[arg(last = true, value_name = "ROBOT_ARGS")]
    arguments: Vec<String>,
}

impl Run {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut workspace = global.workspace()?;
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
        let workers = run::workers(&workspace.config, &profile, &self.product, fixed)
            .map_err(|cause| anyhow!(cause))?;
        let folder = self.output_dir.clone().or(options.output_dir.clone().map(PathBuf::from));
        let folder = folder::Folder::prepare(&folder.unwrap_or("results".into()), &workspace)?;

        // Suites that share a process may count on their order.
        let in_file_order = (profile.one_process == Some(true)).then(|| FILE_ORDER.into());
        let ordering = Ordering {
            strategy: profile.strategy.clone().or(in_file_order),
            budget: profile.budget,
        };
        let request =
            SelectRequest { all: profile.all == Some(true), ..ordering.request(&self.product) };
        let selected = terms.select_tests(global, &workspace, request)?;
        let selection = &selected.selection;
        summary(selection).iter().for_each(terminal::say);
        let mut tasks = tasks(&workspace, &selected);
        if profile.one_process == Some(true) {
            tasks.iter_mut().for_each(|task| task.shared_setup = Some(String::new()));
        }

        let images = images::Images::for_tasks(&workspace, &tasks);
        variables = images.variables(&tasks).chain(variables).collect();

        let signals = Signals::catch(profile.grace_period()).context("cannot catch signals")?;
        let recording =
            host::Recording { global, workspace: &workspace, job_url: self.job_url.as_deref() };
        let given = (&terms.variables[..], &images);
        let mut outcome = host::with_host(
            &recording,
            &selected,
            given,
            (&profile, folder.scratch.path()),
            &signals,
            |host| {
                let run = testsieve_runner::Run {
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
        verdict::excuse_filtered(&mut outcome, &options);

        let has_log = folder.output.join("log.html").is_file();
        folder.write(folder::REPORT, report::page(selection, &outcome, has_log).as_bytes())?;
        folder.write(folder::JUNIT, &junit::of_run(selection, &outcome.tests)?)?;
        match self.format {
            Format::Text => terminal::print_lines(verdict::lines(
                selection,
                &outcome,
                &folder.output.join(folder::REPORT),
            )),
            Format::Json => {
                terminal::print_json(&json!({ "selection": selection, "run": outcome }))
            }
        }?;
        if signals.first().is_none() {
            crate::history::refit_if_due(global, Some(&workspace));
        }
        Ok(verdict::exit_code(&outcome, signals.first()))
    }

    fn profile(&self, workspace: &Workspace) -> Result<Profile> {
        let name = self.profile.as_deref().filter(|name| !name.is_empty());
        let configured = workspace.config.profile(name).map_err(|cause| anyhow!(cause))?;
        let mut rigs: Vec<String> = Vec::new();
        for rig in self.rigs.iter().filter(|rig| !rig.is_empty()) {
            workspace.config.check_rig(rig).map_err(|cause| anyhow!(cause))?;
            rigs.extend((!rigs.contains(rig)).then(|| rig.clone()));
        }
        let given = Profile {
            all: self.all.then_some(true),
            rigs: Some(rigs).filter(|rigs| !rigs.is_empty()),
            strategy: self.ordering.strategy.clone(),
            budget: self.ordering.budget,
            workers: self.workers,
            retries: self.retries,
            max_failures: self.max_failures,
            ..Profile::default()
        };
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

fn tasks(workspace: &Workspace, selected: &Selected) -> Vec<run::Task> {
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
    run::tasks(&workspace.config, chosen, today, has_fixture)
}
