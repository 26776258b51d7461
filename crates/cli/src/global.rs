//! The options that every command has.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use testsieve_api::Backend;
use testsieve_client::Destination;
use testsieve_core::time::Period;
use testsieve_workspace::Workspace;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalOptions {
    /// The configuration [default: testsieve.toml at the repository root]
    #[arg(
        long,
        global = true,
        env = "TESTSIEVE_CONFIG",
        value_name = "FILE",
        hide_env_values = true
    )]
    config: Option<PathBuf>,
    /// The sidecar; its token is read from TESTSIEVE_TOKEN [default: a ledger in the git directory]
    #[arg(
        long,
        global = true,
        env = "TESTSIEVE_SERVER",
        value_name = "URL",
        hide_env_values = true
    )]
    server: Option<String>,
    /// How long to wait for each answer from the sidecar
    #[arg(
        long,
        global = true,
        env = "TESTSIEVE_TIMEOUT",
        value_name = "PERIOD",
        default_value = "10s",
        hide_env_values = true
    )]
    timeout: Period,
}

pub struct Global {
    pub config: Option<PathBuf>,
    pub destination: Destination,
}

impl From<GlobalOptions> for Global {
    fn from(GlobalOptions { config, server, timeout }: GlobalOptions) -> Self {
        Self { config, destination: Destination { server, timeout } }
    }
}

impl Global {
    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::open(self.config.as_deref())
    }

    /// For commands that can do without a configuration.
    pub fn workspace_if_any(&self) -> Result<Option<Workspace>> {
        match self.workspace() {
            Err(error) if error.is::<testsieve_workspace::NoConfiguration>() => Ok(None),
            workspace => workspace.map(Some),
        }
    }

    /// The backend, for commands that can do without a configuration.
    pub fn backend(&self) -> Result<Box<dyn Backend>> {
        Ok(self.destination.connect(self.workspace_if_any()?.as_ref())?)
    }
}
