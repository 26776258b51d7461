//! A git that can make a reftable, which Debian 12's cannot.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{Run, find_program};
use crate::{conda, project};

const PACKAGE: &str = "git>=2.45";

/// The machine's own, or else one from conda-forge. `None` without micromamba, which installs it.
pub fn with_reftable() -> Result<Option<PathBuf>> {
    let folder = project::tools_folder().join("git");
    let private = folder.join("bin/git");
    let mut candidates = find_program("git").into_iter().chain([private.clone()]);
    match candidates.find(|git| makes_reftables(git)) {
        Some(git) => Ok(Some(git)),
        None => Ok(conda::install(PACKAGE, &folder)?.then_some(private)),
    }
}

fn makes_reftables(git: &Path) -> bool {
    let usage = Command::new(git).args(["init", "--git-completion-helper"]).read();
    usage.is_ok_and(|options| options.contains("--ref-format"))
}
