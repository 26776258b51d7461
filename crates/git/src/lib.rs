//! Reads a repository through gix. Files are named by git's own blob ids, so the index serves as a
//! cache of hashes and an id means the same in every clone.

mod delta;
mod describe;
mod gaps;
mod history;
mod ids;
mod index;
mod statter;
mod work_tree;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use gix::ObjectId;
pub use index::Index;
use testsieve_system::disk::RealPath;
pub use work_tree::{Freshness, Stat, TrackedFile, TreeListing, WorkTree};

pub struct Repo {
    shared: gix::ThreadSafeRepository,
    root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    hash: gix::hash::Kind,
}

impl Repo {
    /// The repository that git would use from `folder`, `GIT_DIR` and `GIT_INDEX_FILE` included.
    pub fn discover(folder: &Path) -> Result<Self> {
        Self::from_gix(gix::discover_with_environment_overrides(folder)?)
    }

    /// The repository at exactly `root`, whatever a surrounding hook has put in the environment.
    pub fn open_isolated(root: &Path) -> Result<Self> {
        Self::from_gix(gix::open_opts(root, gix::open::Options::isolated())?)
    }

    fn from_gix(repo: gix::Repository) -> Result<Self> {
        Ok(Self {
            root: repo.workdir().context("the repository has no work tree")?.real()?,
            git_dir: repo.git_dir().real()?,
            common_dir: repo.common_dir().real()?,
            hash: repo.object_hash(),
            shared: repo.into_sync(),
        })
    }

    fn gix(&self) -> gix::Repository {
        self.shared.to_thread_local()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Private to this worktree.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Shared by all worktrees.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn hooks_folder(&self) -> Result<PathBuf> {
        let configured = self.gix().config_snapshot().trusted_path("core.hooksPath")?;
        Ok(configured.map_or_else(|| self.common_dir.join("hooks"), |path| self.root.join(path)))
    }

    pub fn index_path(&self) -> PathBuf {
        self.gix().index_path()
    }

    /// The content behind a file's id, if git has it.
    pub fn blob(&self, id: &str) -> Option<Vec<u8>> {
        let repo = self.gix();
        let mut blob = repo.find_blob(ids::object(id)?).ok()?;
        Some(blob.take_data())
    }

    pub fn is_ignored(&self, path: &str) -> bool {
        let repo = self.gix();
        let check = || -> Result<bool> {
            let mut excludes = repo.excludes(&*repo.index_or_empty()?, None, Default::default())?;
            Ok(excludes.at_entry(path, None)?.is_excluded())
        };
        check().unwrap_or(false)
    }

    /// The files that are neither tracked nor ignored.
    pub fn untracked(&self) -> Result<Vec<String>> {
        let repo = self.gix();
        let options =
            repo.dirwalk_options()?.emit_untracked(gix::dir::walk::EmissionMode::Matching);
        let mut paths = Vec::new();
        for item in
            repo.dirwalk_iter(repo.index_or_empty()?, None::<&str>, Default::default(), options)?
        {
            let entry = item?.entry;
            if entry.status == gix::dir::entry::Status::Untracked
                && entry.disk_kind.is_some_and(|kind| !kind.is_dir())
            {
                paths.push(entry.rela_path.to_string());
            }
        }
        Ok(paths)
    }
}
