//! Measures or imports which functions each test executes, and records that.

mod import;
mod run;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
pub use import::Import;
pub use run::Run;
use testsieve_api::{Backend, FunctionCoverageRequest};
use testsieve_client::{Destination, Terms};
use testsieve_config::FunctionCoverage;
use testsieve_core::build::{self, Seen};
use testsieve_core::execution::Function;
use testsieve_core::function_coverage::{ByTest, FunctionMap, measurements_of};
use testsieve_core::image_parts::ImageParts;
use testsieve_core::suite::Inventory;
use testsieve_core::text::count;
use testsieve_functions::Tools;
use testsieve_system::disk;
use testsieve_system::stderr::warn;
use testsieve_workspace::{Evidence, Workspace, read_record};

pub struct Target {
    pub product: String,
    pub terms: Terms,
    pub rig: Option<String>,
}

pub struct Measured {
    /// How many tests have function coverage now.
    pub tests: usize,
    /// Whether every test that was reported on has function coverage.
    pub is_complete: bool,
}

/// The shipped build that function coverage is recorded for.
struct Measurable<'a> {
    target: &'a Target,
    workspace: &'a Workspace,
    settings: &'a FunctionCoverage,
    evidence: Evidence,
    inventory: Inventory,
    backend: Box<dyn Backend>,
}

impl Target {
    fn settings<'a>(&self, workspace: &'a Workspace) -> Result<&'a FunctionCoverage> {
        let name = &self.product;
        workspace.product(name)?.coverage.as_ref().with_context(|| {
            format!("add a table [products.{name}.coverage], and build {name} again")
        })
    }

    fn open<'a>(
        &'a self,
        destination: &Destination,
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
        let backend = destination.connect_and_deliver(Some(workspace))?;
        let inventory = survey.inventory;
        Ok(Measurable { target: self, workspace, settings, evidence, inventory, backend })
    }
}

impl Measurable<'_> {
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

    fn enter(&self, functions: &[Function], by_test: &ByTest, took: Duration) -> Result<Measured> {
        let Evidence { baseline, documents, plan, .. } = &self.evidence;
        let digests = baseline.sorted_builds().into_iter().filter_map(|build| build.image_parts);
        let parts_of_images: Vec<ImageParts> =
            digests.map(|digest| documents.read(digest)).collect::<Result<_, _>>()?;
        let function_map = FunctionMap::new(&parts_of_images.iter().collect::<Vec<_>>(), functions);
        let units = plan.units();
        let (measurements, unmeasured) = measurements_of(plan, &units, by_test, &function_map);
        for (cause, tests) in &unmeasured {
            warn(format!(
                "no coverage for {}, such as {}: {cause}",
                count(tests.len(), "test"),
                tests[0]
            ));
        }
        if !measurements.units.is_empty() {
            let mut request = self.question();
            request.footprints = Some(request.documents.add(&measurements));
            request.rig = self.target.rig.clone().unwrap_or_default();
            request.took = took.as_micros() as i64;
            let reply = self.backend.function_coverage(&request)?;
            if let [build] = baseline.builds.as_slice() {
                let saved = self.workspace.save_hook_reach(&build.facts, reply.reach);
                saved.unwrap_or_else(|error| warn(format!("{error:#}")));
            }
        }
        let measured = units.iter().filter(|unit| measurements.of(unit.key).is_some());
        let tests = measured.flat_map(|unit| unit.tests.iter().map(|test| (unit.suite, *test)));
        let tests = tests.collect::<std::collections::BTreeSet<_>>().len();
        Ok(Measured { tests, is_complete: unmeasured.is_empty() })
    }
}
