//! The folders of one run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use testsieve_workspace::{Workspace, shared_state_folder};

use crate::ATTEMPTS;

pub const REPORT: &str = "testsieve.html";
pub const REVIEW: &str = "summary.md";
/// Written last, so it shows that the run came to its end.
pub const JUNIT: &str = "junit.xml";
/// Written before the first step, so without it no rig has been touched.
pub const SELECTION: &str = "testsieve.json";
/// Shows that a folder of attempts is testsieve's to delete, and is locked during a run.
const MARKER: &str = ".testsieve";

pub struct Folder {
    pub output: PathBuf,
    pub scratch: TempDir,
    _lock: File,
}

impl Folder {
    /// Removes an earlier run's results, which could pass for this one's.
    pub fn prepare(output: &Path, workspace: &Workspace) -> Result<Self> {
        Self::try_prepare(output, workspace)
            .with_context(|| format!("cannot use {} for results", output.display()))
    }

    fn try_prepare(output: &Path, workspace: &Workspace) -> Result<Self> {
        let output = std::path::absolute(output)?;
        ensure!(
            !output.to_string_lossy().contains(char::is_control),
            "Robot cannot be given its name"
        );
        if !output.exists() {
            fs::create_dir_all(&output)?;
            fs::write(output.join(".gitignore"), "*\n")?;
        }
        let attempts = output.join(ATTEMPTS);
        ensure!(
            !attempts.exists() || attempts.join(MARKER).exists(),
            "it holds a folder `{ATTEMPTS}` that is not testsieve's"
        );
        fs::create_dir_all(&attempts)?;
        let lock = File::create(attempts.join(MARKER))?;
        ensure!(
            !matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)),
            "another run is using it"
        );
        let earlier = fs::read_dir(&attempts)?.flatten().map(|entry| entry.path());
        let merged = ["output.xml", "log.html", "report.html", REPORT, REVIEW, JUNIT, SELECTION]
            .map(|name| output.join(name));
        for path in earlier
            .filter(|path| !path.ends_with(MARKER))
            .chain(merged)
            .filter(|path| path.exists())
        {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
        Ok(Self { output, scratch: scratch_folder(workspace)?, _lock: lock })
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let file = self.output.join(name);
        fs::write(&file, content).with_context(|| format!("cannot write {}", file.display()))
    }
}

/// A Robot in a container sees the repository, but not the system's temporary folder.
pub fn scratch_folder(workspace: &Workspace) -> std::io::Result<TempDir> {
    let mut scratch = tempfile::Builder::new();
    scratch.prefix("run-");
    let in_repository = || {
        let folder = shared_state_folder(workspace.repo().ok()?);
        (!folder.to_string_lossy().contains(char::is_control)).then_some(())?;
        fs::create_dir_all(&folder).and_then(|()| scratch.tempdir_in(&folder)).ok()
    };
    in_repository().map_or_else(|| scratch.tempdir(), Ok)
}
