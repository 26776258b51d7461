//! Counts file-open events while a build runs. Only Linux reports them.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use foldhash::HashMap;
use notify::event::{AccessKind, EventKindMask};
use notify::{Event, EventKind, PathOp, RecommendedWatcher, Watcher};

/// How often each file was opened.
pub type Opens = HashMap<PathBuf, u32>;

pub struct Watch {
    watcher: RecommendedWatcher,
    result: Receiver<Result<Opens>>,
    /// Opened last. Events keep their order, so once it is reported all others have been.
    sentinel: PathBuf,
}

impl Watch {
    /// `sentinel` is an existing file that nothing else opens. The kernel merges equal events that follow
    /// each other, so counts are right only `with_closes` between them, which doubles the work.
    pub fn start(
        folders: impl Iterator<Item = PathBuf>,
        sentinel: &Path,
        with_closes: bool,
    ) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "only Linux reports file-open events");
        let (sender, result) = mpsc::channel();
        let (mut opens, last) = (Opens::default(), sentinel.to_owned());
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event) if event.need_rescan() => {
                drop(sender.send(Err(anyhow!("the event queue overflowed"))))
            }
            Ok(Event { kind: EventKind::Access(AccessKind::Open(_)), paths, .. }) => {
                for path in paths {
                    if path.as_os_str() == last.as_os_str() {
                        let _ = sender.send(Ok(std::mem::take(&mut opens)));
                    } else {
                        *opens.entry(path).or_default() += 1;
                    }
                }
            }
            Ok(_) => {}
            Err(error) => drop(sender.send(Err(error.into()))),
        };
        let mut kinds = EventKindMask::ACCESS_OPEN;
        kinds.set(EventKindMask::ACCESS_CLOSE_NOWRITE, with_closes);
        let config = notify::Config::default().with_event_kinds(kinds);
        let mut watcher = RecommendedWatcher::new(handler, config)?;
        let mut pending: Vec<PathOp> =
            folders.chain([sentinel.to_owned()]).map(PathOp::watch_non_recursive).collect();
        while let Err(error) = watcher.update_paths(pending) {
            let vanished = error.origin.as_ref().is_some_and(|folder| !folder.as_path().exists());
            ensure!(vanished, "{}", error.source);
            pending = error.remaining;
        }
        Ok(Self { watcher, result, sentinel: sentinel.into() })
    }

    pub fn stop(self) -> Result<Opens> {
        std::fs::File::open(&self.sentinel).context("the build removed testsieve's state")?;
        let opens =
            self.result.recv_timeout(Duration::from_secs(5)).context("no events arrived")?;
        drop(self.watcher);
        opens
    }
}
