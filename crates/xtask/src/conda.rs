//! Private copies of programs from conda-forge.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process::{Run, find_program};

/// Replaces `folder`. Returns false on a machine without micromamba.
pub fn install(package: &str, folder: &Path) -> Result<bool> {
    let Some(micromamba) = find_program("micromamba") else { return Ok(false) };
    eprintln!("Installing {package} into {}", folder.display());
    let _ = std::fs::remove_dir_all(folder);
    let options =
        ["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
    Command::new(micromamba).args(options).arg(folder).arg(package).read()?;
    Ok(true)
}
