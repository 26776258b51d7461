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
pub use refit::{refit_if_due, refit_in_background_if_due};
use testsieve_api::{Backend, HistoryQuery};
use testsieve_core::history::Batch;
use testsieve_core::time::Micros;

use crate::Global;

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

/// History needs no configuration.
fn connect(global: &Global) -> Result<Box<dyn Backend>> {
    Ok(global.connect(global.workspace_if_any()?.as_ref())?)
}

/// All that the ledger has, oldest first. The batches of builds that ran at one time can alternate.
pub fn whole_ledger(backend: &dyn Backend) -> Result<Vec<Batch>> {
    ledger_after(backend, None)
}

/// What has run since that time.
pub fn ledger_since(backend: &dyn Backend, time: Micros) -> Result<Vec<Batch>> {
    let mut history = ledger_after(backend, Some((time, 0)))?;
    history.retain(|batch| batch.time >= time);
    Ok(history)
}

fn ledger_after(backend: &dyn Backend, after: Option<(Micros, i64)>) -> Result<Vec<Batch>> {
    let mut history = Vec::new();
    each_page(backend, HistoryQuery { after }, |page| {
        history.extend(page);
        Ok(())
    })?;
    Ok(history)
}

fn each_page(
    backend: &dyn Backend,
    mut query: HistoryQuery,
    mut take: impl FnMut(Vec<Batch>) -> Result<()>,
) -> Result<()> {
    loop {
        let page = backend.history(&query)?;
        take(page.batches)?;
        if page.next.is_none() {
            return Ok(());
        }
        query.after = page.next;
    }
}
