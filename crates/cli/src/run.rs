//! `run`: selects, runs Robot and records.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;
use testsieve_config::Profile;
use testsieve_core::function_coverage::DID_NOT_PASS;
use testsieve_core::selection::Selection;
use testsieve_core::text::{count, gist};
use testsieve_core::time::spoken;
use testsieve_runner::request::{FILTERED, Outcome, Request};
use testsieve_runner::schedule::{State, TestOutcome};
use testsieve_runner::{Summary, report};
use testsieve_system::stderr;

use crate::coverage;
use crate::global::Global;
use crate::select::{self, summary};
use crate::terminal;
use crate::terms::{Ordering, TermsOptions};

/// Some selected test had no rig, or a step of the whole run failed.
const INCOMPLETE: u8 = 3;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// A few lines for a review's comment
    Markdown,
}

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
    terms: TermsOptions,
    #[command(flatten)]
    ordering: Ordering,
    /// Run everything, and remember what would have been skipped
    #[arg(long, alias = "shadow")]
    all: bool,
    /// Also skip when a descendant of each of the baseline's revisions has passed
    #[arg(long)]
    skip_superseded: bool,
    /// Only print what this run would select, for a pipeline that hands the sets to other machines
    #[arg(long)]
    plan: bool,
    /// Add `rigs` to the plan's JSON: the sets, dealt to this many rigs by their recorded durations
    #[arg(long, value_name = "N", requires = "plan")]
    split: Option<NonZeroUsize>,
    /// Use this rig, in place of the profile's pool; may be repeated
    #[arg(long = "rig", value_name = "RIG", env = "TESTSIEVE_RIG", hide_env_values = true)]
    rigs: Vec<String>,
    /// This CI agent's name. Without --rig, it is the rig if it is under [rigs] or there is no pool.
    /// With it, a rig need not be configured
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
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
        let given = Profile {
            all: self.all.then_some(true),
            rigs: Some(self.rigs),
            strategy: self.ordering.strategy,
            budget: self.ordering.budget,
            workers: self.workers,
            retries: self.retries,
            max_failures: self.max_failures,
            ..Profile::default()
        };
        let request = Request {
            product: self.product,
            profile: self.profile,
            given,
            terms: self.terms.terms(),
            skip_superseded: self.skip_superseded,
            agent: self.agent,
            output_dir: self.output_dir,
            job_url: self.job_url,
            arguments: self.arguments,
        };
        if self.plan {
            ensure!(!matches!(self.format, Format::Markdown), "--plan has no results to sum up");
            let selection = request.plan(&global.destination, global.workspace()?)?;
            return match self.format {
                Format::Json => select::print_json(&selection, self.split),
                _ => terminal::print_lines(summary(&selection)),
            };
        }
        let announce = |selection: &Selection| summary(selection).iter().for_each(stderr::say);
        let Outcome { selection, summary, report, review, signal, measured } =
            request.run(&global.destination, global.workspace()?, announce)?;
        match measured {
            Some(Ok(measured)) => {
                stderr::say(coverage::describe(&request.product, &measured, |it| {
                    it == DID_NOT_PASS
                }))
            }
            Some(Err(error)) => {
                stderr::warn(format!("the traces of this run are not used: {error:#}"))
            }
            None => {}
        }
        match self.format {
            Format::Text => terminal::print_lines(lines(&selection, &summary, &report)),
            Format::Markdown => terminal::print(review),
            Format::Json => {
                terminal::print_json(&json!({ "selection": selection, "run": summary }))
            }
        }?;
        Ok(exit_code(&summary, signal))
    }
}

fn exit_code(summary: &Summary, signal: Option<u8>) -> ExitCode {
    let is_stranded = |test: &TestOutcome| test.state == State::NotRun && test.note != FILTERED;
    ExitCode::from(match signal {
        _ if summary.count(State::Failed) + summary.count(State::Vanished) > 0 => 1,
        Some(signal) => 128 + signal,
        None if summary.step_failed || summary.tests.iter().any(is_stranded) => INCOMPLETE,
        None => 0,
    })
}

fn lines(selection: &Selection, summary: &Summary, report: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for test in
        summary.tests.iter().filter(|test| test.class.is_some() || test.state == State::Vanished)
    {
        let class = test.class.map_or("vanished, and still owed", |class| class.phrase());
        let message = test.last_failure().map(|tried| gist(&tried.result.message));
        let details = message
            .as_deref()
            .into_iter()
            .chain([test.note.as_str()])
            .filter(|text| !text.is_empty());
        lines.push(format!("{class}: {}", test.test));
        lines.extend(details.map(|text| format!("    {text}")));
    }
    let not_run: Vec<&TestOutcome> =
        summary.tests.iter().filter(|test| test.state == State::NotRun).collect();
    for same in not_run.chunk_by(|a, b| a.note == b.note) {
        lines.push(format!(
            "not run, and still owed: {}, because {}",
            count(same.len(), "test"),
            same[0].note
        ));
    }
    let headline = report::headline(selection, summary);
    lines.push(format!("{}: {headline}, in {}", selection.product, spoken(summary.seconds)));
    lines.push(format!("Report: {}", report.display()));
    lines
}
