//! The last file coverage of each product, as the hook reads it. All worktrees share it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use testsieve_core::build::{BuildFacts, FileCoverage};
use testsieve_core::function_coverage::Reach;
use testsieve_core::observation::{LastUses, Observation};
use testsieve_core::suite::RobotOutput;
use testsieve_core::time::Micros;
use testsieve_core::{Change, Documents, FileList};
use testsieve_system::{disk, sealed};

use crate::Workspace;
use crate::packed::{self, Header, Packed};
use crate::state::{file_name, files_in, shared_state_folder};

const REACH: &str = "reach.json";
const USES: &str = "uses.json";

impl Workspace {
    fn hook_folder(&self, product: &str) -> Result<PathBuf> {
        Ok(shared_state_folder(self.repo()?).join("coverage").join(file_name(product)))
    }

    fn hook_file(&self, build: &BuildFacts) -> Result<PathBuf> {
        Ok(self.hook_folder(&build.product)?.join(file_name(&build.component) + ".packed"))
    }

    /// One for each component.
    pub fn hook_coverage(&self, product: &str) -> Result<Vec<Packed>> {
        let files = files_in(&self.hook_folder(product)?, "packed")
            .with_context(|| format!("cannot read the coverage of {product}"))?;
        let packed = files.into_iter().map(Packed::open).collect::<Option<_>>();
        packed.ok_or_else(|| self.discard_damaged(product))
    }

    /// Makes way for the next build or fetch. One component alone would pass for the whole product,
    /// so all go.
    pub fn discard_damaged(&self, product: &str) -> anyhow::Error {
        let _ = self.hook_folder(product).map(fs::remove_dir_all);
        anyhow!(
            "the cached file coverage of {product} is damaged; build it, or run `testsieve fetch`"
        )
    }

    /// The header of the cached file coverage for the product and component of `build`.
    pub fn hook_coverage_header(&self, build: &BuildFacts) -> Option<Header> {
        Some(Packed::open(self.hook_file(build).ok()?)?.header)
    }

    /// `uncommitted` leads from the build's commit to the files that were built.
    pub fn save_hook_coverage(
        &self,
        build: &BuildFacts,
        uncommitted: Vec<Change>,
        coverage: &FileCoverage,
        recipe: &FileList,
    ) -> Result<()> {
        let file = self.hook_file(build)?;
        disk::replace(&file, &packed::pack(&Header::new(build, uncommitted), coverage, recipe))
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Empty if none are known, or if they cannot be read.
    pub fn last_uses(&self, product: &str) -> LastUses {
        let read = |folder: PathBuf| sealed::read(&folder.join(USES)).ok();
        self.hook_folder(product).ok().and_then(read).unwrap_or_default()
    }

    pub fn save_last_uses(&self, product: &str, uses: &LastUses) -> Result<()> {
        let file = self.hook_folder(product)?.join(USES);
        sealed::write(&file, uses).with_context(|| format!("cannot write {}", file.display()))
    }

    /// Takes in what an output says, if it was observed. The hook can do without.
    pub fn note_uses(&self, product: &str, output: &RobotOutput) {
        let mut documents = Documents::default();
        let observation = Observation::of(output, None, &mut documents);
        let Some(observation) = observation.filter(|_| !output.dry_run) else { return };
        let mut uses = self.last_uses(product);
        uses.update(&observation);
        let groups = uses.missing_groups().into_iter();
        uses.groups
            .extend(groups.filter_map(|digest| Some((digest, documents.read(digest).ok()?))));
        uses.tidy();
        let _ = self.save_last_uses(product, &uses);
    }

    /// The cached reach, if it belongs to the build made at `built_at`.
    pub fn hook_reach(&self, product: &str, built_at: Micros) -> Option<Reach> {
        let file = self.hook_folder(product).ok()?.join(REACH);
        let (own_time, reach): (Micros, Reach) = sealed::read(&file).ok()?;
        (own_time == built_at).then_some(reach)
    }

    pub fn save_hook_reach(&self, build: &BuildFacts, reach: Reach) -> Result<()> {
        let file = self.hook_folder(&build.product)?.join(REACH);
        sealed::write(&file, &(build.built_at, reach))
            .with_context(|| format!("cannot write {}", file.display()))
    }
}
