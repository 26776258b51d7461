//! A git that can make a reftable, which Debian 12's cannot.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::conda;
use crate::process::{Run, find_program};

/// The machine's own, or else one from conda-forge.
pub fn with_reftable() -> Result<PathBuf> {
    match find_program("git").filter(|git| makes_reftables(git)) {
        Some(git) => Ok(git),
        None => Ok(conda::folder_with("git", &["git>=2.45"])?.join("bin/git")),
    }
}

fn makes_reftables(git: &Path) -> bool {
    let usage = Command::new(git).args(["init", "--git-completion-helper"]).read();
    usage.is_ok_and(|options| options.contains("--ref-format"))
}
