//! Fits the ranking to a ledger in the git directory. A sidecar does that by itself.

use std::process::{Command, Stdio};

use testsieve_service::Service;
use testsieve_system::child;
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use crate::Destination;
use crate::destination::local_service;

/// Returns the number of results.
pub fn now(workspace: Option<&Workspace>) -> anyhow::Result<usize> {
    Ok(local_service(workspace)?.refit()? as usize)
}

fn due(destination: &Destination, workspace: Option<&Workspace>) -> Option<Service> {
    let service = destination.server().is_none().then(|| local_service(workspace))?.ok()?;
    service.refit_is_due().ok()?.then_some(service)
}

/// Refits in the foreground, for commands so long that a fit adds little to them.
pub fn if_due(destination: &Destination, workspace: Option<&Workspace>) {
    if let Some(Err(error)) = due(destination, workspace).map(|service| service.refit()) {
        warn(format!("the ranking could not be refitted: {error:#}"));
    }
}

pub fn in_background_if_due(destination: &Destination, workspace: Option<&Workspace>) {
    if let Some((workspace, program)) =
        due(destination, workspace).and(workspace).zip(std::env::current_exe().ok())
    {
        let _ = child::detach(
            Command::new(program)
                .args(["history", "refit", "--config"])
                .arg(&workspace.config_file),
            Stdio::null(),
        );
    }
}
