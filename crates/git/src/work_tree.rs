//! The tracked files as they are on disk, those of submodules included.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use gix::index::entry::Flags;
use gix::objs::tree::EntryKind;
use rayon::prelude::*;
use testsieve_core::file_list::{LINK_MARK, SUBMODULE_MARK};
use testsieve_core::{Change, Fields};

use crate::statter::Statter;
use crate::{Index, ObjectId, Repo, ids, index};

/// What `lstat` says of a file. It changes whenever the content does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stat {
    pub(crate) times: gix::index::entry::Stat,
}

/// How a file's stat relates to the index, which decides whether it has to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Freshness {
    Settled,
    /// Written in the same second as the index. Git reads it on every status.
    SameSecond,
    /// Written in the same clock tick as the index. Everybody has to read it.
    SameTick,
    /// Its stat differs, but not its content.
    Touched,
    Modified,
}

impl Freshness {
    pub(crate) fn is_trusted(self) -> bool {
        matches!(self, Self::Settled | Self::SameSecond)
    }
}

impl Stat {
    pub(crate) fn of(file: &Path) -> Option<Self> {
        let metadata = gix::index::fs::Metadata::from_path_no_follow(file)
            .ok()
            .filter(|metadata| !metadata.is_dir())?;
        Some(Self { times: gix::index::entry::Stat::from_fs(&metadata).ok()? })
    }

    pub fn modified(&self) -> std::time::SystemTime {
        let since = std::time::Duration::new(self.times.mtime.secs.into(), self.times.mtime.nsecs);
        std::time::UNIX_EPOCH + since
    }

    pub(crate) fn freshness(
        &self,
        entry: &gix::index::Entry,
        index: &gix::index::State,
    ) -> Freshness {
        let (now, then) = (self.times, entry.stat);
        let written = (index.timestamp().unix_seconds(), index.timestamp().nanoseconds());
        let modified = (i64::from(now.mtime.secs), now.mtime.nsecs);
        if (now.mtime, now.ctime, now.size, now.ino)
            != (then.mtime, then.ctime, then.size, then.ino)
            || entry.stage_raw() != 0
        {
            Freshness::Touched
        } else if modified >= written {
            Freshness::SameTick
        } else if modified.0 == written.0 {
            Freshness::SameSecond
        } else {
            Freshness::Settled
        }
    }
}

/// The index of a repository and of each submodule that is checked out.
pub struct WorkTree {
    pub index: Index,
    /// By path, with the commit that is checked out.
    submodules: Vec<(String, ObjectId, Repo, WorkTree)>,
}

#[derive(Debug, Clone)]
pub struct TrackedFile {
    pub path: String,
    pub id: String,
    pub in_submodule: bool,
    pub freshness: Freshness,
    pub stat: Option<Stat>,
}

pub struct TreeListing {
    /// Sorted by path. Deleted files are left out.
    pub files: Vec<TrackedFile>,
    /// From the index to the work tree.
    pub unstaged: Vec<Change>,
}

impl TreeListing {
    pub fn find(&self, path: &str) -> Option<&TrackedFile> {
        self.files
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .ok()
            .map(|at| &self.files[at])
    }
}

impl WorkTree {
    pub fn open(repo: &Repo) -> Result<Self> {
        let index = repo.index()?;
        let mut submodules = Vec::new();
        for entry in index.0.entries().iter().filter(|entry| entry.mode.is_submodule()) {
            let path = entry.path(&index.0).to_string();
            let root = repo.root.join(&path);
            if root.join(".git").exists() && !root.is_symlink() {
                let open = || -> Result<_> {
                    let inner = Repo::open_isolated(&root)?;
                    let (head, tree) = (inner.head()?.unwrap_or(entry.id), Self::open(&inner)?);
                    Ok((path.clone(), head, inner, tree))
                };
                submodules
                    .push(open().with_context(|| format!("cannot read the submodule {path}"))?);
            }
        }
        Ok(Self { index, submodules })
    }

    /// Each file's stat and freshness, without opening any.
    pub fn stats(&self, repo: &Repo) -> Vec<(String, Stat, Freshness)> {
        let state = &self.index.0;
        let stat = |statter: &mut Statter, entry: &gix::index::Entry| {
            let stat = statter.stat(entry.path(state))?;
            Some((
                entry.path(state).to_str_lossy().into_owned(),
                stat,
                stat.freshness(entry, state),
            ))
        };
        let entries = state.entries().par_iter().with_min_len(256);
        let mut stats: Vec<_> =
            entries.map_init(|| Statter::new(&repo.root), stat).flatten_iter().collect();
        for (folder, _, inner, tree) in &self.submodules {
            stats.extend(
                tree.stats(inner)
                    .into_iter()
                    .map(|(path, stat, freshness)| (format!("{folder}/{path}"), stat, freshness)),
            );
        }
        stats
    }

    pub fn tree_listing(&self, repo: &Repo) -> Result<TreeListing> {
        let state = &self.index.0;
        let is_on = |key| repo.gix().config_snapshot().boolean(key).unwrap_or(true);
        let (trust_mode, has_links) =
            (cfg!(unix) && is_on("core.fileMode"), is_on("core.symlinks"));
        let look = |statter: &mut Statter, entry: &gix::index::Entry| {
            look_at(repo, (entry, statter.stat(entry.path(state))), state, trust_mode, has_links)
        };
        let entries = state.entries().par_iter().with_min_len(256);
        let mut looked: Vec<Option<TrackedFile>> =
            entries.map_init(|| Statter::new(&repo.root), look).collect::<Result<_>>()?;
        self.apply_filters(repo, &mut looked)?;

        let (mut files, mut unstaged) = (Vec::with_capacity(looked.len()), Vec::new());
        for (entry, mut file) in state.entries().iter().zip(looked) {
            let submodule = file.as_mut().and_then(|file| {
                Some((self.submodules.iter().find(|(path, ..)| *path == file.path)?, file))
            });
            if let Some(((folder, head, inner, tree), file)) = submodule {
                let tree_listing = tree.tree_listing(inner)?;
                file.id = submodule_id(
                    *head,
                    &inner.delta_to_index(Some(*head), &tree.index)?,
                    &tree_listing.unstaged,
                );
                file.freshness = Freshness::Touched;
                let nested = tree_listing.files.into_iter();
                files.extend(nested.map(|file| TrackedFile {
                    path: format!("{folder}/{}", file.path),
                    in_submodule: true,
                    ..file
                }));
            }
            if !file.as_ref().is_some_and(|file| file.freshness.is_trusted()) {
                let staged = (!entry.flags.contains(Flags::INTENT_TO_ADD))
                    .then(|| ids::file_id(&entry.id, index::kind_of(entry)));
                let new = file.as_ref().map(|file| file.id.clone());
                if staged != new || entry.stage_raw() != 0 {
                    file.iter_mut().for_each(|file| file.freshness = Freshness::Modified);
                    unstaged.push(Change { path: entry.path(state).to_string(), old: staged, new });
                }
            }
            files.extend(file);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        // Conflicts have several entries, and names that are not UTF-8 may read alike.
        files.dedup_by(|later, first| {
            let same = later.path == first.path;
            if same && later.id != first.id {
                first.id = Fields::default().text(&first.id).text(&later.id).finish().to_string();
            }
            same
        });
        Ok(TreeListing { files, unstaged })
    }

    /// A file that differs from its blob may do so only by line ends or another of git's filters.
    fn apply_filters(&self, repo: &Repo, files: &mut [Option<TrackedFile>]) -> Result<()> {
        let (state, gix) = (&self.index.0, repo.gix());
        let mut pipeline = None;
        for (entry, file) in state.entries().iter().zip(files) {
            let differs = |file: &&mut TrackedFile| {
                !file.freshness.is_trusted() && ids::object(&file.id) != Some(entry.id)
            };
            let Some(file) =
                file.as_mut().filter(differs).filter(|file| !file.id.ends_with(LINK_MARK))
            else {
                continue;
            };
            let pipeline = match &mut pipeline {
                Some(pipeline) => pipeline,
                None => pipeline.insert(gix.filter_pipeline(None)?.0),
            };
            let mut convert = || -> Result<ObjectId> {
                let mut content = Vec::new();
                let raw = std::fs::File::open(on_disk(repo, entry, state))?;
                pipeline
                    .convert_to_git(raw, Path::new(&file.path), state)?
                    .read_to_end(&mut content)?;
                Ok(repo.hash_bytes(&content)?)
            };
            // If a filter fails, the raw content stands: at worst it looks changed.
            if let Ok(object) = convert() {
                let kind =
                    if file.id.contains('+') { EntryKind::BlobExecutable } else { EntryKind::Blob };
                file.id = ids::file_id(&object, kind);
            }
        }
        Ok(())
    }
}

fn on_disk(repo: &Repo, entry: &gix::index::Entry, state: &gix::index::State) -> PathBuf {
    repo.root.join(entry.path(state).to_path_lossy())
}

fn look_at(
    repo: &Repo,
    (entry, stat): (&gix::index::Entry, Option<Stat>),
    state: &gix::index::State,
    trust_mode: bool,
    has_links: bool,
) -> Result<Option<TrackedFile>> {
    let path = entry.path(state).to_str_lossy().into_owned();
    let staged_kind = index::kind_of(entry);
    let freshness = match stat {
        Some(stat) => stat.freshness(entry, state),
        None if entry.mode.is_submodule() || entry.flags.contains(Flags::SKIP_WORKTREE) => {
            Freshness::Settled
        }
        None => return Ok(None),
    };
    let id = if freshness.is_trusted() {
        ids::file_id(&entry.id, staged_kind)
    } else {
        let file = on_disk(repo, entry, state);
        let metadata = file.symlink_metadata()?;
        let kind = match (ids::kind_on_disk(&metadata), staged_kind) {
            (EntryKind::Link, _) => EntryKind::Link,
            // Git then checks a link out as a file that holds its target.
            (_, EntryKind::Link) if !has_links => EntryKind::Link,
            (_, EntryKind::Blob | EntryKind::BlobExecutable) if !trust_mode => staged_kind,
            (kind, _) => kind,
        };
        ids::file_id(
            &repo.hash_on_disk(&file, &metadata).with_context(|| format!("cannot read {path}"))?,
            kind,
        )
    };
    Ok(Some(TrackedFile { path, id, in_submodule: false, freshness, stat }))
}

/// The commit that is checked out, and whatever differs from it.
fn submodule_id(head: ObjectId, staged: &[Change], unstaged: &[Change]) -> String {
    let mut edits = Fields::default();
    for change in staged.iter().chain(unstaged) {
        edits.text(&change.path).text(change.new.as_deref().unwrap_or_default());
    }
    let edits = if staged.is_empty() && unstaged.is_empty() {
        String::new()
    } else {
        format!("+{}", edits.finish())
    };
    format!("{head}{edits}{SUBMODULE_MARK}")
}
