//! What earlier builds in this work tree showed. An incremental or cached build opens little, so
//! its file coverage is united with theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use testsieve_core::Digest;
use testsieve_core::build::Seen;
use testsieve_system::sealed;

use crate::outputs::History;

/// Outputs of older builds than these count as made by an unknown one.
const MOST_BUILDS: usize = 1000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub files: Vec<(String, Seen)>,
    /// Dependency files, and objects in Ninja's log.
    pub steps: Vec<String>,
    pub objects: Vec<String>,
    /// Since the last clean one, oldest first.
    pub builds: Vec<EarlierBuild>,
    /// Some build reused work that no watched build did.
    pub missed_something: bool,
    pub saw_compiling: bool,
    pub ran_git: bool,
    pub opened_as: OpenedAs,
    /// The ids of the tracked files and objects that the images were last up to date with.
    pub built: BTreeMap<String, String>,
    /// The sources among `built` that probe for headers.
    pub probing: BTreeSet<String>,
    /// Kept across clean builds, since even those may leave an output such as a file system alone.
    pub outputs: History,
}

/// The id that each tracked file had when it was last opened during a build.
pub type OpenedAs = BTreeMap<String, String>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierBuild {
    pub started: SystemTime,
    pub ended: SystemTime,
    pub watched: bool,
    /// Of the command, toolchain and build files: what a build system may not rebuild for.
    pub setting: Digest,
}

impl Memory {
    /// Without a readable memory, the wrapper knows less and is more cautious.
    pub fn load(file: &Path) -> Option<Self> {
        sealed::read(file).ok()
    }

    pub fn save(mut self, file: &Path) -> std::io::Result<()> {
        self.builds.drain(..self.builds.len().saturating_sub(MOST_BUILDS));
        sealed::write(file, &self)
    }

    pub fn build_at(&self, time: SystemTime) -> Option<&EarlierBuild> {
        self.builds.iter().rev().find(|build| (build.started..=build.ended).contains(&time))
    }
}

/// Moving a file gives it a new time of change, by which it would seem to stem from an unseen build.
pub fn note_moved_outputs(memory_file: &Path) -> std::io::Result<()> {
    let mut memory: Memory = sealed::read(memory_file)?;
    memory.builds.last_mut().into_iter().for_each(|last| last.ended = SystemTime::now());
    memory.save(memory_file)
}
