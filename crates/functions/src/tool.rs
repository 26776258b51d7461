//! Runs the compilers' coverage tools.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Error, Result};

pub struct Said {
    pub output: Vec<u8>,
    pub warnings: String,
}

pub fn run(command: &mut Command) -> Result<Said> {
    let name = command.get_program().to_string_lossy().into_owned();
    let done = (command.env("LC_ALL", "C").stdin(Stdio::null()).output())
        .map_err(|cause| Error(format!("cannot run {name}: {cause}")))?;
    let warnings = String::from_utf8_lossy(&done.stderr).into_owned();
    if !done.status.success() {
        return Err(Error(format!("{name} failed ({}): {}", done.status, gist(&warnings))));
    }
    Ok(Said { output: done.stdout, warnings })
}

pub fn gist(text: &str) -> String {
    text.lines().take(3).collect::<Vec<_>>().join("; ")
}

pub fn scratch() -> Result<TempDir> {
    tempfile::tempdir().map_err(|cause| Error(format!("cannot make a temporary folder: {cause}")))
}
