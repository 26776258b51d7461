//! `snapshots`: plans, makes and hands out the snapshots of test machines.

mod apply;
mod exit;
mod plan;
mod start;

use std::process::ExitCode;

use anyhow::Result;

use crate::global::Global;

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  testsieve snapshots plan machines.toml")]
pub enum Snapshots {
    /// Say which snapshots are worth making, and which machine images are not worth keeping
    Plan(plan::PlanCommand),
    /// Make the snapshots that the plan names
    Apply(apply::Apply),
    /// Make a machine from its best machine image, and install what that lacks
    Start(start::StartCommand),
    /// Delete snapshots, and those that were made from them
    Remove(apply::Remove),
}

impl Snapshots {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Plan(command) => command.run(global),
            Self::Apply(command) => command.run(global),
            Self::Start(command) => command.run(global),
            Self::Remove(command) => command.run(global),
        }
    }
}
