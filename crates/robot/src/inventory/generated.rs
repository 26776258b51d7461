//! Finds on disk the files that a pattern matches and git does not list, such as a build's outputs.

use super::Source;
use super::links::{Resolver, Role};
use super::pattern::{Matcher, anywhere, fixed_folder, folder_of, join};
use super::reference::WILDCARD;

/// How many entries are read below one folder.
const MAX_ENTRIES: usize = 50_000;

/// The files below a folder, nearest first.
pub struct Walk {
    files: Vec<String>,
    /// Files with fewer slashes than this were all seen.
    complete_to: usize,
}

impl Walk {
    pub fn new(source: &dyn Source, top: &str) -> Self {
        let (mut files, mut entries) = (Vec::new(), 0);
        let mut pending = std::collections::VecDeque::from([top.to_owned()]);
        while let Some(folder) = pending.pop_front() {
            if entries > MAX_ENTRIES {
                return Self { files, complete_to: folder.matches('/').count() + 1 };
            }
            let (mut folders, inside) = source.read_folder(&folder);
            entries += folders.len() + inside.len();
            folders.sort_unstable();
            pending.extend(folders);
            files.extend(inside);
        }
        Self { files, complete_to: usize::MAX }
    }
}

impl Resolver<'_, '_> {
    /// Links the unlisted matches below the pattern's literal folder.
    pub fn generated(&mut self, pattern: &str, role: impl Fn(&str) -> Option<Role>) {
        let folder = fixed_folder(pattern);
        if !self.searches_disk || self.holds_the_project(folder) {
            return;
        }
        let (walk, matcher) = (self.tree.walk(folder), Matcher::new(pattern));
        for file in walk.files.iter().filter(|file| matcher.matches(file)) {
            if let (None, Some(role)) = (self.tree.listed(file), role(file)) {
                self.link(file.clone(), role);
            }
        }
        if pattern.matches('/').count() >= walk.complete_to {
            self.found.doubt.get_or_insert_with(|| format!("names too large a folder, {folder}"));
        }
    }

    /// For a path whose start is unknown: that is most often a folder above the file that names it.
    pub fn generated_above(&mut self, relative: &str, role: impl Fn(&str) -> Option<Role>) {
        let pattern = anywhere(relative);
        let mut tail = pattern.as_str();
        while let Some(rest) = tail.strip_prefix("\0/") {
            tail = rest;
        }
        if tail.contains(WILDCARD) && fixed_folder(tail).is_empty() {
            return;
        }
        let mut base = Some(self.folder);
        while let Some(path) = base.and_then(|base| join(base, tail)) {
            if path.contains(WILDCARD) {
                self.generated(&path, &role);
            } else if let (None, Some(role)) = (self.tree.listed(&path), role(&path))
                && let Some(file) = self.tree.file(&path)
            {
                self.link(file, role);
            }
            base = base.filter(|base| !base.is_empty()).map(folder_of);
        }
    }
}
