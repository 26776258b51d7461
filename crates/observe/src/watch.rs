//! What any process opens, lists and writes in some folders. Only Linux reports opens.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use notify::event::{AccessKind, AccessMode, EventKindMask};
use notify::{Event, EventKind, PathOp, RecommendedWatcher, Watcher};
use serde::Serialize;
use testsieve_system::disk::RealPath;

use crate::outskirts::around;

const UNWATCHED_FOLDERS: &[&str] = &[".git", ".testsieve", "site-packages", "dist-packages"];
const MOST_FOLDERS_OUTSIDE: usize = 5000;

/// By real, absolute path.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Activity {
    pub opened: BTreeSet<PathBuf>,
    pub listed: BTreeSet<PathBuf>,
    pub written: BTreeSet<PathBuf>,
    /// Written, and new.
    pub created: BTreeSet<PathBuf>,
    /// Read, and only then written.
    pub changed: BTreeSet<PathBuf>,
}

#[derive(Default)]
struct Events {
    activity: Activity,
    /// Files that were opened read-only and closed. An open alone may be for writing.
    read: BTreeSet<PathBuf>,
}

impl Events {
    fn note(&mut self, kind: EventKind, path: PathBuf) {
        let activity = &mut self.activity;
        match kind {
            EventKind::Access(AccessKind::Open(_)) => _ = activity.opened.insert(path),
            EventKind::Access(AccessKind::Close(AccessMode::Read)) => _ = self.read.insert(path),
            EventKind::Create(_) | EventKind::Modify(_) | EventKind::Remove(_) => {
                let is_first = activity.written.insert(path.clone());
                if is_first && kind.is_create() {
                    activity.created.insert(path);
                } else if is_first && self.read.contains(&path) && !path.is_dir() {
                    activity.changed.insert(path);
                }
            }
            _ => {}
        }
    }

    fn into_activity(self) -> Activity {
        let Self { mut activity, read } = self;
        let unwritten = activity.opened.difference(&activity.written).cloned();
        (activity.listed, activity.opened) = unwritten.chain(read).partition(|path| path.is_dir());
        activity
    }
}

pub struct Watch {
    watcher: RecommendedWatcher,
    batches: Receiver<Result<Events>>,
    /// Events keep their order, so once its open is reported all earlier ones have been.
    sentinel: PathBuf,
    left_out: Vec<PathBuf>,
    watched: BTreeSet<PathBuf>,
}

impl Watch {
    /// `sentinel` is made here, and nothing else may open it.
    pub fn start(root: &Path, left_out: &[&Path], sentinel: &Path) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "only Linux reports what a step reads");
        fs::write(sentinel, "")?;
        let sentinel = sentinel.real()?;
        let (sender, batches) = mpsc::channel();
        let (mut events, last) = (Events::default(), sentinel.clone());
        let handler = move |event: notify::Result<Event>| match event {
            Ok(event) if event.need_rescan() => {
                drop(sender.send(Err(anyhow!("the queue of file events overflowed"))))
            }
            Ok(Event { kind, paths, .. }) => {
                for path in paths {
                    if path != last {
                        events.note(kind, path);
                    } else if matches!(kind, EventKind::Access(AccessKind::Open(_))) {
                        let _ = sender.send(Ok(std::mem::take(&mut events)));
                    }
                }
            }
            Err(error) => drop(sender.send(Err(error.into()))),
        };
        let kinds = (EventKindMask::CORE - EventKindMask::MODIFY_META)
            | EventKindMask::ACCESS_OPEN
            | EventKindMask::ACCESS_CLOSE_NOWRITE;
        let config = notify::Config::default().with_event_kinds(kinds);
        let watcher = RecommendedWatcher::new(handler, config)?;
        let left_out = left_out.iter().filter_map(|folder| folder.real().ok()).collect();
        let mut watch = Self { watcher, batches, sentinel, left_out, watched: BTreeSet::new() };
        let inside = watch.add(root.real()?, usize::MAX)?;
        let links = inside.iter().filter(|path| path.is_symlink() && path.is_dir());
        for folder in links.flat_map(|link| around(link, root)) {
            watch.add_outside(&folder)?;
        }
        watch.watcher.update_paths(vec![PathOp::watch_non_recursive(&watch.sentinel)])?;
        Ok(watch)
    }

    pub fn add_outside(&mut self, top: &Path) -> Result<()> {
        top.real().map_or(Ok(()), |top| self.add(top, MOST_FOLDERS_OUTSIDE).map(drop))
    }

    /// Watches a tree, shallow folders first, and returns all that lies below. Watching starts
    /// after the listings, which are events too.
    fn add(&mut self, top: PathBuf, most: usize) -> Result<Vec<PathBuf>> {
        let mut unlisted = VecDeque::from([top.clone()]);
        let (mut pending, mut found) = (Vec::new(), Vec::new());
        while let Some(folder) = unlisted.pop_front().filter(|_| pending.len() < most) {
            let is_left_out = self.left_out.contains(&folder)
                || folder != top && UNWATCHED_FOLDERS.iter().any(|name| folder.ends_with(name))
                || !self.watched.insert(folder.clone());
            let Some(Ok(entries)) = (!is_left_out).then(|| fs::read_dir(&folder)) else { continue };
            for entry in entries.flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    unlisted.push_back(entry.path());
                }
                found.push(entry.path());
            }
            pending.push(PathOp::watch_non_recursive(folder));
        }
        while let Err(error) = self.watcher.update_paths(pending) {
            let vanished = error.origin.as_ref().is_some_and(|folder| !folder.as_path().exists());
            ensure!(vanished, "{}", error.source);
            pending = error.remaining;
        }
        Ok(found)
    }

    /// All since the last call. After an error, events are missing.
    pub fn take(&mut self) -> Result<Activity> {
        fs::File::open(&self.sentinel).context("a step removed testsieve's scratch folder")?;
        let events = self.batches.recv_timeout(Duration::from_secs(5));
        let mut activity = events.context("no file events arrived")??.into_activity();
        let is_folder = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|own| own.is_dir());
        for folder in activity.written.iter().filter(is_folder).cloned().collect::<Vec<_>>() {
            if UNWATCHED_FOLDERS.iter().any(|name| folder.ends_with(name)) {
                continue;
            }
            // Another folder may have had its name.
            let below =
                self.watched.range(folder.clone()..).take_while(|it| it.starts_with(&folder));
            Vec::from_iter(below.cloned()).iter().for_each(|own| _ = self.watched.remove(own));
            let inside = self.add(folder.clone(), usize::MAX)?;
            if activity.created.contains(&folder) {
                activity.created.extend(inside.iter().cloned());
            }
            activity.written.extend(inside);
        }
        Ok(activity)
    }
}
