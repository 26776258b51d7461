//! What earlier runs were seen to use, for the commands that run no tests.

use testsieve_api::{Backend, UsesQuery, UsesReply};
use testsieve_core::observation::LastUses;
use testsieve_system::stderr;
use testsieve_workspace::Workspace;

use crate::Destination;

pub struct Observations(Option<Box<dyn Backend>>);

impl Observations {
    /// Makes no ledger where there is none.
    pub fn open(destination: &Destination, workspace: &Workspace) -> Self {
        let backend = destination.exists(workspace).then(|| destination.connect(Some(workspace)));
        Self(backend.and_then(|backend| backend.map_err(warn).ok()))
    }

    /// Only what the hook's cache has.
    pub fn cached() -> Self {
        Self(None)
    }

    /// From the ledger, or else from the hook's cache.
    pub fn last(&self, workspace: &Workspace, product: &str) -> LastUses {
        let query = UsesQuery { product: product.into(), last: true, ..UsesQuery::default() };
        let last = self.ask(&query).map(|reply| reply.last).filter(|it| !it.suites.is_empty());
        last.unwrap_or_else(|| workspace.last_uses(product))
    }

    /// The names of the inputs that void every pass.
    pub fn volatile(&self, product: &str, environment: &str) -> Vec<String> {
        let query =
            UsesQuery { product: product.into(), environment: environment.into(), last: false };
        self.ask(&query).map(|reply| reply.volatile).unwrap_or_default()
    }

    fn ask(&self, query: &UsesQuery) -> Option<UsesReply> {
        self.0.as_ref()?.uses(query).map_err(warn).ok()
    }
}

fn warn(error: testsieve_api::Error) {
    stderr::warn(format!("the ledger does not say what the tests use: {error}"));
}
