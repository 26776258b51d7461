//! Keeps builds and results that could not be delivered. Delivering one twice is harmless.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Context;
use serde::Serialize;
use testsieve_api::{Backend, BuildRequest, Error, RecordRequest, Result};
use testsieve_core::time;
use testsieve_coverage::disk;

use crate::record;
use crate::terminal::warn;

const BUILD: &str = "build";
pub const RESULTS: &str = "results";
/// Builds are large, and a revision that the sidecar does not know just runs everything.
const MOST_BUILDS: usize = 100;

pub struct Spool(PathBuf);

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn keep_results(&self, request: &RecordRequest) -> anyhow::Result<PathBuf> {
        self.keep(RESULTS, request)
    }

    pub fn keep_build(&self, request: &BuildRequest) -> anyhow::Result<PathBuf> {
        self.waiting(BUILD)
            .iter()
            .rev()
            .skip(MOST_BUILDS - 1)
            .for_each(|oldest| drop(fs::remove_file(oldest)));
        self.keep(BUILD, request)
    }

    fn keep(&self, kind: &str, request: &impl Serialize) -> anyhow::Result<PathBuf> {
        let file = self.0.join(format!(
            "{}-{}.{kind}",
            time::micros(SystemTime::now()),
            std::process::id()
        ));
        let write = || {
            disk::replace(&file, &serde_json::to_vec(request)?)
                .and_then(|()| fs::File::open(&file)?.sync_all())
        };
        write().with_context(|| format!("cannot write {}", file.display()))?;
        Ok(file)
    }

    /// Oldest first.
    pub fn waiting(&self, kind: &str) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<PathBuf> = files
            .filter(|file| file.extension().is_some_and(|extension| extension == kind))
            .collect();
        files.sort();
        files
    }

    pub fn deliver(&self, backend: &dyn Backend) -> Result<()> {
        let unreadable = |error: serde_json::Error| Error::Invalid(error.to_string());
        self.deliver_each(RESULTS, |json| {
            let request: RecordRequest = serde_json::from_slice(json).map_err(unreadable)?;
            record::send(backend, RecordRequest { unattended: true, ..request }).map(drop)
        })?;
        self.deliver_each(BUILD, |json| {
            backend.add_build(&serde_json::from_slice(json).map_err(unreadable)?).map(drop)
        })
    }

    fn deliver_each(&self, kind: &str, send: impl Fn(&[u8]) -> Result<()>) -> Result<()> {
        for file in self.waiting(kind) {
            let json = match fs::read(&file) {
                // Another process has delivered it.
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
                json => json.with_context(|| format!("cannot read {}", file.display()))?,
            };
            match send(&json) {
                Ok(()) => drop(fs::remove_file(&file)),
                Err(Error::Invalid(cause)) => {
                    let aside = file.with_added_extension("rejected");
                    let _ = fs::rename(&file, &aside);
                    warn(format!("set {} aside: {cause}", aside.display()));
                }
                Err(Error::Denied(_)) if kind == BUILD => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
