//! Builds of the commit that a change starts from, which spare building it again.

use serde::{Deserialize, Serialize};
use testsieve_api::{Backend, FileCoverageRequest};
use testsieve_client::Destination;
use testsieve_core::build::{BuildFacts, BuildRecord, FileCoverage};
use testsieve_core::classify::OtherFiles;
use testsieve_core::compare::Side;
use testsieve_core::compare::blame::PECULIAR;
use testsieve_core::{Digest, FileList};
use testsieve_git::ObjectId;
use testsieve_workspace::Workspace;

/// As much of a build's record as it takes to compare it with another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Made {
    pub facts: BuildFacts,
    pub coverage: FileCoverage,
    pub recipe: FileList,
    pub inputs: FileList,
    pub other_files: OtherFiles,
    /// Of those that the build files name. Known only of builds in the scratch checkout.
    pub variables: Option<Digest>,
}

impl From<BuildRecord> for Made {
    fn from(BuildRecord { facts, coverage, recipe, checkout, .. }: BuildRecord) -> Self {
        Self {
            facts,
            coverage,
            recipe,
            inputs: checkout.inputs,
            other_files: checkout.other_files,
            variables: None,
        }
    }
}

impl Made {
    pub fn side(&self) -> Side<'_> {
        Side {
            other_files: &self.other_files,
            coverages: vec![&self.coverage],
            sees_all: self.facts.sees_all(),
        }
    }
}

pub struct Records<'a> {
    workspace: &'a Workspace,
    /// Until it has been connected to.
    destination: Option<&'a Destination>,
    ledger: Option<Box<dyn Backend>>,
    base: String,
}

impl<'a> Records<'a> {
    pub fn new(workspace: &'a Workspace, destination: &'a Destination, base: ObjectId) -> Self {
        Self { workspace, destination: Some(destination), ledger: None, base: base.to_string() }
    }

    /// This work tree's own record if it has one, since that was made with the same tools.
    pub fn at_base(&mut self, product: &str) -> Option<Made> {
        let (base, component) = (self.base.clone(), self.workspace.product(product).ok()?);
        let component = component.components().remove(0);
        let fits = |made: &Made| {
            let facts = &made.facts;
            facts.component == component
                && facts.revision() == Some(&base)
                && facts.fingerprint.digest().is_ok()
                && made.recipe.find(PECULIAR).is_none()
        };
        let own = self.workspace.last_records(product).into_iter().flatten();
        own.map(Made::from).find(fits).or_else(|| self.in_ledger(product)?.into_iter().find(fits))
    }

    /// A sidecar that has failed once is not waited for again.
    fn in_ledger(&mut self, product: &str) -> Option<Vec<Made>> {
        if let Some(destination) = self.destination.take().filter(|it| it.exists(self.workspace)) {
            self.ledger = destination.connect(Some(self.workspace)).ok();
        }
        let (ledger, commits) = (self.ledger.take()?, vec![self.base.clone()]);
        let request = FileCoverageRequest { product: product.into(), commits, checkouts: true };
        let reply = ledger.file_coverage(&request).ok()?;
        self.ledger = Some(ledger);
        let builds = reply.builds.into_iter().zip(reply.checkouts);
        Some(Vec::from_iter(builds.map(|((build, coverage, recipe), (inputs, other_files))| {
            Made { facts: build.facts, coverage, recipe, inputs, other_files, variables: None }
        })))
    }
}
