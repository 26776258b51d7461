//! Scratch projects and sidecars for the end-to-end tests. Nothing of the user's environment or git
//! configuration reaches them.

mod project;
mod ran;
mod sidecar;

use std::path::PathBuf;

pub use project::Project;
pub use ran::{Ran, names};
pub use sidecar::Sidecar;

/// Cargo builds it beside the folder of the test binaries.
pub fn binary() -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    tests.ancestors().nth(2).unwrap().join("testsieve")
}

/// The root of testsieve's own repository.
pub fn source_root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The `bin` folder of each Robot Framework environment, newest first.
pub fn robot_folders() -> Vec<PathBuf> {
    let pythons = std::env::var_os("TESTSIEVE_TEST_PYTHONS")
        .expect("Robot Framework is missing: run `cargo xtask test`");
    std::env::split_paths(&pythons).map(|python| python.parent().unwrap().into()).collect()
}
