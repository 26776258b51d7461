//! Where builds and results go: to the sidecar if one is named, else to the git directory's ledger.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use testsieve_api::{Backend, Client, Result};
use testsieve_core::Digest;
use testsieve_core::time::Period;
use testsieve_eiffel::EventLog;
use testsieve_service::{Caller, Service, Session, Store};
use testsieve_workspace::{Workspace, shared_state_folder, spare_state_folder};

use crate::publishing;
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

pub fn ledger_in(state: &Path) -> String {
    state.join("ledger.sqlite").to_string_lossy().into_owned()
}

#[derive(Clone)]
pub struct Destination {
    /// The sidecar's address.
    pub server: Option<String>,
    /// How long to wait for each answer from the sidecar.
    pub timeout: Period,
}

impl Destination {
    /// Jenkins unsets empty variables, other systems do not.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref().filter(|server| !server.is_empty())
    }

    /// The dashboard's address, without any login.
    pub fn site(&self) -> Option<String> {
        let server = self.server()?;
        let scheme = if server.contains("://") { "" } else { "http://" };
        Some(testsieve_system::credentials::stripped(&format!("{scheme}{server}")))
    }

    /// Whether there is anything to ask. The first connection makes a local ledger.
    pub fn exists(&self, workspace: &Workspace) -> bool {
        let has_ledger = |state: PathBuf| Path::new(&ledger_in(&state)).exists();
        self.server().is_some() || state_folder(Some(workspace)).is_ok_and(has_ledger)
    }

    pub fn connect(&self, workspace: Option<&Workspace>) -> Result<Box<dyn Backend>> {
        Ok(match self.server() {
            Some(server) => Box::new(self.sidecar(server)?),
            None => Box::new(local_session(workspace)?),
        })
    }

    pub fn connect_for_events(&self, workspace: Option<&Workspace>) -> Result<Box<dyn EventLog>> {
        Ok(match self.server() {
            Some(server) => Box::new(self.sidecar(server)?),
            None => Box::new(local_session(workspace)?),
        })
    }

    fn sidecar(&self, server: &str) -> Result<Client> {
        Client::new(server, token(), Duration::from_micros(self.timeout.0 as u64))
    }

    /// Connects, and first delivers what is waiting: it may hold a failure.
    pub fn connect_and_deliver(&self, workspace: Option<&Workspace>) -> Result<Box<dyn Backend>> {
        let backend = self.connect(workspace)?;
        self.spool(workspace).deliver(&*backend)?;
        Ok(backend)
    }

    /// Each destination has its own spool, so that nothing goes to the wrong sidecar.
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

pub(crate) fn local_service(workspace: Option<&Workspace>) -> anyhow::Result<Service> {
    Ok(Service::new(Store::open(&ledger_in(&state_folder(workspace)?))?))
}

fn local_session(workspace: Option<&Workspace>) -> anyhow::Result<Session> {
    let service = local_service(workspace)?.publishing_in(publishing::local_domain());
    Ok(Arc::new(service).session(Caller::anonymous()))
}
