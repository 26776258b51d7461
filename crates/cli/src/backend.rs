//! One back end for all commands: the sidecar if one is named, else a ledger in the git directory.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use testsieve_api::{Backend, Client, Result};
use testsieve_core::Digest;
use testsieve_service::{Caller, Service, Store};
use testsieve_workspace::{Workspace, shared_state_folder, spare_state_folder};

use crate::Global;
use crate::spool::Spool;

pub fn token() -> Option<String> {
    std::env::var("TESTSIEVE_TOKEN")
        .ok()
        .map(|token| token.trim().to_owned())
        .filter(|token| !token.is_empty())
}

/// The folder of the repository that the command works in, with or without a configuration.
pub fn state_folder(workspace: Option<&Workspace>) -> anyhow::Result<PathBuf> {
    match workspace {
        Some(workspace) => workspace.repo().map(shared_state_folder),
        None => testsieve_workspace::locate()?
            .2
            .map(|repo| shared_state_folder(&repo))
            .map_err(|cause| anyhow!(cause)),
    }
}

pub fn ledger_in(state: &std::path::Path) -> String {
    state.join("ledger.sqlite").to_string_lossy().into_owned()
}

impl Global {
    /// Jenkins unsets empty variables, other systems do not.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref().filter(|server| !server.is_empty())
    }

    /// For commands that can do without a configuration.
    pub fn workspace_if_any(&self) -> anyhow::Result<Option<Workspace>> {
        match self.workspace() {
            Err(error) if error.is::<testsieve_workspace::NoConfiguration>() => Ok(None),
            workspace => workspace.map(Some),
        }
    }

    pub fn connect(&self, workspace: Option<&Workspace>) -> Result<Box<dyn Backend>> {
        Ok(match self.server() {
            Some(server) => Box::new(Client::new(
                server,
                token(),
                Duration::from_micros(self.timeout.0 as u64),
            )?),
            None => Box::new(
                Arc::new(
                    Service::new(Store::open(&ledger_in(&state_folder(workspace)?))?)
                        .publishing_in(crate::eiffel::local_domain()),
                )
                .session(Caller::anonymous()),
            ),
        })
    }

    /// Connects, and first delivers what is waiting: it may hold a failure.
    pub fn connect_and_deliver(&self, workspace: Option<&Workspace>) -> Result<Box<dyn Backend>> {
        let backend = self.connect(workspace)?;
        self.spool(workspace).deliver(&*backend)?;
        Ok(backend)
    }

    /// Each destination has its own, so that nothing goes to a sidecar that it was not meant for.
    pub fn spool(&self, workspace: Option<&Workspace>) -> Spool {
        let chosen = std::env::var_os("TESTSIEVE_SPOOL")
            .filter(|folder| !folder.is_empty() && self.server().is_some())
            .map(PathBuf::from);
        let root = workspace.map_or_else(
            || testsieve_workspace::locate().map(|(_, root, _)| root).unwrap_or_default(),
            |workspace| workspace.root.clone(),
        );
        let states = state_folder(workspace).into_iter().chain([spare_state_folder(&root)]);
        let address =
            self.server().map(|server| server.trim_start_matches("http://").trim_end_matches('/'));
        let name =
            address.map_or("local".into(), |address| Digest::of(address.as_bytes()).to_string());
        let folders = chosen.into_iter().chain(states.map(|state| state.join("spool")));
        Spool::new(folders.map(|folder| folder.join(&name)))
    }
}
