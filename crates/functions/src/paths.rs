//! Turns the paths in coverage reports into the repository's files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use testsieve_core::path;
use testsieve_system::disk::RealPath;

use crate::formats::{Report, SourceFile};
use crate::{Error, Result, Tools};

const LONGEST_PATH: usize = 4096;

pub struct Paths {
    pub root: PathBuf,
    /// Longest first.
    map: Vec<(String, String)>,
    known: Mutex<HashMap<String, Arc<Resolved>>>,
}

pub struct Place {
    pub name: String,
    /// Other files that it could be.
    pub perhaps: Vec<String>,
}

struct Resolved {
    name: String,
    is_in_repository: bool,
    /// For a file elsewhere: the ends of its path that name files of the repository.
    namesakes: Vec<Namesake>,
}

struct Namesake {
    /// The folder that would have been the repository's root.
    workspace: String,
    name: String,
    /// It has other content, or the path leads into this workspace, to a file that is gone.
    differs: bool,
}

impl Paths {
    pub fn new(tools: &Tools) -> Result<Self> {
        let root = tools.root.real().map_err(|cause| Error::at(tools.root, cause))?;
        let entry = |(from, to): (&String, &String)| {
            (format!("{}/", from.replace('\\', "/").trim_end_matches('/')), to.clone())
        };
        let mut map: Vec<_> = tools.path_map.iter().map(entry).collect();
        map.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
        Ok(Self { root, map, known: Mutex::default() })
    }

    /// Where a path that a compiler saw is on this machine.
    pub fn local(&self, written: &str) -> PathBuf {
        let written = written.replace('\\', "/");
        let mapped = |written: &str| {
            self.map.iter().find_map(|(from, to)| {
                let (head, rest) = written.split_at_checked(from.len())?;
                let rest = rest.trim_start_matches('/');
                head.eq_ignore_ascii_case(from).then(|| self.root.join(to).join(rest))
            })
        };
        mapped(&written).or_else(|| mapped(&without_dots(&written))).unwrap_or_else(|| {
            if is_absolute(&written) { written.into() } else { self.root.join(written) }
        })
    }

    /// One place for each of the report's files.
    pub fn place(&self, report: &Report, origin: Option<&Path>) -> Vec<Place> {
        let near = origin.map(|origin| self.folders_above(origin)).unwrap_or_default();
        let read = |file: &SourceFile| self.readings(&file.path, &report.bases, &near);
        let readings: Vec<_> = report.files.iter().map(read).collect();
        let workspace = foreign_workspace(&readings);
        let place = |(readings, file): (&Vec<Arc<Resolved>>, &SourceFile)| {
            let inside = readings.iter().filter(|reading| reading.is_in_repository);
            let mut likely: BTreeSet<_> = inside.map(|reading| &reading.name).collect();
            let mut perhaps = BTreeSet::new();
            if likely.is_empty() {
                for namesake in readings.iter().flat_map(|reading| &reading.namesakes) {
                    let fits = Some(&*namesake.workspace) == workspace && !namesake.differs;
                    if fits { &mut likely } else { &mut perhaps }.insert(&namesake.name);
                }
            }
            let name = match (likely.len(), likely.first()) {
                (1, Some(only)) => return Place { name: (*only).clone(), perhaps: Vec::new() },
                (0, _) => readings[0].name.clone(),
                _ => format!("(ambiguous)/{}", file.path),
            };
            Place { name, perhaps: likely.into_iter().chain(perhaps).cloned().collect() }
        };
        readings.iter().zip(&report.files).map(place).collect()
    }

    /// The files that `written` may mean, at least one. A path that stays relative starts at the
    /// root, or at one of the `near` folders.
    fn readings(&self, written: &str, bases: &[String], near: &[String]) -> Vec<Arc<Resolved>> {
        let based = match bases.is_empty() || is_absolute(written) {
            true => vec![written.to_owned()],
            false => bases.iter().map(|base| format!("{base}/{written}")).collect(),
        };
        let mut readings = Vec::new();
        for path in based {
            readings.push(self.resolve(path.clone()));
            if !is_absolute(&path) {
                readings.extend(near.iter().map(|folder| self.resolve(format!("{folder}/{path}"))));
            }
        }
        readings
    }

    /// The repository's folders above a report.
    fn folders_above(&self, report: &Path) -> Vec<String> {
        let report = report.real().unwrap_or_default();
        let folders =
            report.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root));
        folders.map(|folder| folder.to_string_lossy().into()).collect()
    }

    fn resolve(&self, written: String) -> Arc<Resolved> {
        let known = || self.known.lock().expect("no thread panics");
        if let Some(resolved) = known().get(&written) {
            return resolved.clone();
        }
        let local = self.local(&written);
        let (name, is_inside) = self.name_of(&local);
        let is_in_repository = is_inside && self.root.join(&name).is_file();
        let namesake = |tail: &str| {
            let ours = self.root.join(tail);
            (!is_absolute(tail) && ours.is_file()).then(|| Namesake {
                workspace: name[..name.len() - tail.len()].into(),
                name: self.name_of(&ours).0,
                differs: is_inside
                    || (local.is_file() && fs::read(&local).ok() != fs::read(&ours).ok()),
            })
        };
        let tails =
            path::tails(&name).filter(|tail| !is_in_repository && tail.len() <= LONGEST_PATH);
        let namesakes = tails.filter_map(namesake).collect();
        let resolved = Arc::new(Resolved { name, is_in_repository, namesakes });
        known().insert(written, resolved.clone());
        resolved
    }

    /// The file's name, and whether it lies below the root.
    fn name_of(&self, local: &Path) -> (String, bool) {
        let text = |path: &Path| path.to_string_lossy().replace('\\', "/");
        // `link/..` is not where it seems, so the file system has the first word.
        let real = local.real().unwrap_or_else(|_| {
            let plain = PathBuf::from(without_dots(&text(local)));
            let real = plain.is_absolute().then(|| plain.real().ok());
            real.flatten().unwrap_or(plain)
        });
        real.strip_prefix(&self.root).map_or((text(&real), false), |inside| (text(inside), true))
    }
}

/// The folder in which a report from elsewhere was made: the one that explains the most files.
fn foreign_workspace(readings: &[Vec<Arc<Resolved>>]) -> Option<&str> {
    if readings.iter().flatten().any(|reading| reading.is_in_repository) {
        return None;
    }
    let mut votes: HashMap<&str, BTreeSet<&str>> = HashMap::default();
    for namesake in readings.iter().flatten().flat_map(|reading| &reading.namesakes) {
        votes.entry(&namesake.workspace).or_default().insert(&namesake.name);
    }
    let most = votes.values().map(BTreeSet::len).max()?;
    let mut winners = votes.into_iter().filter(|(_, files)| files.len() == most);
    winners.next().filter(|_| winners.next().is_none()).map(|(workspace, _)| workspace)
}

/// On any system, not only this one.
fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || matches!(path.get(1..3), Some(":/" | ":\\"))
}

fn without_dots(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        match parts.last() {
            Some(last) if part == ".." && *last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
