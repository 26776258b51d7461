//! The index, or any commit seen as one.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, Result};
use gix::bstr::{BString, ByteSlice};
use gix::index::entry::{Flags, Mode};
use gix::objs::tree::EntryKind;

use crate::{ObjectId, Repo, ids};

pub struct Index(pub(crate) gix::index::File);

pub(crate) fn kind_of(entry: &gix::index::Entry) -> EntryKind {
    entry.mode.to_tree_entry_mode().map_or(EntryKind::Blob, Into::into)
}

impl Repo {
    /// The index that a running `git commit` has named, or else the repository's own.
    pub fn index(&self) -> Result<Index> {
        // Git itself does not verify the checksum on reading, and it costs as much as the rest.
        let file =
            gix::index::File::at_or_default(self.index_path(), self.hash, true, Default::default());
        let mut index = Index(file.context("cannot read the index")?);
        // Taken as empty, a lost index would hide every tracked file.
        if index.0.entries().is_empty() && !self.index_path().exists() {
            let committed = self.delta(None, self.head()?)?;
            anyhow::ensure!(committed.is_empty(), "the index is missing; `git reset` restores it");
        }
        if index.0.is_sparse() {
            self.expand_sparse(&mut index.0)?;
        }
        Ok(index)
    }

    pub fn index_of(&self, commit: ObjectId) -> Result<Index> {
        self.index_of_tree(self.tree_of(commit)?).map(Index)
    }

    fn index_of_tree(&self, tree: ObjectId) -> Result<gix::index::File> {
        let index = self.gix().index_from_tree(&tree).map_err(|error| self.why_no_tree(error));
        index.with_context(|| format!("cannot read the tree {tree}"))
    }

    fn expand_sparse(&self, index: &mut gix::index::File) -> Result<()> {
        let sparse = index.entries().iter().filter(|entry| entry.mode == Mode::DIR);
        let folders: Vec<(BString, ObjectId)> =
            sparse.map(|entry| (entry.path(index).into(), entry.id)).collect();
        index.remove_entries(|_, _, entry| entry.mode == Mode::DIR);
        for (folder, tree) in folders {
            let inner = self.index_of_tree(tree)?;
            for entry in inner.entries() {
                let path = [folder.as_slice(), entry.path(&inner)].concat();
                index.dangerously_push_entry(
                    entry.stat,
                    entry.id,
                    Flags::SKIP_WORKTREE,
                    entry.mode,
                    path.as_bstr(),
                );
            }
        }
        index.sort_entries();
        Ok(())
    }
}

impl Index {
    pub fn paths(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.0.entries().iter().map(|entry| entry.path(&self.0).to_str_lossy())
    }

    /// If some entries are as young as the index, how long it is until a refresh would age them.
    pub fn time_to_settle(&self) -> Option<Duration> {
        /// The file system's clock may lag by a tick.
        const SECOND_AND_A_TICK: Duration = Duration::from_millis(1015);
        let written = self.0.timestamp().unix_seconds();
        let is_young = |entry: &gix::index::Entry| i64::from(entry.stat.mtime.secs) >= written;
        let settles = Duration::from_secs(written.try_into().ok()?) + SECOND_AND_A_TICK;
        let left = settles.saturating_sub(std::time::UNIX_EPOCH.elapsed().ok()?);
        (left <= SECOND_AND_A_TICK && self.0.entries().iter().any(is_young)).then_some(left)
    }

    pub fn id(&self, path: &str) -> Option<String> {
        self.0.entry_by_path(path.into()).map(|entry| ids::file_id(&entry.id, kind_of(entry)))
    }
}

impl Repo {
    /// A file's content as the index has it. Reading the work tree is quicker, where that agrees.
    pub fn read_staged(&self, index: &Index, path: &str) -> Option<Vec<u8>> {
        let entry = index.0.entry_by_path(path.into())?;
        let file = self.root.join(path);
        let unchanged =
            crate::Stat::of(&file).is_some_and(|stat| stat.freshness(entry, &index.0).is_trusted());
        if unchanged { std::fs::read(file).ok() } else { self.blob(&entry.id.to_string()) }
    }
}
