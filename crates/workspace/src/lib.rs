//! A checkout, turned into evidence: build records, the baseline to select for, and what a change
//! affects.

mod baseline;
mod checkout;
mod commented;
mod hook_cache;
mod host_state;
mod machines;
mod mirror;
mod modules;
mod overlap;
pub mod packed;
mod passed_over;
mod pickup;
mod records;
mod robot_version;
mod scratch;
mod search_path;
mod since;
mod state;
mod surroundings;
mod survey;
mod wrapper;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub use baseline::{Evidence, RunFacts};
pub use modules::Modules;
pub use pickup::Pickup;
pub use records::{forget_builds, read_record};
pub use robot_version::robot_can_parse_by_file;
pub use scratch::{Scratch, git};
pub use search_path::python_note_of;
pub use since::Since;
pub use state::{file_name, files_in, hide_from_git, shared_state_folder, spare_state_folder};
pub use survey::{Survey, read_folder};
use testsieve_config::{Config, Product};
use testsieve_git::Repo;
use testsieve_system::disk::{self, RealPath};
pub use wrapper::{Built, Target};

/// Far above any real configuration.
const MOST_CONFIG_BYTES: u64 = 16 << 20;

pub struct Workspace {
    pub config: Config,
    pub root: PathBuf,
    /// Where commands run, and where relative paths on the command line start.
    pub cwd: PathBuf,
    pub config_file: PathBuf,
    config_text: String,
    is_scratch: bool,
    /// The repository, or why gix cannot read it. That is no error in itself: every test runs then.
    repo: Result<Repo, String>,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no {} in {}; `testsieve init` writes one", testsieve_config::FILE_NAME, .0.display())]
pub struct NoConfiguration(pub PathBuf);

/// Not even a bug, or a library's panic at a damaged file, may stop a build, a commit or the tests.
pub fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("internal error")))
}

/// The repository around the current folder, or the best guess at its root.
pub fn locate() -> Result<(PathBuf, PathBuf, Result<Repo, String>)> {
    let cwd = std::env::current_dir()
        .and_then(|cwd| cwd.real())
        .context("cannot find the current folder")?;
    let repo =
        Repo::discover(&cwd).map_err(|error| format!("cannot read the git repository: {error:#}"));
    let marked = || {
        cwd.ancestors().find(|folder| {
            [testsieve_config::FILE_NAME, ".git"].iter().any(|name| folder.join(name).exists())
        })
    };
    let root = repo.as_ref().map(Repo::root).ok().or_else(marked).unwrap_or(&cwd).to_owned();
    Ok((cwd, root, repo))
}

impl Workspace {
    pub fn open(config_file: Option<&Path>) -> Result<Self> {
        let (cwd, mut root, mut repo) = locate()?;
        let default = root.join(testsieve_config::FILE_NAME);
        let file = match config_file {
            Some(file) => file.real().with_context(|| format!("cannot read {}", file.display()))?,
            None if default.exists() => default,
            None => return Err(NoConfiguration(root).into()),
        };
        // An out-of-tree build starts outside the repository, and names its configuration.
        if repo.is_err()
            && let Some(around) = file.parent().and_then(|folder| Repo::discover(folder).ok())
        {
            (root, repo) = (around.root().into(), Ok(around));
        }
        let name = disk::name_of(&root, &file);
        let (bytes, _) = disk::read_with_time(&file, MOST_CONFIG_BYTES)
            .with_context(|| format!("cannot read {name}"))?;
        let config_text = String::from_utf8(bytes)
            .with_context(|| format!("cannot read {name} as UTF-8 text"))?;
        let mut config = Config::parse(&name, &config_text)?;
        config.own_path = Some(name).filter(|name| !disk::is_outside(name));
        Ok(Self { config, root, cwd, config_file: file, config_text, is_scratch: false, repo })
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    pub fn product(&self, name: &str) -> Result<&Product> {
        self.config.product(name).map_err(|cause| anyhow!("{}: {cause}", self.config_name()))
    }

    pub fn config_text(&self) -> &str {
        &self.config_text
    }

    fn config_name(&self) -> String {
        disk::name_of(&self.root, &self.config_file)
    }

    pub fn commit(&self, revision: Option<&str>) -> Option<testsieve_core::commit::Commit> {
        self.repo().ok()?.describe(revision?)
    }

    /// The branch under test: what CI says it is, since CI checks out no branch, or else git's.
    pub fn branch(&self) -> Option<String> {
        let variables = [
            "TESTSIEVE_BRANCH",
            "CHANGE_TARGET",
            "BRANCH_NAME",
            "GERRIT_BRANCH",
            "GERRIT_REFNAME",
            "GIT_BRANCH",
        ];
        let from_ci = variables
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        from_ci.or_else(|| self.repo().ok()?.branch())
    }
}
