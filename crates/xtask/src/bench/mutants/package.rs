//! Makes one of the example's modules an installed package, outside the repository.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::sites::PACKAGE;
use crate::sandbox::Sandbox;

/// From the repository.
pub const MODULE: &str = "../site-packages/meadow_frames.py";

/// For `PYTHONPATH`.
pub fn folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.beside("site-packages")
}

pub fn install(sandbox: &Sandbox) -> Result<()> {
    sandbox.write(MODULE, sandbox.read(PACKAGE)?)?;
    fs::remove_file(sandbox.repository().join(PACKAGE))?;
    let about = "../site-packages/meadow_frames-1.0.dist-info";
    let metadata = "Metadata-Version: 2.1\nName: meadow-frames\nVersion: 1.0\n";
    sandbox.write(&format!("{about}/METADATA"), metadata)?;
    sandbox.write(&format!("{about}/RECORD"), "meadow_frames.py,,\n")
}
