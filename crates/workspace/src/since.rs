//! What lies between a build and a later commit.

use foldhash::HashMap;
use testsieve_core::{Change, file_list};
use testsieve_git::{ObjectId, Repo};

use crate::packed::Header;

/// Many products are built from one commit, so answers are remembered.
pub struct Since<'a> {
    repo: &'a Repo,
    until: Option<ObjectId>,
    deltas: HashMap<Option<ObjectId>, Option<Vec<Change>>>,
    counts: HashMap<ObjectId, Option<usize>>,
}

impl<'a> Since<'a> {
    /// `until` is `None` before the first commit.
    pub fn new(repo: &'a Repo, until: Option<ObjectId>) -> Self {
        Self { repo, until, deltas: HashMap::default(), counts: HashMap::default() }
    }

    /// From the files that were built; `None` if their commit is not here.
    pub fn changes(&mut self, build: &Header) -> Option<Vec<Change>> {
        let built = commit_of(build)?;
        let committed = match built == self.until {
            true => Vec::new(),
            false => {
                let delta = || self.repo.delta(built, self.until).ok();
                self.deltas.entry(built).or_insert_with(delta).clone()?
            }
        };
        Some(file_list::chain(build.uncommitted.iter().cloned().map(Change::reversed), committed))
    }

    pub fn commits(&mut self, build: &Header) -> Option<usize> {
        let built = commit_of(build)?;
        if built == self.until {
            return Some(0);
        }
        let (built, until) = built.zip(self.until)?;
        *self.counts.entry(built).or_insert_with(|| self.repo.commits_between(built, until))
    }
}

fn commit_of(build: &Header) -> Option<Option<ObjectId>> {
    build.commit.as_deref().map(str::parse).transpose().ok()
}
