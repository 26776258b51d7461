//! Private copies of conda-forge's packages, kept under `target/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{Run, find_program};
use crate::project;

pub fn is_available() -> bool {
    find_program("micromamba").is_some()
}

/// Reuses the folder of this name if it was made with the same `arguments`.
pub fn folder_with(name: &str, arguments: &[&str]) -> Result<PathBuf> {
    let folder = project::tools_folder().join(name);
    let (receipt, wanted) = (folder.join("installed.txt"), arguments.join(" "));
    if fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        return Ok(folder);
    }
    eprintln!("Installing {wanted} into {}", folder.display());
    let _ = fs::remove_dir_all(&folder);
    let options =
        ["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
    let mut micromamba = Command::new(find_program("micromamba").context("micromamba is missing")?);
    micromamba.args(options).arg(&folder).args(arguments).read()?;
    fs::write(receipt, wanted)?;
    Ok(folder)
}
