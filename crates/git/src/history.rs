//! Commits, and the ways between them.

use anyhow::{Context, Result};
use testsieve_core::commit::Commit;

use crate::{ObjectId, Repo};

/// Counting further would only slow the hook down.
const MOST_COUNTED: usize = 1000;

impl Repo {
    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<ObjectId>> {
        self.ensure_readable_references()?;
        let repo = self.gix();
        let head = repo.head().context("cannot read HEAD")?;
        Ok(head.id().map(gix::Id::detach))
    }

    pub fn branch(&self) -> Option<String> {
        self.ensure_readable_references().ok()?;
        Some(self.gix().head_name().ok()??.shorten().to_string())
    }

    pub fn commit(&self, revision: &str) -> Result<ObjectId> {
        let repo = self.gix();
        let resolve = || -> Result<ObjectId> {
            Ok(repo.rev_parse_single(revision)?.object()?.peel_to_commit()?.id)
        };
        resolve().map_err(|_| self.why_no_commit(revision))
    }

    /// The newest commit that both descend from. `None` also where a shallow clone lacks it.
    pub fn merge_base(&self, one: ObjectId, other: ObjectId) -> Option<ObjectId> {
        Some(self.gix().merge_base(one, other).ok()??.detach())
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        let repo = self.gix();
        let tree = repo
            .find_commit(commit)
            .with_context(|| format!("commit {commit} is not here"))?
            .tree_id()?;
        Ok(tree.detach())
    }

    /// The commit's message and, for a merge, those of its parents: CI often tests a merge that it
    /// made itself.
    pub fn messages(&self, commit: ObjectId) -> Vec<String> {
        let repo = self.gix();
        let parents: Vec<ObjectId> = repo
            .find_commit(commit)
            .iter()
            .flat_map(gix::Commit::parent_ids)
            .map(gix::Id::detach)
            .collect();
        let commits = std::iter::once(&commit).chain(parents.iter().filter(|_| parents.len() > 1));
        commits
            .filter_map(|commit| {
                Some(repo.find_commit(*commit).ok()?.message_raw_sloppy().to_string())
            })
            .collect()
    }

    pub fn describe(&self, revision: &str) -> Option<Commit> {
        let repo = self.gix();
        let commit = repo.find_commit(self.commit(revision).ok()?).ok()?;
        let (subject, author) = (commit.message().ok()?.summary(), commit.author().ok()?.name);
        Some(Commit::new(&commit.id.to_string(), &subject.to_string(), &author.to_string()))
    }

    /// `commit` and its first parents, newest first, as far as this clone has them.
    pub fn first_parents(&self, commit: ObjectId) -> impl Iterator<Item = ObjectId> + use<> {
        let repo = self.gix();
        std::iter::successors(Some(commit), move |commit| {
            let parent = repo.find_commit(*commit).ok()?.parent_ids().next()?.detach();
            repo.has_object(parent).then_some(parent)
        })
    }

    /// How many first parents lead from `newer` back to `older`.
    pub fn commits_between(&self, older: ObjectId, newer: ObjectId) -> Option<usize> {
        let repo = self.gix();
        let time = |commit| Some(repo.find_commit(commit).ok()?.time().ok()?.seconds);
        let since = time(older)?;
        let later = self
            .first_parents(newer)
            .take(MOST_COUNTED)
            .take_while(|commit| time(*commit).is_some_and(|time| time >= since));
        later.into_iter().position(|commit| commit == older)
    }

    /// Where `commit` leaves the history that some remote has. `None`: none of it was pushed.
    pub fn last_pushed(&self, commit: ObjectId) -> Result<Option<ObjectId>> {
        let repo = self.gix();
        let references = repo.references()?;
        let remote = references
            .remote_branches()?
            .filter_map(|branch| branch.ok()?.try_id().map(gix::Id::detach));
        let unpushed = repo.rev_walk([commit]).with_hidden(remote.collect::<Vec<_>>()).all()?;
        let unpushed: foldhash::HashSet<ObjectId> =
            unpushed.map(|info| Ok(info?.id)).collect::<Result<_>>()?;
        Ok(self.first_parents(commit).find(|commit| !unpushed.contains(commit)))
    }
}
