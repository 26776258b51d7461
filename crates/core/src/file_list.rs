//! Sorted lists of files with an id of their content, and the delta between two of them.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::{Digest, Fields, path};

/// Ends the id of a submodule, which is otherwise its commit.
pub const SUBMODULE_MARK: &str = "+submodule";
/// Ends the id of a symbolic link, which is otherwise that of the link's text.
pub const LINK_MARK: &str = "+link";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct File<Role = ()> {
    pub path: String,
    /// Equal ids mean equal content.
    pub id: String,
    pub role: Role,
}

impl<Role> File<Role> {
    pub fn new(path: impl Into<String>, id: impl ToString, role: Role) -> Self {
        Self { path: path.into(), id: id.to_string(), role }
    }
}

/// Sorted by path, each path once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<File<Role>>")]
pub struct FileList<Role = ()>(Vec<File<Role>>);

impl<Role> Default for FileList<Role> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Role> From<Vec<File<Role>>> for FileList<Role> {
    /// Of two files with one path, the first is kept.
    fn from(mut files: Vec<File<Role>>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|later, first| later.path == first.path);
        Self(files)
    }
}

impl<Role> FromIterator<File<Role>> for FileList<Role> {
    fn from_iter<I: IntoIterator<Item = File<Role>>>(files: I) -> Self {
        Vec::from_iter(files).into()
    }
}

impl<Role> std::ops::Deref for FileList<Role> {
    type Target = [File<Role>];

    fn deref(&self) -> &[File<Role>] {
        &self.0
    }
}

/// A path whose content differs between two lists. At least one side is present.
#[derive(Debug)]
pub struct Difference<'a, Role> {
    pub path: &'a str,
    pub old: Option<&'a File<Role>>,
    pub new: Option<&'a File<Role>>,
}

impl<Role> FileList<Role> {
    pub fn find(&self, path: &str) -> Option<&File<Role>> {
        self.0.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &self.0[at])
    }

    pub fn below(&self, folder: &str) -> &[File<Role>] {
        path::slice_below(&self.0, folder, |file| &file.path)
    }

    pub fn digest(&self) -> Digest {
        digest_of(self.iter())
    }

    pub fn delta<'a>(&'a self, newer: &'a Self) -> Vec<Difference<'a, Role>> {
        let (mut olds, mut news) = (self.iter().peekable(), newer.iter().peekable());
        let mut delta = Vec::new();
        loop {
            let order = match (olds.peek(), news.peek()) {
                (None, None) => return delta,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(old), Some(new)) => old.path.cmp(&new.path),
            };
            let (old, new) = (olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge()));
            if let Some(file) = new.or(old)
                && old.map(|file| &file.id) != new.map(|file| &file.id)
            {
                delta.push(Difference { path: &file.path, old, new });
            }
        }
    }
}

/// A digest of paths and contents, whatever their roles.
pub fn digest_of<'a, Role: 'a>(files: impl Iterator<Item = &'a File<Role>>) -> Digest {
    let mut fields = Fields::default();
    for file in files {
        fields.text(&file.path).text(&file.id);
    }
    fields.finish()
}

/// A file that differs between two revisions, the index or the work tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    pub fn status(&self) -> &'static str {
        match (&self.old, &self.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        }
    }

    /// Whether a plain file has content on both sides.
    pub fn is_edit(&self) -> bool {
        let is_content = |id: &Option<String>| {
            id.as_ref()
                .is_some_and(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        is_content(&self.old) && is_content(&self.new)
    }

    pub fn reversed(self) -> Self {
        Self { path: self.path, old: self.new, new: self.old }
    }

    pub fn is_submodule(&self) -> bool {
        self.old.iter().chain(&self.new).any(|id| id.ends_with(SUBMODULE_MARK))
    }
}

/// The changes of `first` and then `second` as one step, sorted by path.
pub fn chain(
    first: impl IntoIterator<Item = Change>,
    second: impl IntoIterator<Item = Change>,
) -> Vec<Change> {
    let mut by_path: std::collections::BTreeMap<String, Change> =
        first.into_iter().map(|change| (change.path.clone(), change)).collect();
    for change in second {
        by_path
            .entry(change.path.clone())
            .and_modify(|known| known.new.clone_from(&change.new))
            .or_insert(change);
    }
    by_path.into_values().filter(|change| change.old != change.new).collect()
}
