//! `history`: past results in and out, and what they tell.

mod evaluate;
mod export;
mod import;
mod recommend;
mod refit;
mod status;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::global::Global;

#[derive(Subcommand)]
#[command(
    after_help = "Examples:\n  testsieve history import old-results/\n  testsieve history status --product gateway"
)]
pub enum History {
    /// Take in past results. They teach the ranking, and never let a test be skipped
    Import(import::Import),
    /// Print all results as CSV
    Export(export::Export),
    /// Show which tests fail when which modules change
    Recommend(recommend::Recommend),
    /// Replay a history, and compare how early strategies find its failures
    Evaluate(evaluate::Evaluate),
    /// List the tests that are failing, recovering, flaky or slower
    Status(status::Status),
    /// Fit the ranking to the local ledger now
    Refit(refit::Refit),
}

impl History {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Import(command) => command.run(global),
            Self::Export(command) => command.run(global),
            Self::Recommend(command) => command.run(global),
            Self::Evaluate(command) => command.run(global),
            Self::Status(command) => command.run(global),
            Self::Refit(command) => command.run(global),
        }
    }
}
