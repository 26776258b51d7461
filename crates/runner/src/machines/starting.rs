//! Makes one machine ready.

use anyhow::{Result, anyhow, ensure};
use testsieve_config::check_name;
use testsieve_core::text::suggest;
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use super::site::{self, Site};
use super::workshop::{Ending, Instance, Workshop, command, installs};

/// Returns what it was cloned from, or how its commands ended if it is not ready.
pub fn start(workspace: &Workspace, machine: &str, name: &str) -> Result<Result<String, Ending>> {
    let (site, config) = (Site::of(workspace)?, &workspace.config);
    ensure!(
        config.machines.contains_key(machine),
        "unknown machine `{}`; {}",
        machine,
        suggest(machine, config.machines.keys().map(String::as_str))
    );
    check_name(name).map_err(|cause| anyhow!(cause))?;
    let start = &site::starts(workspace)[machine];
    let clone = command(config, "clone", &config.snapshots.clone)?;
    let installs = installs(config, &start.installs)?;

    let workshop = Workshop::open(&site)?;
    let own = testsieve_system::random_id()?;
    let mark = format!("{}{own}-", crate::inherited_mark());
    let instance = Instance { name, mark };
    match workshop.set_up(&instance, (&clone, &start.image), &installs) {
        Ok(_) => Ok(Ok(start.image.clone())),
        Err(error) => {
            warn(format!("{} is not ready: {error:#}", name));
            Ok(Err(workshop.ending(false)))
        }
    }
}
