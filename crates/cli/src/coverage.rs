//! `coverage`: records the functions that each test executes.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use testsieve_config::Profile;
use testsieve_core::text::count;
use testsieve_runner::function_coverage::{self, Measured, recorder};
use testsieve_runner::request::{FILTERED, Outcome, Request};
use testsieve_runner::schedule::State;
use testsieve_system::stderr::warn;

use crate::global::Global;
use crate::terminal;
use crate::terms::TermsOptions;

#[derive(Subcommand)]
#[command(after_help = "Example:\n  testsieve coverage run --product gateway")]
pub enum Coverage {
    /// Run the tests that lack current function coverage, and record it
    Run(Run),
    /// Record traces, or lcov, Cobertura or gcov JSON reports, that other tools made
    Import(Import),
    /// Print the C file with which a Cortex-M notes the functions that it runs
    #[command(after_help = "Example:\n  testsieve coverage recorder > testsieve_record.c")]
    Recorder,
    /// Fetch what the recorder has noted through a GDB server; for `dump` in the configuration
    Dump(Dump),
}

impl Coverage {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Run(run) => run.run(global),
            Self::Import(Import { target: Target { product, terms }, rig, tests, reports }) => {
                let target = function_coverage::Target { product, terms: terms.terms() };
                let import = function_coverage::Import { target, rig, tests, reports };
                let measured = import.run(&global.destination, &global.workspace()?)?;
                report(&import.target.product, &measured, true)
            }
            Self::Recorder => terminal::print_lines(recorder::SOURCE.lines().map(String::from)),
            Self::Dump(Dump { gdb, recording, image, into }) => {
                recorder::dump(&gdb, recording.as_ref().unwrap_or(&image), &image, &into)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

impl Run {
    fn run(self, global: &Global) -> Result<ExitCode> {
        let request = Request {
            product: self.target.product,
            profile: self.profile,
            given: Profile { rigs: Some(self.rigs), workers: self.workers, ..Profile::default() },
            terms: self.target.terms.terms(),
            output_dir: self.output_dir,
            arguments: self.arguments,
            ..Request::default()
        };
        let product = &request.product;
        let outcome = request.measure(&global.destination, global.workspace()?, self.all)?;
        let Some(Outcome { summary, measured, .. }) = outcome else {
            return terminal::print_lines([format!("{product}: all function coverage is current")]);
        };
        let left_out = summary.tests.iter().filter(|test| {
            matches!(test.state, State::NotRun | State::Vanished) && test.note != FILTERED
        });
        let left_out = Vec::from_iter(left_out);
        if let Some(first) = left_out.first() {
            let tests = count(left_out.len(), "test");
            warn(format!("no coverage for {tests}, such as {}: {}", first.test, first.note));
        }
        measured.map_or(Ok(ExitCode::FAILURE), |it| report(product, &it?, left_out.is_empty()))
    }
}

/// Warns of each cause for which tests have no function coverage, and returns the line for the rest.
pub fn describe(product: &str, measured: &Measured, is_known: impl Fn(&str) -> bool) -> String {
    let causes = Vec::from_iter(measured.unmeasured.iter().filter(|(cause, _)| !is_known(cause)));
    // Causes that differ only in an address are told once.
    let start = |cause: &str| cause.split(" 0x").next().map(str::to_owned);
    for same in causes.chunk_by(|a, b| start(a.0) == start(b.0)) {
        let (number, (cause, tests)) = (same.iter().map(|it| it.1.len()).sum(), same[0]);
        warn(format!("no coverage for {}, such as {}: {cause}", count(number, "test"), tests[0]));
    }
    format!("{product}: recorded the function coverage of {}", count(measured.tests, "test"))
}

fn report(product: &str, measured: &Measured, has_all_run: bool) -> Result<ExitCode> {
    terminal::print_lines([describe(product, measured, |_| false)])?;
    let is_complete = has_all_run && measured.unmeasured.is_empty();
    Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(Args)]
struct Target {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    #[command(flatten)]
    terms: TermsOptions,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve build --product gateway\n  testsieve coverage run --product gateway"
)]
pub struct Run {
    #[command(flatten)]
    target: Target,
    /// A table under [profiles] that says how to run
    #[arg(long, env = "TESTSIEVE_PROFILE", hide_env_values = true)]
    profile: Option<String>,
    /// Use this rig, in place of the profile's pool; may be repeated
    #[arg(long = "rig", value_name = "RIG", env = "TESTSIEVE_RIG", hide_env_values = true)]
    rigs: Vec<String>,
    /// Run so many suites at a time on this machine
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
    /// Also run the tests whose function coverage is current
    #[arg(long)]
    all: bool,
    /// Keep Robot's output, log and report, and the raw function coverage, in this folder
    #[arg(long, short = 'd', value_name = "FOLDER")]
    output_dir: Option<PathBuf>,
    /// Further options for `robot`
    #[arg(last = true, value_name = "ROBOT_ARGS")]
    arguments: Vec<String>,
}

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve coverage import --product gateway per-test.info
  testsieve coverage import --product gateway --set radio cobertura.xml")]
pub struct Import {
    #[command(flatten)]
    target: Target,
    /// The rig that ran the tests, so that its function coverage can be revoked
    #[arg(long, env = "TESTSIEVE_RIG", hide_env_values = true)]
    rig: Option<String>,
    /// The test, suite or suite file that the reports cover; may be repeated [default: each --set,
    /// or else the test names in the lcov file, or the name of each trace]
    #[arg(long = "test", visible_alias = "suite", value_name = "NAME")]
    tests: Vec<String>,
    /// Reports or traces of passing runs on this build's sources, or folders of them
    #[arg(value_name = "FILE", required = true)]
    reports: Vec<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Example, in the product's `coverage` table:
  dump = 'testsieve coverage dump --gdb localhost:3333 out/recording/fw.elf'")]
pub struct Dump {
    /// The GDB server of OpenOCD, pyOCD, J-Link or QEMU
    #[arg(long, value_name = "HOST:PORT")]
    gdb: String,
    /// The ELF file that the target runs [default: the shipped image]
    #[arg(value_name = "FILE")]
    recording: Option<PathBuf>,
    /// The shipped image; `run` and `coverage run` set this if `from = "trace"`
    #[arg(long, env = "TESTSIEVE_IMAGE", value_name = "FILE", hide_env_values = true)]
    image: PathBuf,
    /// Where the trace goes
    #[arg(long, env = "TESTSIEVE_COVERAGE_DIR", value_name = "FOLDER", hide_env_values = true)]
    into: PathBuf,
}
