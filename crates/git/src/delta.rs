//! Changed files between trees and the index. A rename is a deletion and an addition.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gix::bstr::ByteSlice;
use gix::index::entry::Flags;
use gix::index::extension::Tree as CachedTree;
use gix::objs::tree::EntryKind;
use testsieve_core::Change;

use crate::{Index, ObjectId, Repo, ids, index};

/// Git refuses deeper trees, too.
const MOST_DEPTH: usize = 2048;

/// The content of one folder.
#[derive(Clone, Copy)]
enum Folder<'a> {
    Empty,
    Tree(ObjectId),
    /// With git's cached id of the tree that these entries would make.
    Staged(&'a [gix::index::Entry], &'a gix::index::State, Option<&'a CachedTree>),
}

#[derive(Clone, Copy)]
enum Child<'a> {
    File(ObjectId, EntryKind),
    Folder(Folder<'a>),
}

impl<'a> Folder<'a> {
    fn id(self) -> Option<ObjectId> {
        match self {
            Self::Empty => None,
            Self::Tree(id) => Some(id),
            Self::Staged(_, _, cached) => {
                cached.filter(|tree| tree.num_entries.is_some()).map(|tree| tree.id)
            }
        }
    }

    /// Folders are named with a final slash, so that a file may take a folder's place.
    fn children(
        self,
        repo: &gix::Repository,
        prefix: usize,
        mut visit: impl FnMut(&[u8], Child<'a>),
    ) -> Result<()> {
        match self {
            Self::Empty => {}
            Self::Tree(id) => {
                for entry in repo.find_tree(id)?.iter() {
                    let entry = entry?;
                    match entry.kind() {
                        EntryKind::Tree => visit(
                            &[entry.filename(), &b"/"[..]].concat(),
                            Child::Folder(Self::Tree(entry.object_id())),
                        ),
                        kind => visit(entry.filename(), Child::File(entry.object_id(), kind)),
                    }
                }
            }
            Self::Staged(mut entries, state, cached) => {
                let cached: foldhash::HashMap<&[u8], _> = cached
                    .into_iter()
                    .flat_map(|tree| &tree.children)
                    .map(|tree| (&*tree.name, tree))
                    .collect();
                while let Some(entry) = entries.first() {
                    let name = &entry.path(state)[prefix..];
                    let mut length = 1;
                    if let Some(slash) = name.find_byte(b'/') {
                        length = entries.partition_point(|other| {
                            other.path(state)[prefix..].starts_with(&name[..=slash])
                        });
                        let tree = cached.get(name[..slash].as_bytes()).copied();
                        visit(
                            &name[..=slash],
                            Child::Folder(Self::Staged(&entries[..length], state, tree)),
                        );
                    } else if entry.stage_raw() != 0 {
                        visit(name, Child::File(entry.id.kind().null(), EntryKind::Blob));
                    } else if !entry.flags.contains(Flags::INTENT_TO_ADD) {
                        visit(name, Child::File(entry.id, index::kind_of(entry)));
                    }
                    entries = &entries[length.max(1)..];
                }
            }
        }
        Ok(())
    }
}

impl Repo {
    /// `None` is the empty tree, as before the first commit.
    pub fn delta(&self, old: Option<ObjectId>, new: Option<ObjectId>) -> Result<Vec<Change>> {
        self.compare(self.top_folder(old)?, self.top_folder(new)?)
    }

    pub fn delta_to_index(&self, old: Option<ObjectId>, index: &Index) -> Result<Vec<Change>> {
        self.compare(
            self.top_folder(old)?,
            Folder::Staged(index.0.entries(), &index.0, index.0.tree()),
        )
    }

    fn top_folder(&self, commit: Option<ObjectId>) -> Result<Folder<'static>> {
        commit.map_or(Ok(Folder::Empty), |commit| self.tree_of(commit).map(Folder::Tree))
    }

    fn compare(&self, old: Folder, new: Folder) -> Result<Vec<Change>> {
        let repo = self.gix();
        let mut changes = Vec::new();
        let mut pending = vec![(Vec::new(), 0, [old, new])];
        while let Some((prefix, depth, folders)) = pending.pop() {
            ensure!(depth <= MOST_DEPTH, "a tree is more than {MOST_DEPTH} folders deep");
            if folders[0].id().is_some() && folders[0].id() == folders[1].id() {
                continue;
            }
            let mut children: BTreeMap<Vec<u8>, [Option<Child>; 2]> = BTreeMap::new();
            for (side, folder) in folders.into_iter().enumerate() {
                let listed = folder.children(&repo, prefix.len(), |name, child| {
                    children.entry(name.into()).or_default()[side] = Some(child)
                });
                let listed = listed.map_err(|error| self.why_no_tree(error));
                listed
                    .with_context(|| format!("cannot read the tree of `./{}`", prefix.as_bstr()))?;
            }
            for (name, sides) in children {
                let path = || [&prefix[..], &name].concat();
                if name.ends_with(b"/") {
                    let folder = |side| {
                        if let Some(Child::Folder(folder)) = side { folder } else { Folder::Empty }
                    };
                    pending.push((path(), depth + 1, sides.map(folder)));
                    continue;
                }
                let files = sides.map(|side| {
                    if let Some(Child::File(id, kind)) = side { Some((id, kind)) } else { None }
                });
                if files[0] != files[1] {
                    let [old, new] =
                        files.map(|file| file.map(|(id, kind)| ids::file_id(&id, kind)));
                    changes.push(Change { path: path().to_str_lossy().into_owned(), old, new });
                }
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }
}
