//! `fetch`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::global::Global;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve fetch --server http://sidecar:7878")]
pub struct Fetch {}

impl Fetch {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        terminal::print_lines(testsieve_hook::fetch(&global.destination, &workspace)?)
    }
}
