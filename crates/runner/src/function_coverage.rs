//! Measures or imports which functions each test executes, and records that.

mod due;
mod footprints;
mod import;
pub(crate) mod meter;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use footprints::Shown;
pub use import::Import;
pub use meter::Meter;
use testsieve_api::{Backend, FunctionCoverageRequest};
use testsieve_client::{Destination, Terms};
use testsieve_config::FunctionCoverage;
use testsieve_core::build::{self, Seen};
use testsieve_core::function_coverage::Unmeasured;
use testsieve_core::suite::Inventory;
use testsieve_functions::Tools;
pub use testsieve_functions::recorder;
use testsieve_system::disk;
use testsieve_workspace::{Evidence, Workspace, read_record};

pub struct Target {
    pub product: String,
    pub terms: Terms,
}

pub struct Measured {
    /// How many tests have function coverage now.
    pub tests: usize,
    pub unmeasured: Unmeasured,
}

/// The shipped build that function coverage is recorded for.
pub struct Measurable<'a> {
    target: &'a Target,
    workspace: &'a Workspace,
    pub(crate) settings: &'a FunctionCoverage,
    pub(crate) evidence: Evidence,
    inventory: Inventory,
    destination: &'a Destination,
}

impl Target {
    fn settings<'a>(&self, workspace: &'a Workspace) -> Result<&'a FunctionCoverage> {
        let name = &self.product;
        workspace.product(name)?.coverage.as_ref().with_context(|| {
            format!("add a table [products.{name}.coverage], and build {name} again")
        })
    }

    pub(crate) fn open<'a>(
        &'a self,
        destination: &'a Destination,
        workspace: &'a Workspace,
    ) -> Result<Measurable<'a>> {
        let (name, settings) = (&self.product, self.settings(workspace)?);
        let survey = workspace.survey()?;
        workspace.check_sets(name, &survey.inventory, &self.terms.sets)?;
        let records = self.terms.builds.iter().map(|file| read_record(file));
        let evidence =
            survey.baseline(name, records.collect::<Result<_>>()?, &self.terms.facts())?;
        evidence.baseline.key(&evidence.plan.components).map_err(|unknown| anyhow!("{unknown}"))?;
        ensure!(
            evidence.baseline.has_image_parts(),
            "the image of {name} is not known by function; `testsieve build` says why"
        );
        let inventory = survey.inventory;
        Ok(Measurable { target: self, workspace, settings, evidence, inventory, destination })
    }
}

impl Measurable<'_> {
    fn backend(&self) -> Result<Box<dyn Backend>> {
        Ok(self.destination.connect_and_deliver(Some(self.workspace))?)
    }

    fn question(&self) -> FunctionCoverageRequest {
        FunctionCoverageRequest {
            trust: self.target.terms.trust.clone(),
            ..FunctionCoverageRequest::question(
                self.evidence.baseline.clone(),
                self.evidence.documents.clone(),
            )
        }
    }

    fn read_with<T>(
        &self,
        read: impl FnOnce(&Tools) -> Result<T, testsieve_functions::Error>,
    ) -> Result<T> {
        let root = &self.workspace.root;
        let programs = self.settings.programs.iter().flat_map(|glob| disk::expand(root, glob));
        let programs: Vec<PathBuf> = programs.map(|file| root.join(file)).collect();
        let path_map = &self.workspace.product(&self.target.product)?.path_map;
        Ok(read(&Tools {
            root,
            path_map,
            gcov: self.settings.gcov.as_deref(),
            programs: &programs,
        })?)
    }

    /// Fails if a source is newer than `made`: function coverage of older code would be taken for
    /// this build's.
    fn check_is_newer(
        &self,
        made: &Path,
        matters: fn(Seen) -> bool,
        than_also: &[&str],
    ) -> Result<()> {
        let modified = |file: &Path| file.metadata().and_then(|file| file.modified());
        let made_at = modified(made).with_context(|| format!("cannot read {}", made.display()))?;
        let is_later = |file: &&str| {
            modified(&self.workspace.root.join(file)).is_ok_and(|time: SystemTime| time > made_at)
        };
        for own in &self.evidence.baseline.builds {
            let coverage: build::FileCoverage = self.evidence.documents.read(own.coverage)?;
            let sources =
                coverage.iter().filter(|file| file.role.tracked && matters(file.role.seen));
            let mut files = sources.map(|file| file.path.as_str()).chain(than_also.iter().copied());
            if let Some(file) = files.find(is_later) {
                return Err(anyhow!("{file} changed after {} was made", made.display()));
            }
        }
        Ok(())
    }
}
