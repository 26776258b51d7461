//! This repository: its folders, its files and cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask lies in crates/")
}

pub fn example() -> PathBuf {
    root().join("docs/example")
}

pub fn cortex_m_example() -> PathBuf {
    root().join("docs/example-cortex-m")
}

pub fn target_folder() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Where downloaded tools are kept between runs.
pub fn tools_folder() -> PathBuf {
    target_folder().join("xtask")
}

pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

pub fn cargo() -> Command {
    like_cargo(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// For cargo itself, or a program that starts it.
pub fn like_cargo(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut cargo = command(program);
    // `cargo run` sets these for xtask. Some build scripts watch them, and would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Returns the path of the binary.
pub fn build_testsieve(profile: &str) -> Result<PathBuf> {
    built_by(&mut build_command(profile))
}

pub fn build_command(profile: &str) -> Command {
    let mut cargo = cargo();
    cargo.args(["build", "--locked", "--package", "testsieve", "--profile", profile]);
    cargo
}

pub fn built_by(cargo: &mut Command) -> Result<PathBuf> {
    let messages =
        cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).read()?;
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == "testsieve")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no testsieve binary")
}

/// The tracked files in `folder` that exist, as paths from there.
pub fn tracked_files(folder: &Path) -> Result<Vec<String>> {
    let listing = Command::new("git").current_dir(folder).args(["ls-files", "-z"]).read()?;
    Ok(listing.split('\0').filter(|file| folder.join(file).is_file()).map(str::to_owned).collect())
}
