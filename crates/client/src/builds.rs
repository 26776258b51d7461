//! Tells the ledger of a build.

use testsieve_api::{Backend, BuildRequest, Error, FunctionCoverageRequest};
use testsieve_core::Documents;
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{Build, BuildRecord};
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use crate::Destination;

impl Destination {
    /// Never fails, since it must not fail a build. During an outage the record is kept for later.
    pub fn register(&self, workspace: &Workspace, record: &BuildRecord) {
        let request = BuildRequest {
            commit: workspace.commit(record.facts.revision()),
            ..BuildRequest::new(record)
        };
        match self
            .connect_and_deliver(Some(workspace))
            .and_then(|backend| backend.add_build(&request).map(|_| backend))
        {
            Ok(backend) => refresh_reach(workspace, &*backend, &request.build),
            Err(Error::Unavailable(cause)) => {
                match self.spool(Some(workspace)).keep_build(&request) {
                    Ok(_) => warn(format!("{cause}; the build is kept and will be sent later")),
                    Err(error) => warn(format!("{cause}; {error:#}")),
                }
            }
            Err(error) => warn(format!("the build is not registered: {error}")),
        }
    }
}

/// Tells the hook which sets run which sources of this build. Without that it lists every set.
pub fn refresh_reach(workspace: &Workspace, backend: &dyn Backend, build: &Build) {
    let question = || {
        FunctionCoverageRequest::question(Baseline::of_build(build.clone()), Documents::default())
    };
    if let Some(Ok(reply)) = build.image_parts.map(|_| backend.function_coverage(&question())) {
        let _ = workspace.save_hook_reach(&build.facts, reply.reach);
    }
}
