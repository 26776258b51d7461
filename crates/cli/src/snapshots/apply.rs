//! `snapshots apply` and `snapshots remove`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_runner::machines;

use super::exit;
use super::plan::PlanningOptions;
use crate::global::Global;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve snapshots apply --prune")]
pub struct Apply {
    /// Then delete the snapshots that are out of date and, without --product, those not worth
    /// keeping
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    planning: PlanningOptions,
}

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve snapshots remove testsieve-3f9a1c07be42")]
pub struct Remove {
    /// As `snapshots plan` names them
    #[arg(value_name = "SNAPSHOT", required_unless_present = "all")]
    names: Vec<String>,
    /// Every snapshot that `apply` made
    #[arg(long, conflicts_with = "names")]
    all: bool,
}

impl Apply {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let (workspace, planning) = (global.workspace()?, self.planning.planning());
        let (ending, answer) =
            machines::apply(&global.destination, &workspace, &planning, self.prune)?;
        answer.map(|answer| self.planning.print(&answer, true)).transpose()?;
        Ok(exit::code(ending))
    }
}

impl Remove {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        machines::remove(&global.workspace()?, &self.names).map(exit::code)
    }
}
