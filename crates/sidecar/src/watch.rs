//! Takes in the build records and Robot outputs below the watched folders.
//!
//! Events only say where to look first. A scan of everything at the start, after an overflow and
//! once a minute finds what they miss, as on a network file system.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use axum::http::StatusCode;
use notify::event::EventKindMask;
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use serde_json::json;
use testsieve_api::{Backend, Error, Output, Provenance, RecordRequest};
use testsieve_core::time::{self, Micros};
use testsieve_core::{Digest, Fields};
use testsieve_service::{Caller, Durability, Session};
use walkdir::WalkDir;

use crate::problem::Refusal;
use crate::{Archived, Sidecar};

const TICK: Duration = Duration::from_millis(200);
const SCAN_EVERY: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// Beyond this many changed paths, everything is scanned.
const MOST_CHANGES: usize = 1000;
/// An output that Robot is still writing would be searched for failures again at each change. So a
/// file must have been left alone for about as long as it would take to read at this speed.
const BYTES_PER_MICROSECOND: i64 = 20;

#[derive(Clone)]
pub struct WatchedFolder {
    /// Canonical, like the paths of events.
    pub path: PathBuf,
    /// The product of the outputs that answer no known selection. Empty stands for every product.
    pub product: String,
}

#[derive(Default)]
struct Changes {
    paths: BTreeSet<PathBuf>,
    overflowed: bool,
}

struct Candidate {
    path: PathBuf,
    modified: Micros,
    /// Changes when the file does.
    stamp: Digest,
    may_be_growing: bool,
}

struct Intake {
    sidecar: Arc<Sidecar>,
    session: Session,
    folders: Vec<WatchedFolder>,
    /// The files that need no other look until they change.
    settled: HashMap<PathBuf, Digest>,
    /// Large files that changed a moment ago, and are looked at again with the next tick.
    growing: BTreeSet<PathBuf>,
}

pub fn start(sidecar: &Arc<Sidecar>, folders: Vec<WatchedFolder>) {
    if !folders.is_empty() {
        let session = sidecar.service.session(Caller::watcher());
        let (settled, growing) = Default::default();
        let intake = Intake { sidecar: sidecar.clone(), session, folders, settled, growing };
        std::thread::spawn(move || intake.run());
    }
}

impl Sidecar {
    /// Waits for less time than a client does, so that the client hears why.
    pub async fn wait_for_watched_folders(&self) -> Result<(), Refusal> {
        let mut caught_up = self.caught_up.subscribe();
        let waited =
            tokio::time::timeout(self.patience / 2, caught_up.wait_for(|done| *done)).await;
        waited.map(drop).map_err(|_| {
            let cause = "the watched folders are still being read, and may hold a failure";
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        })
    }
}

impl Intake {
    fn run(mut self) {
        let changes = Arc::new(Mutex::new(Changes::default()));
        let _watchers: Vec<_> = self
            .folders
            .iter()
            .filter_map(|folder| self.listen(&folder.path, changes.clone()))
            .collect();
        let mut next_scan = Instant::now();
        loop {
            let Changes { mut paths, overflowed } =
                std::mem::take(&mut *changes.lock().unwrap_or_else(PoisonError::into_inner));
            paths.append(&mut self.growing);
            let is_scan = overflowed || Instant::now() >= next_scan;
            if is_scan {
                paths = self.folders.iter().map(|folder| folder.path.clone()).collect();
                self.settled.retain(|path, _| path.exists());
            }
            match self.take_in_below(&paths) {
                Ok(()) if is_scan => {
                    next_scan = Instant::now() + SCAN_EVERY;
                    self.sidecar.caught_up.send_replace(true);
                }
                Ok(()) => {}
                Err(error) => {
                    self.sidecar.caught_up.send_replace(false);
                    self.sidecar.log.warn("watch", json!({ "error": format!("{error:#}") }));
                    next_scan = Instant::now();
                    std::thread::sleep(RETRY_AFTER);
                }
            }
            std::thread::sleep(TICK);
        }
    }

    fn listen(&self, folder: &Path, changes: Arc<Mutex<Changes>>) -> Option<RecommendedWatcher> {
        let note = move |event: notify::Result<Event>| {
            let mut changes = changes.lock().unwrap_or_else(PoisonError::into_inner);
            match event {
                Ok(event) if !event.need_rescan() && changes.paths.len() < MOST_CHANGES => {
                    let matters = |path: &PathBuf| Archived::could_be(path) || path.is_dir();
                    changes.paths.extend(event.paths.into_iter().filter(matters));
                }
                _ => changes.overflowed = true,
            }
        };
        // Without the events that reading causes.
        let config = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE)
            .with_follow_symlinks(false);
        let watcher = RecommendedWatcher::new(note, config).and_then(|mut watcher| {
            watcher.watch(folder, RecursiveMode::Recursive).map(|()| watcher)
        });
        let complain = |error: &notify::Error| {
            self.complain(folder, "unwatched", format!("{error}; it is scanned once a minute"))
        };
        watcher.inspect_err(complain).ok()
    }

    /// Newest first, and stopping when the ledger fails, so that a pass is not recorded without the
    /// failures that followed it.
    fn take_in_below(&mut self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        let mut candidates: Vec<Candidate> =
            paths.iter().flat_map(|path| self.unsettled_below(path)).collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.modified));
        for candidate in candidates {
            if candidate.may_be_growing && *self.sidecar.caught_up.borrow() {
                self.growing.insert(candidate.path);
            } else if self.settled.get(&candidate.path) != Some(&candidate.stamp)
                && self.take_in(&candidate)?
            {
                self.settled.insert(candidate.path, candidate.stamp);
            }
        }
        Ok(())
    }

    fn unsettled_below(&self, start: &Path) -> Vec<Candidate> {
        let is_root = self.folders.iter().any(|folder| folder.path == start);
        let mut candidates = Vec::new();
        for entry in WalkDir::new(start).follow_root_links(false) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && Archived::could_be(entry.path()) => {
                    candidates.extend(Candidate::at(entry.into_path()));
                }
                Ok(_) => {}
                Err(error) => {
                    let vanished =
                        error.io_error().is_some_and(|error| error.kind() == ErrorKind::NotFound);
                    if !vanished || (is_root && error.depth() == 0) {
                        self.complain(error.path().unwrap_or(start), "unreadable", &error);
                    }
                }
            }
        }
        candidates.retain(|candidate| self.settled.get(&candidate.path) != Some(&candidate.stamp));
        candidates
    }

    /// Returns whether the file is settled. Only trouble with the ledger is an error.
    fn take_in(&self, Candidate { path, stamp, .. }: &Candidate) -> Result<bool> {
        let store = self.sidecar.service.store();
        if store.read(|ledger| ledger.has_watched_file(*stamp))? {
            return Ok(true);
        }
        let read = File::open(path)
            .and_then(|mut file| Archived::read(&path.to_string_lossy(), &mut file));
        let recorded = match read {
            Ok(Archived::Build(request)) => {
                self.session.add_build(&request).map(|reply| self.tell(path, "build", json!(reply)))
            }
            Ok(Archived::Output(output)) => self.record(path, output),
            Ok(Archived::Unfinished(Some(failures))) => {
                self.record(path, Output { provisional: true, ..failures })
            }
            Ok(Archived::Damaged(cause)) => Err(Error::Invalid(cause)),
            Ok(Archived::Unfinished(None) | Archived::Unrelated) => return Ok(true),
            Err(error) => {
                if error.kind() != ErrorKind::NotFound {
                    self.complain(path, "unreadable", error);
                }
                return Ok(false);
            }
        };
        match recorded {
            Ok(()) => store.write(Durability::Process, |ledger| ledger.add_watched_file(*stamp))?,
            Err(Error::Invalid(cause)) => self.complain(path, "damaged", cause),
            Err(error) => return Err(error.into()),
        }
        Ok(true)
    }

    fn record(&self, path: &Path, output: Output) -> Result<(), Error> {
        let around = self.folders.iter().filter(|folder| path.starts_with(&folder.path));
        let folder = around.max_by_key(|folder| folder.path.as_os_str().len());
        let product = folder.map(|folder| folder.product.clone()).unwrap_or_default();
        let provenance = Provenance { product, ..Provenance::default() };
        let (damage, is_unfinished) = (output.damage.clone(), output.provisional);
        let request = RecordRequest {
            provenance,
            outputs: vec![output],
            unattended: true,
            ..Default::default()
        };
        for recorded in self.session.record(&request)?.outputs {
            if let Some(damage) = &damage {
                self.complain(path, if is_unfinished { "unfinished" } else { "damaged" }, damage);
                continue;
            }
            let outcome = match (recorded.duplicate, &recorded.history_only) {
                (true, _) => "duplicate",
                (false, Some(_)) => "history",
                (false, None) => "results",
            };
            let facts = json!({ "tests": recorded.tests, "failed": recorded.failed, "history_only": recorded.history_only });
            self.tell(path, outcome, facts);
        }
        Ok(())
    }

    fn tell(&self, path: &Path, outcome: &'static str, mut facts: serde_json::Value) {
        facts["file"] = path.to_string_lossy().into();
        facts["outcome"] = outcome.into();
        self.sidecar.metrics.count_watched_file(outcome);
        self.sidecar.log.info("watch", facts);
    }

    fn complain(&self, path: &Path, outcome: &'static str, cause: impl ToString) {
        let facts = json!({ "file": path.to_string_lossy(), "outcome": outcome, "error": cause.to_string() });
        self.sidecar.metrics.count_watched_file(outcome);
        self.sidecar.log.warn("watch", facts);
    }
}

impl Candidate {
    fn at(path: PathBuf) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().map_or(0, time::micros);
        let mut stamp = Fields::default();
        stamp
            .text(path.as_os_str().as_encoded_bytes())
            .number(metadata.len())
            .number(modified as u64);
        // A copy may keep both size and time.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            stamp.number(metadata.ctime() as u64).number(metadata.ctime_nsec() as u64);
        }
        let quiet = time::micros(SystemTime::now()) - modified;
        let may_be_growing = (0..metadata.len() as i64 / BYTES_PER_MICROSECOND).contains(&quiet);
        Some(Self { path, modified, stamp: stamp.finish(), may_be_growing })
    }
}
