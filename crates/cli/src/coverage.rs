//! `coverage run` and `coverage import`: records the functions that each test executes.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use testsieve_core::text::count;
use testsieve_runner::function_coverage::{self, Measured};

use crate::global::Global;
use crate::terminal;
use crate::terms::TermsOptions;

#[derive(Subcommand)]
#[command(after_help = "Example:\n  testsieve coverage run --product gateway")]
pub enum Coverage {
    /// Run the tests that lack current function coverage on the instrumented build, and record it
    Run(Run),
    /// Record lcov, Cobertura or gcov JSON reports that other tools made
    Import(Import),
}

impl Coverage {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let (workspace, destination) = (global.workspace()?, &global.destination);
        let (product, measured) = match self {
            Self::Run(Run { target, all, output_dir, arguments }) => {
                let run =
                    function_coverage::Run { target: target.into(), all, output_dir, arguments };
                (run.target.product.clone(), run.run(destination, workspace)?)
            }
            Self::Import(Import { target, tests, reports }) => {
                let import = function_coverage::Import { target: target.into(), tests, reports };
                (import.target.product.clone(), Some(import.run(destination, &workspace)?))
            }
        };
        let Some(Measured { tests, is_complete }) = measured else {
            return terminal::print_lines([format!("{product}: all function coverage is current")]);
        };
        let tests = count(tests, "test");
        terminal::print_lines([format!("{product}: recorded the function coverage of {tests}")])?;
        Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

#[derive(Args)]
struct Target {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    #[command(flatten)]
    terms: TermsOptions,
    /// The rig that ran the tests, so that its function coverage can be revoked
    #[arg(long, env = "TESTSIEVE_RIG", hide_env_values = true)]
    rig: Option<String>,
}

impl From<Target> for function_coverage::Target {
    fn from(Target { product, terms, rig }: Target) -> Self {
        Self { product, terms: terms.terms(), rig }
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve build --product gateway\n  testsieve coverage run --product gateway"
)]
pub struct Run {
    #[command(flatten)]
    target: Target,
    /// Also run the tests whose function coverage is current
    #[arg(long)]
    all: bool,
    /// Keep Robot's output, log and report, and the raw function coverage, in this folder
    #[arg(long, short = 'd', value_name = "FOLDER")]
    output_dir: Option<PathBuf>,
    /// Further options for `robot`
    #[arg(last = true, value_name = "ROBOT_ARGS")]
    arguments: Vec<OsString>,
}

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve coverage import --product gateway per-test.info
  testsieve coverage import --product gateway --set radio cobertura.xml")]
pub struct Import {
    #[command(flatten)]
    target: Target,
    /// The test, suite or suite file that the reports cover; may be repeated [default: each --set,
    /// or else the test names in the lcov file]
    #[arg(long = "test", visible_alias = "suite", value_name = "NAME")]
    tests: Vec<String>,
    /// Reports of passing runs on this build's sources, or folders of them
    #[arg(value_name = "FILE", required = true)]
    reports: Vec<PathBuf>,
}
