//! Turns the paths in a dependency file into files. They are relative to a folder that nobody
//! recorded, and `link/..` is not where it seems to be, so each step asks the file system.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;
use testsieve_core::classify;
use testsieve_core::file_list::LINK_MARK;
use testsieve_system::disk::{self, RealPath};

use crate::ide::Spellings;
use crate::ids::Ids;

/// As in the kernel.
const MOST_LINKS: usize = 40;

#[derive(Debug, Clone)]
pub struct Found {
    pub name: String,
    /// The symbolic links inside the repository that led to it.
    pub links: Vec<String>,
    pub modified: SystemTime,
    pub is_folder: bool,
    pub is_compiled: bool,
}

pub struct Resolver<'a, 'ids> {
    ids: &'a Ids<'ids>,
    path_map: &'a BTreeMap<String, String>,
    pub found: Vec<Found>,
    /// By base, then by path as written. Absolute paths have the empty base.
    known: Vec<HashMap<Box<str>, Option<u32>>>,
    bases: Vec<PathBuf>,
    base_ids: HashMap<PathBuf, Base>,
    folders: HashMap<PathBuf, Option<(PathBuf, Vec<String>)>>,
    spellings: Spellings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Base(usize);

impl<'a, 'ids> Resolver<'a, 'ids> {
    pub fn new(ids: &'a Ids<'ids>, path_map: &'a BTreeMap<String, String>) -> Self {
        let (known, bases) = (vec![HashMap::default()], vec![ids.root().into()]);
        Self {
            ids,
            path_map,
            found: Vec::new(),
            known,
            bases,
            base_ids: HashMap::default(),
            folders: HashMap::default(),
            spellings: Spellings::default(),
        }
    }

    pub fn base(&mut self, folder: &Path) -> Base {
        if let Some(base) = self.base_ids.get(folder) {
            return *base;
        }
        let base = Base(self.bases.len());
        self.bases.push(folder.into());
        self.known.push(HashMap::default());
        self.base_ids.insert(folder.into(), base);
        base
    }

    /// An index into `found`.
    pub fn resolve(&mut self, base: Base, written: &str) -> Option<usize> {
        let base = if is_absolute(written) { 0 } else { base.0 };
        if let Some(known) = self.known[base].get(written) {
            return known.map(|index| index as usize);
        }
        let folder = self.bases[base].clone();
        let found = match self.mapped(written) {
            Some(mapped) => self.look(&mapped).or_else(|| self.look_as_windows(&mapped)),
            None => self.look(&folder.join(written)).or_else(|| {
                let with_slashes = written.contains('\\').then(|| written.replace('\\', "/"))?;
                self.look_as_windows(&folder.join(with_slashes))
            }),
        };
        let index = found.map(|found| {
            self.found.push(found);
            self.found.len() - 1
        });
        self.known[base].insert(written.into(), index.map(|index| index as u32));
        index
    }

    /// The longest matching prefix wins.
    fn mapped(&self, written: &str) -> Option<PathBuf> {
        self.path_map.iter().rev().find_map(|(from, to)| {
            let (written, from) = (written.replace('\\', "/"), from.replace('\\', "/"));
            let (head, rest) = written.split_at_checked(from.trim_end_matches('/').len())?;
            let matches =
                head.eq_ignore_ascii_case(from.trim_end_matches('/')) && rest.starts_with('/');
            matches.then(|| self.ids.root().join(to).join(rest.trim_start_matches('/')))
        })
    }

    fn look_as_windows(&mut self, path: &Path) -> Option<Found> {
        let spelt = self.spellings.of(path)?;
        self.look(&spelt)
    }

    fn look(&mut self, path: &Path) -> Option<Found> {
        let mut links = Vec::new();
        let mut name = disk::name_of(self.ids.root(), &self.in_real_folder(path, &mut links, 0)?);
        // The listing has just asked the file system about each tracked file.
        let plain = self.ids.tracked(&name).filter(|file| !file.id.ends_with(LINK_MARK));
        let (modified, is_folder) = match plain.and_then(|file| file.stat) {
            Some(stat) => (stat.modified(), false),
            None => {
                links.clear();
                let (real, metadata) = self.follow(path, &mut links, 0)?;
                // Elsewhere, `#include "Board.h"` also finds the tracked `board.h`.
                let real = if cfg!(target_os = "linux") { real } else { real.real().ok()? };
                name = disk::name_of(self.ids.root(), &real);
                (metadata.modified().ok()?, metadata.is_dir())
            }
        };
        Some(Found { is_compiled: classify::is_compiled(&name), name, links, modified, is_folder })
    }

    fn in_real_folder(
        &mut self,
        path: &Path,
        links: &mut Vec<String>,
        depth: usize,
    ) -> Option<PathBuf> {
        Some(match (path.components().next_back()?, path.parent()) {
            (Component::Normal(name), Some(parent)) => {
                self.real_folder(parent, links, depth)?.join(name)
            }
            (Component::ParentDir, Some(parent)) => {
                let folder = self.real_folder(parent, links, depth)?;
                folder.parent().unwrap_or(&folder).to_owned()
            }
            _ => path.to_owned(),
        })
    }

    fn follow(
        &mut self,
        path: &Path,
        links: &mut Vec<String>,
        depth: usize,
    ) -> Option<(PathBuf, fs::Metadata)> {
        let real = self.in_real_folder(path, links, depth)?;
        let metadata = real.symlink_metadata().ok()?;
        if !metadata.is_symlink() {
            return Some((real, metadata));
        }
        let root = self.ids.root();
        links.extend(real.starts_with(root).then(|| disk::name_of(root, &real)));
        let target = real.parent()?.join(fs::read_link(&real).ok()?);
        (depth < MOST_LINKS).then(|| self.follow(&target, links, depth + 1))?
    }

    fn real_folder(
        &mut self,
        folder: &Path,
        links: &mut Vec<String>,
        depth: usize,
    ) -> Option<PathBuf> {
        if !self.folders.contains_key(folder) {
            let mut own_links = Vec::new();
            let real = (folder.as_os_str().len() < 4096)
                .then(|| self.follow(folder, &mut own_links, depth))
                .flatten();
            self.folders.insert(folder.into(), real.map(|(real, _)| (real, own_links)));
        }
        let (real, own_links) = self.folders[folder].as_ref()?;
        links.extend_from_slice(own_links);
        Some(real.clone())
    }
}

/// Also by Windows's rules, wherever this runs.
pub fn is_absolute(written: &str) -> bool {
    matches!(written.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..])
}
