//! `snapshots start`

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use testsieve_core::config::{check_name, suggest};

use super::site::{self, Site};
use super::workshop::{Instance, Workshop, command, installs};
use crate::Global;
use crate::terminal::{self, warn};

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve snapshots start front front-1")]
pub struct StartCommand {
    /// Its kind, from [machines]
    machine: String,
    /// Its name, which the commands get as $INSTANCE
    instance: String,
}

impl StartCommand {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        let (site, config) = (Site::of(&workspace)?, &workspace.config);
        ensure!(
            config.machines.contains_key(&self.machine),
            "unknown machine `{}`; {}",
            self.machine,
            suggest(&self.machine, config.machines.keys().map(String::as_str))
        );
        check_name(&self.instance).map_err(|cause| anyhow!(cause))?;
        let start = &site::starts(&workspace)[&self.machine];
        let clone = command(config, "clone", &config.snapshots.clone)?;
        let installs = installs(config, &start.installs)?;

        let workshop = Workshop::open(&site)?;
        let own = testsieve_service::random_id()?;
        let mark = format!("{}{own}-", testsieve_runner::inherited_mark());
        let instance = Instance { name: &self.instance, mark };
        match workshop.set_up(&instance, (&clone, &start.image), &installs) {
            Ok(_) => terminal::print_lines([&start.image]),
            Err(error) => {
                warn(format!("{} is not ready: {error:#}", self.instance));
                Ok(workshop.exit_code(false))
            }
        }
    }
}
