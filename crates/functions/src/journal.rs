//! What the listener noted about a run.

use std::collections::BTreeMap;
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
    /// With traces: by their paths from the journal's folder, those of which there is more to say.
    traces: Option<BTreeMap<String, FileState>>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub struct FileState {
    /// A step's emulator still writes it.
    pub is_open: bool,
    /// A test's emulator still wrote it when Robot ended.
    pub is_unfinished: bool,
    /// It was written, closed, and written again.
    pub is_reopened: bool,
    pub is_overwritten: bool,
}

impl FileState {
    pub fn or(self, other: Self) -> Self {
        Self {
            is_open: self.is_open || other.is_open,
            is_unfinished: self.is_unfinished || other.is_unfinished,
            is_reopened: self.is_reopened || other.is_reopened,
            is_overwritten: self.is_overwritten || other.is_overwritten,
        }
    }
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

    pub fn has_traces(&self) -> bool {
        self.traces.is_some()
    }

    pub fn state_of(&self, trace: &Path) -> FileState {
        let name = trace.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        self.traces.as_ref().and_then(|traces| traces.get(&name)).copied().unwrap_or_default()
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
