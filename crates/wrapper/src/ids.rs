//! Ids for the content of any file, tracked or not, that do not depend on where the checkout lies.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use testsieve_config::Config;
use testsieve_core::file_list::LINK_MARK;
use testsieve_core::{Digest, path};
use testsieve_git::{Repo, TrackedFile, TreeListing};
use testsieve_system::disk;

pub struct Ids<'a> {
    repo: &'a Repo,
    config: &'a Config,
    pub tree_listing: &'a TreeListing,
    /// The checkout's and the build folders' own paths, longest first.
    locations: Vec<String>,
    by_path: Arc<OnceLock<HashMap<&'a str, &'a TrackedFile>>>,
    by_name: OnceLock<HashMap<String, Vec<&'a str>>>,
    /// By the folder that they lie below.
    untracked: Mutex<HashMap<String, Arc<[String]>>>,
}

impl<'a> Ids<'a> {
    pub fn new(repo: &'a Repo, config: &'a Config, tree_listing: &'a TreeListing) -> Self {
        Self {
            repo,
            config,
            tree_listing,
            locations: Vec::from_iter(BTreeSet::from([
                disk::text_of(repo.root()),
                repo.root().to_string_lossy().into(),
            ])),
            by_path: Arc::default(),
            by_name: OnceLock::new(),
            untracked: Mutex::default(),
        }
    }

    pub(crate) fn with_build_folders(&self, folders: &[String]) -> Self {
        let mut ids = Self::new(self.repo, self.config, self.tree_listing);
        ids.by_path = self.by_path.clone();
        ids.locations.extend(folders.iter().filter(|folder| !folder.is_empty()).cloned());
        ids.locations.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
        ids
    }

    pub fn root(&self) -> &Path {
        self.repo.root()
    }

    pub(crate) fn tracked(&self, file: &str) -> Option<&'a TrackedFile> {
        let index = || self.tree_listing.files.iter().map(|file| (&*file.path, file)).collect();
        self.by_path.get_or_init(index).get(file).copied()
    }

    pub fn is_tracked(&self, file: &str) -> bool {
        self.tracked(file).is_some()
    }

    /// Of the file itself; for a symbolic link, of the link.
    pub fn of(&self, file: &str) -> Option<String> {
        if let Some(tracked) = self.tracked(file) {
            return Some(tracked.id.clone());
        }
        match std::fs::read_link(self.root().join(file)) {
            Ok(target) => self
                .repo
                .id_of_content(&self.masked(disk::text_of(&target).into()))
                .ok()
                .map(|id| id + LINK_MARK),
            Err(_) => self.of_content(file),
        }
    }

    /// Of what reading the file gives.
    pub fn following_links(&self, file: &str) -> Option<String> {
        let tracked =
            self.tree_listing.find(file).filter(|tracked| !tracked.id.ends_with(LINK_MARK));
        tracked.map(|tracked| tracked.id.clone()).or_else(|| self.of_content(file))
    }

    fn of_content(&self, file: &str) -> Option<String> {
        let file = Some(self.root().join(file)).filter(|file| file.is_file())?;
        let mut content = std::fs::read(&file).ok()?;
        if file.ends_with("build.ninja") {
            // CMake writes these lines differently once it has a cache. They hold no options.
            let varies = |line: &[u8]| {
                [": RERUN_CMAKE", ": phony", "_PDB = "]
                    .iter()
                    .any(|rule| memchr::memmem::find(line, rule.as_bytes()).is_some())
            };
            content = content
                .split_inclusive(|byte| *byte == b'\n')
                .filter(|line| !varies(line))
                .flatten()
                .copied()
                .collect();
        }
        if content.starts_with(b"\x7fELF") || content.starts_with(b"!<arch>") {
            let image = testsieve_image::fingerprint(&content, &self.config.stamp_symbols);
            return Some(Digest::of(&image.digest).to_string());
        }
        self.repo.id_of_content(&self.masked(content)).ok()
    }

    /// Generated files and commands often spell out where the checkout lies.
    pub(crate) fn masked(&self, mut content: Vec<u8>) -> Vec<u8> {
        for location in self.locations.iter().filter(|location| location.len() > 1) {
            let (mut masked, mut copied) = (Vec::new(), 0);
            for at in memchr::memmem::find_iter(&content, location) {
                masked.extend_from_slice(&content[copied..at]);
                masked.push(0);
                copied = at + location.len();
            }
            if copied > 0 {
                masked.extend_from_slice(&content[copied..]);
                content = masked;
            }
        }
        content
    }

    pub(crate) fn tracked_below(&self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        path::slice_below(&self.tree_listing.files, folder, |file| &file.path)
            .iter()
            .map(|file| file.path.as_str())
    }

    /// The untracked files below `tops` whose names are `wanted`.
    pub(crate) fn untracked_named(
        &self,
        tops: &[String],
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let lists = Vec::from_iter(tops.iter().map(|top| self.untracked_below(top)));
        let files = lists.iter().flat_map(|list| list.iter());
        files.filter(|file| wanted(path::file_name(file))).cloned().collect()
    }

    /// Each folder is walked once, since that is slow in a large tree.
    fn untracked_below(&self, top: &str) -> Arc<[String]> {
        let known = || self.untracked.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(files) = known().get(top) {
            return files.clone();
        }
        let read = |folder: &str| {
            let mut listing = disk::read_folder(self.root(), folder, &|_| true)?;
            listing.files.retain(|file| !self.is_tracked(file));
            Some(listing)
        };
        let files: Arc<[String]> = disk::walk_with(top, &read).files.into();
        known().insert(top.into(), files.clone());
        files
    }

    /// The tracked files with the name of `file`, in any folder and letter case.
    pub(crate) fn tracked_named(&self, file: &str) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: HashMap<String, Vec<&str>> = HashMap::default();
            for file in self.tracked_below("") {
                by_name.entry(path::file_name(file).to_lowercase()).or_default().push(file);
            }
            by_name
        });
        by_name.get(&path::file_name(file).to_lowercase()).into_iter().flatten().copied()
    }

    /// The tracked files that share the longest tail with a path from some other machine.
    pub(crate) fn likeliest_tracked(&self, written: &str) -> Vec<&'a str> {
        let written = path::tidy(written).to_lowercase();
        let shared = |file: &str| {
            file.to_lowercase()
                .rsplit('/')
                .zip(written.rsplit('/'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let longest = self.tracked_named(&written).map(shared).max();
        self.tracked_named(&written).filter(|file| Some(shared(file)) == longest).collect()
    }
}
