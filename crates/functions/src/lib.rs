//! Which functions each Robot test executed.
//!
//! A function that is wrongly called idle causes a wrong skip. So whatever is in doubt counts as
//! executed, is left unobserved, or is an error.

mod attribute;
mod formats;
mod gcda;
mod gcno;
mod gcov;
mod journal;
mod listener;
mod llvm;
mod load;
mod paths;
pub mod recorder;
mod reports;
mod run;
mod table;
mod tool;
pub mod traces;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use testsieve_core::execution::{Execution, Function};

pub use listener::{Orders, prepare};
pub use reports::read_reports;
pub use run::{RobotRun, read_runs};

/// Whether the file is a program that counts what it executes.
pub fn is_instrumented(file: &Path) -> bool {
    let marks: [&[u8]; 3] = [b".gcda\0", b"__llvm_prf_cnts\0", b"__gnu_mcount_nc\0"];
    std::fs::read(file)
        .is_ok_and(|bytes| marks.iter().any(|mark| memchr::memmem::find(&bytes, mark).is_some()))
}

/// What it takes to read coverage.
#[derive(Debug, Clone, Copy)]
pub struct Tools<'a> {
    /// The repository.
    pub root: &'a Path,
    /// Folders as the compiler saw them, and where they are from `root`.
    pub path_map: &'a BTreeMap<String, String>,
    /// The command that reads `.gcda` files. Default: `gcov`.
    pub gcov: Option<&'a str>,
    /// The programs that `.profraw` files come from.
    pub programs: &'a [PathBuf],
}

#[derive(Debug)]
pub struct MeasuredRuns {
    /// Sorted.
    pub functions: Vec<Function>,
    /// For each start of Robot, the suites that hold tests, in the order of `output.xml`.
    pub runs: Vec<Result<Vec<MeasuredSuite>>>,
}

#[derive(Debug)]
pub struct MeasuredSuite {
    /// As Robot reported it, with forward slashes.
    pub source: String,
    pub tests: Vec<MeasuredTest>,
}

#[derive(Debug)]
pub struct MeasuredTest {
    pub name: String,
    /// With the setups and teardowns of the suites above, and what ran outside all suites.
    /// Otherwise why there is none, for users.
    pub execution: Result<Execution, String>,
}

#[derive(Debug)]
pub struct Reports {
    /// Sorted.
    pub functions: Vec<Function>,
    /// By lcov's test name, sorted. All that has no name is one entry.
    pub tests: Vec<(Option<String>, Execution)>,
}

/// A message for users.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn at(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
