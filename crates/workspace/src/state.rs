//! The files under the git directory: each worktree's last builds, and the hook's coverage.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use testsieve_core::build::{BuildFacts, BuildRecord, Coverage};
use testsieve_core::packed::{self, Header, Packed};
use testsieve_core::time::Micros;
use testsieve_core::trace::Reach;
use testsieve_core::{Digest, FileList};
use testsieve_coverage::{disk, xml};
use testsieve_git::Repo;

use crate::Workspace;

const MOST_RECORD_BYTES: u64 = 1 << 30;

/// Holds the ledger, and all else that worktrees share.
pub fn shared_state_folder(repo: &Repo) -> PathBuf {
    repo.common_dir().join("testsieve")
}

/// A name may hold any character, and some file systems ignore case.
fn file_name(name: &str) -> String {
    let readable: String = name
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        .take(40)
        .collect();
    format!("{readable}-{:.8}", Digest::of(name.as_bytes()).to_string())
}

fn builds_folder(repo: &Repo, product: &str) -> PathBuf {
    repo.git_dir().join("testsieve/builds").join(file_name(product))
}

fn hook_folder(repo: &Repo, product: &str) -> PathBuf {
    shared_state_folder(repo).join("coverage").join(file_name(product))
}

pub(crate) fn record_file(repo: &Repo, product: &str, component: &str) -> PathBuf {
    builds_folder(repo, product).join(file_name(component) + ".xml")
}

pub(crate) fn memory_file(repo: &Repo, product: &str, component: &str) -> PathBuf {
    record_file(repo, product, component).with_extension("json")
}

/// For a build whose component is not known, because the configuration cannot be read.
pub fn forget_builds(repo: &Repo, product: &str) {
    files_in(&builds_folder(repo, product), "xml")
        .iter()
        .for_each(|file| drop(fs::remove_file(file)));
}

pub fn read_record(file: &Path) -> Result<BuildRecord> {
    let (bytes, _) = disk::read_with_time(file, MOST_RECORD_BYTES)
        .with_context(|| format!("cannot read {}", file.display()))?;
    xml::read(&bytes).with_context(|| format!("{} is not a sound coverage XML", file.display()))
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<PathBuf> =
        files.filter(|file| file.extension().is_some_and(|own| own == extension)).collect();
    files.sort();
    files
}

/// One component's packed coverage, mapped into memory.
pub struct HookCoverage(memmap2::Mmap);

impl HookCoverage {
    fn open(file: &Path) -> Option<Self> {
        // SAFETY: these files are only ever replaced by renaming, never written in place.
        #[expect(unsafe_code, reason = "reading every coverage would take most of the hook's time")]
        unsafe { memmap2::Mmap::map(&fs::File::open(file).ok()?) }.ok().map(Self)
    }

    pub fn packed(&self) -> Option<Packed<'_>> {
        Packed::read(&self.0)
    }
}

impl Workspace {
    /// This worktree's last build of each component.
    pub fn last_records(&self, product: &str) -> Result<Vec<BuildRecord>> {
        files_in(&builds_folder(self.repo()?, product), "xml")
            .iter()
            .map(|file| read_record(file))
            .collect()
    }

    /// Nothing, if the coverage of any component is damaged.
    pub fn hook_coverage(&self, product: &str) -> Vec<HookCoverage> {
        let files = self
            .repo()
            .map(|repo| files_in(&hook_folder(repo, product), "packed"))
            .unwrap_or_default();
        let sound = |file: &PathBuf| {
            HookCoverage::open(file).filter(|coverage| coverage.packed().is_some())
        };
        files.iter().map(sound).collect::<Option<_>>().unwrap_or_default()
    }

    fn hook_file(&self, product: &str, component: &str) -> Result<PathBuf> {
        Ok(hook_folder(self.repo()?, product).join(file_name(component) + ".packed"))
    }

    pub fn hook_coverage_header(&self, product: &str, component: &str) -> Option<Header> {
        Some(HookCoverage::open(&self.hook_file(product, component).ok()?)?.packed()?.header)
    }

    fn reach_file(&self, product: &str) -> Result<PathBuf> {
        Ok(hook_folder(self.repo()?, product).join("reach.json"))
    }

    /// Only if it is of the build of that time.
    pub(crate) fn hook_reach(&self, product: &str, built_at: Micros) -> Option<Reach> {
        let json = fs::read(self.reach_file(product).ok()?).ok()?;
        let (own_time, reach): (Micros, Reach) = serde_json::from_slice(&json).ok()?;
        (own_time == built_at).then_some(reach)
    }

    pub fn save_hook_reach(&self, build: &BuildFacts, reach: Reach) -> Result<()> {
        let file = self.reach_file(&build.product)?;
        disk::replace(&file, &serde_json::to_vec(&(build.built_at, reach))?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn save_hook_coverage(
        &self,
        (product, component): (&str, &str),
        header: &Header,
        coverage: &Coverage,
        recipe: &FileList,
    ) -> Result<()> {
        let file = self.hook_file(product, component)?;
        disk::replace(&file, &packed::pack(header, coverage, recipe))
            .with_context(|| format!("cannot write {}", file.display()))
    }
}
