//! Gathers the change, the suites and the last file coverage, and asks which products are affected.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;
use testsieve_core::Change;
use testsieve_core::file_list::{self, LINK_MARK};
use testsieve_core::suite::Inventory;
use testsieve_git::{Index, ObjectId, Repo, WorkTree};
use testsieve_robot::Source;
use testsieve_system::disk::{self, RealPath};
use testsieve_workspace::{Since, Workspace, contained};

use crate::affected::{Affected, Files, KnownBuild, Question};

#[derive(Debug, Clone)]
pub enum Comparison {
    /// Against a commit, or else HEAD.
    WorkTree(Option<ObjectId>),
    Staged(Option<ObjectId>),
    /// From a commit, or from nothing, to a commit.
    Commits(Option<ObjectId>, ObjectId),
    /// As if these files were edited.
    Files(Vec<String>),
}

/// The files after the change, and the old content of those it deletes, so that a deleted suite or
/// resource still belongs to its tests.
#[derive(Clone, Copy)]
struct Sides<'a> {
    repo: &'a Repo,
    index: &'a Index,
    on_disk: bool,
    changes: &'a [Change],
    paths: &'a [&'a str],
    /// Edited files have their old content too.
    before_edits: bool,
    /// Why a file that the answer rests on could not be read.
    gap: &'a OnceLock<anyhow::Error>,
}

impl Sides<'_> {
    fn note_if_unfetched(&self, path: &str, id: Option<&str>) {
        if let Some(Err(cause)) = id.map(|id| self.repo.ensure_fetched(id)) {
            self.gap.get_or_init(|| cause.context(format!("cannot read {path}")));
        }
    }
}

impl Files for Sides<'_> {
    fn paths(&self) -> &[&str] {
        self.paths
    }

    fn read_new(&self, path: &str) -> Option<Vec<u8>> {
        let staged = self.index.id(path).filter(|id| !self.on_disk && !id.ends_with(LINK_MARK));
        let Some(id) = staged else { return std::fs::read(self.repo.root().join(path)).ok() };
        let content = self.repo.read_staged(self.index, path);
        if content.is_none() {
            self.note_if_unfetched(path, Some(&id));
        }
        content
    }

    fn read_old(&self, change: &Change) -> Option<Vec<u8>> {
        self.repo.blob(change.old.as_deref()?)
    }
}

impl Source for Sides<'_> {
    fn paths(&self) -> &[&str] {
        self.paths
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let change = self
            .changes
            .binary_search_by(|change| change.path.as_str().cmp(path))
            .ok()
            .map(|at| &self.changes[at]);
        let old = change.filter(|it| it.new.is_none() || self.before_edits && it.is_edit());
        let content = old.map_or_else(|| self.read_new(path), |change| self.read_old(change));
        if content.is_none() {
            self.note_if_unfetched(path, old.and_then(|change| change.old.as_deref()));
        }
        content.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn is_tracked(&self, path: &str) -> bool {
        // A submodule's files count as tracked, and so does a deleted file.
        let mut paths = std::iter::once(path).chain(testsieve_core::path::ancestors(path));
        paths.any(|path| self.index.id(path).is_some())
            || self
                .changes
                .binary_search_by(|change| change.path.as_str().cmp(path))
                .is_ok_and(|at| self.changes[at].old.is_some())
    }

    fn read_folder(&self, folder: &str) -> (Vec<String>, Vec<String>) {
        testsieve_workspace::read_folder(self.repo.root(), folder)
    }
}

/// Never fails: if the question cannot be asked, every product is affected, and says why.
pub fn affected(workspace: &Workspace, comparison: &Comparison) -> Vec<Affected> {
    contained(|| try_affected(workspace, comparison))
        .unwrap_or_else(|error| all_affected(workspace, &error))
}

pub fn all_affected(workspace: &Workspace, cause: &anyhow::Error) -> Vec<Affected> {
    let inventory = contained(|| Ok(workspace.inventory_without_git())).unwrap_or_default();
    Affected::everything(&workspace.config, &inventory, &format!("{cause:#}"))
}

/// The state after a change, and how it came from its base.
struct Compared {
    base: Option<ObjectId>,
    index: Index,
    changes: Vec<Change>,
    untracked: BTreeSet<String>,
}

fn compare(repo: &Repo, comparison: &Comparison) -> Result<Compared> {
    let or_head = |base: &Option<ObjectId>| base.map_or_else(|| repo.head(), |base| Ok(Some(base)));
    let mut untracked = BTreeSet::new();
    let (base, index, changes) = match comparison {
        Comparison::Staged(base) => {
            let (base, index) = (or_head(base)?, repo.index()?);
            let changes = repo.delta_to_index(base, &index)?;
            (base, index, changes)
        }
        Comparison::Commits(base, commit) => {
            (*base, repo.index_of(*commit)?, repo.delta(*base, Some(*commit))?)
        }
        Comparison::WorkTree(base) => {
            let (base, tree) = (or_head(base)?, WorkTree::open(repo)?);
            let (tree_listing, new) = rayon::join(|| tree.tree_listing(repo), || repo.untracked());
            let tracked =
                file_list::chain(repo.delta_to_index(base, &tree.index)?, tree_listing?.unstaged);
            untracked.extend(
                new?.into_iter().filter(|file| {
                    tracked.binary_search_by(|change| change.path.cmp(file)).is_err()
                }),
            );
            let added = untracked.iter().map(|file| Change {
                path: file.clone(),
                old: None,
                new: Some(String::new()),
            });
            (base, tree.index, file_list::chain(tracked, added))
        }
        Comparison::Files(files) => {
            let index = repo.index()?;
            // No blob has the empty id, so the file counts as changed in every line.
            let edited = |file: &String| Change {
                path: file.clone(),
                old: index
                    .id(file)
                    .map(|id| id.trim_start_matches(|c: char| c.is_ascii_hexdigit()).into()),
                new: Some("edited".into()),
            };
            let changes = file_list::chain(files.iter().map(edited), []);
            (repo.head()?, index, changes)
        }
    };
    Ok(Compared { base, index, changes, untracked })
}

fn try_affected(workspace: &Workspace, comparison: &Comparison) -> Result<Vec<Affected>> {
    let repo = workspace.repo()?;
    let stored = || {
        let names = workspace.config.products.keys();
        names
            .map(|name| Ok((name.as_str(), workspace.hook_coverage(name)?)))
            .collect::<Result<Vec<_>>>()
    };
    let (compared, stored) = rayon::join(|| compare(repo, comparison), stored);
    let Compared { base, index, changes, untracked } = compared?;
    let staged: Vec<Cow<str>> = index.paths().collect();
    let unstaged =
        changes.iter().map(|change| change.path.as_str()).filter(|path| index.id(path).is_none());
    let mut paths: Vec<&str> = staged.iter().map(|path| &**path).chain(unstaged).collect();
    if paths.len() > staged.len() {
        paths.sort();
    }
    paths.dedup();
    let on_disk = matches!(comparison, Comparison::WorkTree(_) | Comparison::Files(_));
    let mut gap = OnceLock::new();
    let sides = Sides {
        repo,
        index: &index,
        on_disk,
        changes: &changes,
        paths: &paths,
        before_edits: false,
        gap: &gap,
    };
    let inventory: Inventory =
        if changes.is_empty() { Default::default() } else { workspace.inventory(&sides) };
    let is_edited = |file: &str| {
        let at = changes.binary_search_by(|change| change.path.as_str().cmp(file));
        at.is_ok_and(|at| changes[at].is_edit())
    };
    let earlier = inventory
        .robot_files()
        .any(is_edited)
        .then(|| workspace.inventory(&Sides { before_edits: true, ..sides }));
    let is_linked = |file: &str| index.id(file).is_none_or(|id| id.ends_with(LINK_MARK));
    let links = inventory.files.iter().zip(0..).filter(|(file, _)| is_linked(file));
    let link_targets: Vec<(String, u32)> = links
        .filter_map(|(file, at)| {
            Some((disk::name_of(&workspace.root, &workspace.root.join(file).real().ok()?), at))
        })
        .collect();

    let packed = Vec::from_iter(stored?.into_iter().flat_map(|(name, own): (_, Vec<_>)| {
        own.into_iter().map(move |coverage| (name, coverage))
    }));
    let mut since = Since::new(repo, base);
    let age_of = |header| (since.changes(header), since.commits(header));
    let ages: Vec<_> = packed.iter().map(|(_, coverage)| &coverage.header).map(age_of).collect();
    let mut builds: BTreeMap<&str, Vec<KnownBuild>> = BTreeMap::new();
    for ((name, coverage), (since, commits_behind)) in packed.into_iter().zip(&ages) {
        builds.entry(name).or_default().push(KnownBuild {
            reach: workspace.hook_reach(name, coverage.header.built_at),
            coverage,
            since: since.as_deref(),
            commits_behind: *commits_behind,
        });
    }
    let products = workspace.config.products.par_iter().filter(|_| !changes.is_empty());
    let uses = products.map(|(name, _)| (name.as_str(), workspace.last_uses(name))).collect();
    let question = Question {
        config: &workspace.config,
        changes: &changes,
        untracked: &untracked,
        inventory: &inventory,
        earlier: earlier.as_ref(),
        link_targets: &link_targets,
        builds: &builds,
        uses: &uses,
        files: &sides,
    };
    let answer = question.answer();
    if let Some(cause) = gap.take() {
        return Err(cause);
    }
    let damaged =
        builds.iter().find(|(_, own)| own.iter().any(|build| build.coverage.met_damage()));
    damaged.map_or(Ok(answer), |(product, _)| Err(workspace.discard_damaged(product)))
}
