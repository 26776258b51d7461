//! `history refit`, for a ledger in the git directory. A sidecar refits by itself.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use testsieve_core::text::count;

use crate::global::Global;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve history refit")]
pub struct Refit {}

impl Refit {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        ensure!(global.destination.server().is_none(), "the sidecar refits by itself");
        let results = testsieve_client::refit::now(global.workspace_if_any()?.as_ref())?;
        terminal::print_lines([format!("Fitted to {}", count(results, "result"))])
    }
}
