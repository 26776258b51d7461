//! Whether a build could pick up a new file, although no other file has changed.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};
use testsieve_core::build::{Covers, Seen, WatchLevel};
use testsieve_core::{classify, path};

use crate::packed::Packed;

/// A wildcard over subfolders may have some filtered out, but hardly nine tenths of the files.
const MOST_LEFT_PER_TAKEN: usize = 9;

/// One build, and the files that it had to choose from.
pub struct Pickup<'a> {
    coverage: &'a Packed,
    /// Sorted; `added` says which of them the build never saw.
    paths: &'a [&'a str],
    added: HashSet<&'a str>,
    /// A large commit adds many files of one kind to one folder.
    answers: RefCell<HashMap<(String, String), bool>>,
    has_makefile: RefCell<HashMap<String, bool>>,
}

impl<'a> Pickup<'a> {
    pub fn new(
        coverage: &'a Packed,
        paths: &'a [&'a str],
        added: impl Iterator<Item = &'a str>,
    ) -> Self {
        Self {
            coverage,
            paths,
            added: added.collect(),
            answers: RefCell::default(),
            has_makefile: RefCell::default(),
        }
    }

    pub fn could_pick_up(&self, file: &str) -> bool {
        if self.is_in_anothers_folder(file) {
            return false;
        }
        let by_wildcard = || {
            let key = (
                path::parent(file).to_owned(),
                format!("{}{}", path::extension(file), classify::is_build_file(file)),
            );
            *self.answers.borrow_mut().entry(key).or_insert_with(|| self.could_match_wildcard(file))
        };
        if classify::is_compiled(file) || classify::is_build_file(file) {
            // A search path such as make's VPATH lets one file stand in for another, too.
            by_wildcard()
                || (classify::is_compiled(file) && self.coverage.knows_name(path::file_name(file)))
        } else {
            self.coverage.knows_name(path::file_name(file)) || by_wildcard()
        }
    }

    /// Whether the file lies in another platform's folder: one that has its own makefiles, and in
    /// which the watched build read nothing.
    fn is_in_anothers_folder(&self, file: &str) -> bool {
        let mut unused = path::ancestors(file)
            .take_while(|folder| self.coverage.files_below(folder).next().is_none());
        let has_makefile = |folder: &str| {
            let is_makefile = |other: &&str| {
                path::parent(other) == folder
                    && path::has_extension(other, &["mk", "cmake"])
                    && !self.added.contains(*other)
            };
            *self.has_makefile.borrow_mut().entry(folder.into()).or_insert_with(|| {
                path::slice_below(self.paths, folder, |path| path).iter().any(is_makefile)
            })
        };
        self.coverage.header.watch_level == WatchLevel::Watched && unused.any(has_makefile)
    }

    fn could_match_wildcard(&self, file: &str) -> bool {
        let earlier = |folder| {
            path::slice_below(self.paths, folder, |path| path)
                .iter()
                .filter(|path| !self.added.contains(**path))
        };
        let folder = path::ancestors(file)
            .find(|folder| earlier(folder).next().is_some())
            .unwrap_or_default();
        let in_new_folder = folder != path::parent(file);
        let alike = |other: &str| match (classify::is_build_file(file), classify::is_compiled(file))
        {
            (true, _) => true,
            (_, true) => classify::is_compiled(other),
            _ => path::extension(other) == path::extension(file) && !classify::is_build_file(other),
        };
        let near =
            |other: &str| path::parent(other) == folder || (in_new_folder && !folder.is_empty());
        let mut used =
            self.coverage.files_below(folder).filter(|(other, _)| near(other) && alike(other));
        if !classify::is_compiled(file) && !classify::is_build_file(file) {
            // The compiler takes headers and data by name. Only other tools take whole folders.
            return used.any(|(_, seen)| seen == Seen::Opened);
        }
        // A wildcard over this folder would have taken the files like it that were there before.
        let same_kind = |other: &&&str| match classify::is_compiled(file) {
            true => classify::is_compiled(other),
            false => classify::is_build_file(other),
        };
        let (taken, left): (Vec<&&str>, Vec<&&str>) = earlier(folder)
            .filter(same_kind)
            .partition(|other| self.coverage.seen(other).is_some());
        let takes_a_share = left.len() <= taken.len() * MOST_LEFT_PER_TAKEN;
        left.is_empty() || used.any(|(other, _)| takes_a_share || path::parent(other) == folder)
    }
}
