//! The compile wrapper: what a build used and what it made, and the XML that records it.

mod artifacts;
pub mod build_files;
pub mod by_product;
pub mod c_text;
mod depfiles;
mod discover;
mod ide;
mod ids;
mod image_parts;
mod memory;
mod mentions;
mod observe;
pub mod opened;
mod outputs;
mod outside;
mod recipe;
mod resolve;
mod run;
mod script;
mod stamps;
mod watch;
pub mod xml;

use std::path::{Path, PathBuf};

pub use artifacts::{recheck as recheck_artifacts, sha256};
pub use depfiles::BadDepfile;
pub use ids::Ids;
pub use memory::note_moved_outputs;
pub use observe::{Observation, Reuse, Subject, observe};
pub use outputs::recheck as recheck_outputs;
pub use run::{Finished, Started, refresh_index_if_useful};
use testsieve_config::{Config, Product};
use testsieve_git::Repo;

/// One component of one product, in one checkout.
#[derive(Clone)]
pub struct Job<'a> {
    pub repo: &'a Repo,
    pub config: &'a Config,
    pub name: &'a str,
    pub product: &'a Product,
    /// Where the command runs.
    pub cwd: &'a Path,
    /// Where the wrapper keeps what it learned from earlier builds.
    pub memory_file: PathBuf,
    /// Whether to say how the build dealt with the outputs of the one before.
    pub judges_reuse: bool,
    /// Whether a test run wrote a file, given the repository's root and the file's path.
    pub was_written_by_tests: fn(&Path, &Path) -> bool,
}
