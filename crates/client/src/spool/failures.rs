//! Delivers the failures that Robot's listener has written into the spool.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use testsieve_api::{Backend, Error, Output, Provenance, RecordRequest, Result};
use testsieve_core::failures::LooseFailure;
use testsieve_core::suite::RobotOutput;
use testsieve_core::{Fields, time};
use testsieve_robot::{FailureNote, suites_of};
use testsieve_system::disk;
use testsieve_system::stderr::warn;
use testsieve_workspace::files_in;

use super::{Spool, hold, is_held, kept_at, set_aside};
use crate::results;

pub const FAILURE: &str = "failure";
const RUNNING: &str = "running";

/// Marks a run in progress. Its failures are only sent ahead: they keep tests from being skipped,
/// but enter the history only when the run reports them.
pub struct Running(Option<(PathBuf, File)>);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.take().map(|(file, _)| fs::remove_file(file));
    }
}

impl Spool {
    pub fn mark_running(&self, selection: &str) -> Running {
        let create = |file: PathBuf| {
            fs::create_dir_all(file.parent()?).and_then(|()| File::create(&file)).ok()?;
            hold(&file).map(|lock| (file, lock))
        };
        Running(self.running_files(selection).find_map(create))
    }

    /// A Robot that cannot write to the spool uses its output folder.
    pub fn take_in_failures_beside(&self, output: &Path) {
        let folder = output.with_file_name(testsieve_robot::SPARE_FAILURE_FOLDER);
        for file in files_in(&folder, FAILURE).unwrap_or_default() {
            let copy = |into: &PathBuf| {
                disk::replace(&into.join(file.file_name()?), &fs::read(&file).ok()?).ok()
            };
            if self.0.iter().find_map(copy).is_some() {
                let _ = fs::remove_file(&file);
            }
        }
    }

    pub fn has_failures(&self) -> bool {
        !self.waiting(FAILURE).is_empty()
    }

    fn running_files(&self, selection: &str) -> impl Iterator<Item = PathBuf> {
        let name = selection.replace(|c: char| !c.is_ascii_alphanumeric(), "");
        self.0.iter().map(move |folder| folder.join(format!("{name}.{RUNNING}")))
    }

    /// `sent_ahead` are files that need not go again. Those that are sent ahead now are added.
    pub fn deliver_failures(
        &self,
        backend: &dyn Backend,
        sent_ahead: &mut HashSet<PathBuf>,
    ) -> Result<()> {
        let mut runs: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
        for (file, note) in self.notes(sent_ahead)? {
            let (files, failures) =
                runs.entry((note.selection, note.product, note.rig, note.job_url)).or_default();
            files.push(file);
            failures.extend(note.failures);
        }
        for ((selection, product, rig, job_url), (files, failures)) in runs {
            let provisional = self.running_files(&selection).any(|file| is_held(&file));
            let mut names = Fields::default();
            files.iter().flat_map(|file| file.file_name()).for_each(|name| {
                names.text(name.as_encoded_bytes());
            });
            let selections = Vec::from_iter(Some(selection).filter(|id| !id.is_empty()));
            let suites = suites_of(&failures);
            let content = RobotOutput { selections, suites, ..RobotOutput::default() };
            let output = Output::new("the failures of a run", names.finish(), 0, content);
            let mut request = RecordRequest {
                provenance: Provenance { product, selection: None, rig, job_url },
                outputs: vec![Output { provisional, ..output }],
                sent_at: 0,
                unattended: true,
                steps: None,
            };
            let sent = match request.outputs[0].content.suites.is_empty() {
                true => Ok(Default::default()),
                false => results::send(backend, &mut request),
            };
            match sent {
                Ok(_) if provisional => sent_ahead.extend(files),
                Ok(reply) => {
                    reply.outputs.iter().flat_map(crate::findings::of).for_each(warn);
                    files.iter().for_each(|file| drop(fs::remove_file(file)));
                }
                Err(Error::Invalid(cause)) => {
                    files.iter().try_for_each(|file| set_aside(file, &cause))?
                }
                // A read-only token can still report the failures with its next selection.
                Err(Error::Denied(_)) => break,
                Err(error) => return Err(error),
            }
        }
        // A run that was killed leaves its mark behind.
        let stale = self.waiting(RUNNING).into_iter().filter(|file| !is_held(file));
        stale.for_each(|file| drop(fs::remove_file(file)));
        Ok(())
    }

    /// The failures that the ledger has not taken, each timed from now, since clocks may differ.
    pub fn undelivered_failures(&self, product: &str) -> Result<Vec<LooseFailure>> {
        let now = time::micros(SystemTime::now());
        let mut latest = BTreeMap::new();
        for (file, note) in self.notes(&HashSet::new())? {
            let is_sent_ahead = self.running_files(&note.selection).any(|file| is_held(&file));
            if note.product == product && !is_sent_ahead {
                let failed_at = kept_at(&file).map_or(0, |at| at.saturating_sub(now).min(0));
                let suites = suites_of(&note.failures).into_iter();
                latest.extend(suites.map(|suite| (suite.source, failed_at)));
            }
        }
        let failure = |(source, failed_at)| LooseFailure { source, failed_at };
        Ok(latest.into_iter().map(failure).collect())
    }

    /// Oldest first.
    fn notes(&self, except: &HashSet<PathBuf>) -> anyhow::Result<Vec<(PathBuf, FailureNote)>> {
        let mut notes = Vec::new();
        for file in self.list(FAILURE)?.into_iter().filter(|file| !except.contains(file)) {
            let bytes = match fs::read(&file) {
                // Another process has delivered it.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                bytes => bytes.with_context(|| format!("cannot read {}", file.display()))?,
            };
            match serde_json::from_slice(&bytes) {
                Ok(note) => notes.push((file, note)),
                Err(_) => set_aside(&file, "it is damaged")?,
            }
        }
        Ok(notes)
    }
}
