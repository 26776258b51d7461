//! What the listener noted about a run.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::{Error, Result};

#[derive(Debug, Deserialize)]
pub struct Journal {
    fault: Option<String>,
    /// A dump command filled the folders, not the programs themselves.
    pub dumps: bool,
    pub stretches: Vec<Stretch>,
    pub suites: Vec<Suite>,
    /// The processes that may have been instrumented, or did not exit by themselves.
    pub processes: Vec<Process>,
    /// Every instrumented program that outlived a stretch is among `processes`.
    pub sees_descendants: bool,
}

/// The time between two boundaries. One without a suite belongs to the whole run.
#[derive(Debug, Deserialize)]
pub struct Stretch {
    /// In nanoseconds, by the clock that dates files.
    pub begins: u128,
    pub suite: Option<usize>,
    pub test: Option<usize>,
    pub dump_fault: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Suite {
    pub source: String,
    pub parent: Option<usize>,
    pub tests: Vec<Test>,
}

#[derive(Debug, Deserialize)]
pub struct Test {
    pub name: String,
    pub passed: bool,
}

#[derive(Debug, Deserialize)]
pub struct Process {
    pub command: String,
    /// Its first stretch.
    pub began: usize,
    /// Its last stretch.
    pub ended: usize,
    pub fate: Fate,
    /// The program itself is instrumented.
    pub writes_coverage: bool,
    /// The program, or a file on its command line, is instrumented.
    pub names_instrumented: bool,
    /// Ends with the path of a `.gcda` file that every run of the program adds to.
    pub counts_file: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Exited,
    /// It, or another run of the program, exited without writing its counts.
    Silent,
    Killed,
    Running,
    /// The test gave it another place for its coverage.
    Diverted,
}

impl Journal {
    pub fn read(folder: &Path) -> Result<Self> {
        if folder.join("reused").exists() {
            return Err(Error(
                "several Robot processes shared one listener; measure without pabot or reruns"
                    .into(),
            ));
        }
        let path = folder.join("journal.json");
        if !path.exists() {
            return Err(Error(
                "the listener left no journal: Robot was killed, or did not load it".into(),
            ));
        }
        let bytes = fs::read(&path).map_err(|cause| Error::at(&path, cause))?;
        let journal: Self = serde_json::from_slice(&bytes)
            .map_err(|cause| Error::at(&path, format!("the journal is damaged: {cause}")))?;
        match journal.fault {
            Some(fault) => Err(Error(fault)),
            None if journal.is_consistent() => Ok(journal),
            None => Err(Error::at(&path, "the journal is damaged")),
        }
    }

    fn is_consistent(&self) -> bool {
        let has_owner = |stretch: &Stretch| match stretch.suite.map(|at| self.suites.get(at)) {
            Some(Some(suite)) => stretch.test.is_none_or(|test| test < suite.tests.len()),
            Some(None) => false,
            None => stretch.test.is_none(),
        };
        !self.stretches.is_empty()
            && self.stretches.iter().all(has_owner)
            && self.suites.iter().enumerate().all(|(at, suite)| suite.parent < Some(at))
            && self.processes.iter().all(|process| process.began <= process.ended)
    }
}
