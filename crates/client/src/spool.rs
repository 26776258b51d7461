//! Keeps builds and results that could not be delivered. Delivering one twice is harmless.

mod failures;
mod selections;

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, anyhow};
use failures::FAILURE;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testsieve_api::{Backend, BuildRequest, Error, RecordRequest, Result};
use testsieve_core::time::{self, Micros};
use testsieve_system::sealed;
use testsieve_system::stderr::warn;
use testsieve_workspace::{files_in, hide_from_git};

use crate::results;

const BUILD: &str = "build";
pub const RESULTS: &str = "results";
const REJECTED: &str = "rejected";
/// Of builds, and of selections. They are large, and losing one makes no skip wrong.
const MOST_OF_A_KIND: usize = 100;

/// Its folders. The first that can be written to is used, and all are read.
pub struct Spool(Vec<PathBuf>);

impl Spool {
    pub fn new(folders: impl Iterator<Item = PathBuf>) -> Self {
        Self(folders.collect())
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.0
    }

    pub fn keep_results(&self, request: &RecordRequest) -> anyhow::Result<PathBuf> {
        self.keep(RESULTS, request)
    }

    pub fn keep_build(&self, request: &BuildRequest) -> anyhow::Result<PathBuf> {
        self.keep_latest(BUILD, request)
    }

    fn keep_latest(&self, kind: &str, request: &impl Serialize) -> anyhow::Result<PathBuf> {
        let older = self.waiting(kind).into_iter().rev().skip(MOST_OF_A_KIND - 1);
        older.for_each(|file| drop(fs::remove_file(file)));
        self.keep(kind, request)
    }

    fn keep(&self, kind: &str, request: &impl Serialize) -> anyhow::Result<PathBuf> {
        let name = new_name(kind);
        let mut causes = Vec::new();
        for folder in &self.0 {
            let file = folder.join(&name);
            let written = sealed::write(&file, request)
                .and_then(|()| File::options().append(true).open(&file)?.sync_all());
            match written {
                Ok(()) => {
                    let _ = hide_from_git(folder);
                    return Ok(file);
                }
                Err(error) => causes.push(format!("cannot write {}: {error}", file.display())),
            }
        }
        Err(anyhow!(causes.swap_remove(0)))
    }

    /// For results that could be neither sent nor kept. A full disk still takes an empty file.
    pub fn note_loss(&self, request: &RecordRequest) {
        let suites = request.outputs.iter().flat_map(|output| &output.content.suites);
        if suites.flat_map(|suite| &suite.tests).any(|test| test.outcome.shows_failure()) {
            let name = format!("{}.{REJECTED}", new_name(RESULTS));
            let create = |folder: &PathBuf| {
                fs::create_dir_all(folder).and_then(|()| File::create(folder.join(&name))).ok()
            };
            self.0.iter().find_map(create);
        }
    }

    /// Oldest first.
    pub fn waiting(&self, kind: &str) -> Vec<PathBuf> {
        self.list(kind).unwrap_or_default()
    }

    fn list(&self, kind: &str) -> anyhow::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for folder in &self.0 {
            let own = files_in(folder, kind);
            files.extend(own.with_context(|| format!("cannot read {}", folder.display()))?);
        }
        files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        Ok(files)
    }

    /// The latest results that were set aside or lost, with their time. They may hold failures.
    pub fn last_lost(&self) -> Option<(Micros, PathBuf)> {
        let of_results = |file: &PathBuf| {
            file.with_extension("").extension().is_some_and(|it| it == RESULTS || it == FAILURE)
        };
        let files = self.waiting(REJECTED).into_iter().filter(of_results);
        files.filter_map(|file| Some((kept_at(&file)?, file))).max()
    }

    pub fn deliver(&self, backend: &dyn Backend) -> Result<()> {
        self.deliver_kept(backend)?;
        self.deliver_failures(backend, &mut HashSet::new())
    }

    /// All but the failures that a listener wrote down, which may be in an output that is to come.
    pub fn deliver_kept(&self, backend: &dyn Backend) -> Result<()> {
        self.deliver_selections(backend)?;
        self.deliver_each(RESULTS, |request| {
            results::send(backend, &mut RecordRequest { unattended: true, ..request }).map(drop)
        })?;
        self.deliver_each(BUILD, |request| backend.add_build(&request).map(drop))
    }

    fn deliver_each<Request: DeserializeOwned>(
        &self,
        kind: &str,
        send: impl Fn(Request) -> Result<()>,
    ) -> Result<()> {
        for file in self.list(kind)?.into_iter().filter(|file| !is_held(file)) {
            let sent = match sealed::read(&file) {
                // Another process has delivered it.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    Err(Error::Invalid(error.to_string()))
                }
                request => {
                    send(request.with_context(|| format!("cannot read {}", file.display()))?)
                }
            };
            match sent {
                Ok(()) => drop(fs::remove_file(&file)),
                Err(Error::Invalid(cause)) => set_aside(&file, &cause)?,
                Err(Error::Denied(_)) if kind == BUILD => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

fn kept_at(file: &Path) -> Option<Micros> {
    let named = file.file_name()?.to_str()?.split_once('-').and_then(|(at, _)| at.parse().ok());
    named.or_else(|| Some(time::micros(file.metadata().ok()?.modified().ok()?)))
}

fn new_name(kind: &str) -> String {
    format!("{}-{}.{kind}", time::micros(SystemTime::now()), std::process::id())
}

/// While the returned lock lives, other commands leave the file alone. A kill releases it.
pub fn hold(file: &Path) -> Option<File> {
    File::open(file).ok().filter(|file| file.try_lock().is_ok())
}

fn is_held(file: &Path) -> bool {
    File::open(file)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn set_aside(file: &Path, cause: &str) -> anyhow::Result<()> {
    let aside = file.with_added_extension(REJECTED);
    match fs::rename(file, &aside) {
        Ok(()) => warn(format!("set {} aside: {cause}", aside.display())),
        Err(error) => anyhow::ensure!(
            error.kind() == ErrorKind::NotFound,
            "cannot deliver {}: {cause}",
            file.display()
        ),
    }
    Ok(())
}
