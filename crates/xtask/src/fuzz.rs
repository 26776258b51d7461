//! `cargo xtask fuzz`: runs the targets of `tests/fuzz`, one after the other.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::process::Run;
use crate::sandbox::{Sandbox, SearchPath};
use crate::{packages, project};

const CARGO_FUZZ_VERSION: &str = "0.13.2";

pub fn run(options: &[&str]) -> Result<()> {
    let (seconds, wanted) = match options {
        ["--seconds", seconds, wanted @ ..] | [wanted @ .., "--seconds", seconds] => {
            (seconds.parse().ok().filter(|seconds: &u32| *seconds > 0), wanted)
        }
        _ => (Some(120), options),
    };
    let seconds = seconds.context("--seconds takes a whole number above zero")?;
    let program = install_cargo_fuzz()?;
    let cargo_fuzz = |action: &str| {
        let mut command = project::command(&program);
        command.args([action, "--fuzz-dir", "tests/fuzz"]);
        command
    };
    let listed = cargo_fuzz("list").read()?;
    let mut targets: Vec<&str> = listed.lines().collect();
    if let Some(unknown) = wanted.iter().find(|name| !targets.contains(name)) {
        bail!("there is no target `{unknown}`; choose from {}", targets.join(", "));
    }
    targets.retain(|target| wanted.is_empty() || wanted.contains(target));

    packages::require(crate::test::PACKAGES)?;
    write_seeds(&prepare_crate()?)?;
    let mut failed = Vec::new();
    for target in targets {
        eprintln!("Fuzzing {target} for {seconds} s");
        // Sanitizers need nightly Rust, and the parsers have no unsafe code.
        let outcome = cargo_fuzz("run")
            .args(["--sanitizer", "none", "--codegen-units", "16", target, "--"])
            .arg(format!("-max_total_time={seconds}"))
            .args(["-timeout=60", "-verbosity=0", "-print_final_stats=1"])
            .show();
        failed.extend(outcome.err().map(|_| target));
    }
    ensure!(failed.is_empty(), "these targets failed: {}", failed.join(", "));
    Ok(())
}

/// Locks the crate to the versions that the product uses, and returns its folder.
pub fn prepare_crate() -> Result<PathBuf> {
    let folder = project::root().join("tests/fuzz");
    fs::copy(project::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(folder)
}

fn write_seeds(folder: &Path) -> Result<()> {
    eprintln!("Making seeds from the example");
    let sandbox = Sandbox::new(&SearchPath::prepare("dev")?)?;
    sandbox.copy_tracked_files(&project::example())?;
    sandbox.command("bash").arg(folder.join("seeds.sh")).arg(folder.join("corpus")).read().map(drop)
}

fn install_cargo_fuzz() -> Result<PathBuf> {
    let folder = project::tools_folder().join("cargo-fuzz");
    let program = folder.join("bin/cargo-fuzz");
    let version = Command::new(&program).arg("--version").read().unwrap_or_default();
    if !version.trim().ends_with(CARGO_FUZZ_VERSION) {
        project::cargo()
            .args(["install", "--locked", "--debug", "cargo-fuzz", "--version", CARGO_FUZZ_VERSION])
            .arg("--root")
            .arg(folder)
            .show()?;
    }
    Ok(program)
}
