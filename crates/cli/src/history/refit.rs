//! `history refit`. A sidecar refits by itself; a ledger in the git directory has nobody else.

use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::Args;
use testsieve_service::{Service, Store};
use testsieve_workspace::Workspace;

use crate::backend::{ledger_in, state_folder};
use crate::terminal::{self, count, warn};
use crate::{Global, fetch};

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve history refit")]
pub struct Refit {}

impl Refit {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        ensure!(global.server().is_none(), "the sidecar refits by itself");
        let results = local(global.workspace_if_any()?.as_ref())?.refit()?;
        terminal::print_lines([format!("Fitted to {}", count(results as usize, "result"))])
    }
}

fn local(workspace: Option<&Workspace>) -> Result<Service> {
    Ok(Service::new(Store::open(&ledger_in(&state_folder(workspace)?))?))
}

fn if_due(global: &Global, workspace: Option<&Workspace>) -> Option<Service> {
    let service = global.server().is_none().then(|| local(workspace))?.ok()?;
    service.refit_is_due().ok()?.then_some(service)
}

/// After long work, which a fit adds little to.
pub fn refit_if_due(global: &Global, workspace: Option<&Workspace>) {
    if let Some(Err(error)) = if_due(global, workspace).map(|service| service.refit()) {
        warn(format!("the ranking could not be refitted: {error:#}"));
    }
}

pub fn refit_in_background_if_due(global: &Global, workspace: Option<&Workspace>) {
    if let Some((workspace, program)) =
        if_due(global, workspace).and(workspace).zip(std::env::current_exe().ok())
    {
        fetch::detach(
            Command::new(program)
                .args(["history", "refit", "--config"])
                .arg(&workspace.config_file),
        );
    }
}
