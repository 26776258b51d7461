//! A private Renode from conda-forge, kept under `target/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::conda;
use crate::process::Run;
use crate::python::Environment;

const PACKAGE: &str = "renode-cli=1.16.1";
/// What its launcher imports.
const REQUIREMENTS: &[&str] =
    &["robotframework==6.1", "robotframework-retryfailed==0.2.0", "psutil", "pyyaml"];
/// The package has its launcher only among its own test files.
const LAUNCHER: &str = "etc/conda/test-files/renode-cli/0/test-bundle/share/renode-cli/tests";

/// The path of a `renode-test`.
pub fn launcher() -> Result<PathBuf> {
    let folder = conda::folder_with("renode", &[PACKAGE])?;
    let script = folder.join("bin/renode-test");
    let python = Environment::with("robot-of-renode", REQUIREMENTS)?.python();
    let (renode, python) = (folder.display(), python.display());
    let text = format!(
        "#!/bin/sh\nexport DOTNET_ROOT='{renode}/lib/dotnet'\nPATH=$DOTNET_ROOT:$PATH\n\
         exec '{python}' '{renode}/{LAUNCHER}/run_tests.py' \
         --robot-framework-remote-server-full-directory '{renode}/libexec/renode-cli' \"$@\"\n"
    );
    fs::write(&script, text)?;
    Command::new("chmod").arg("+x").arg(&script).read()?;
    Ok(script)
}
