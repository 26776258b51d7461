//! The two ends of a comparison, as git's notation gives them.

use anyhow::{Context, Result};
use testsieve_git::{ObjectId, Repo};

pub struct Span {
    pub from: ObjectId,
    /// `None` for a single revision, which is compared with whatever is here now.
    pub to: Option<ObjectId>,
}

impl Span {
    /// `A..B` leads from A to B. `A...B` starts where B left A, and `A` where HEAD left it.
    pub fn parse(repo: &Repo, typed: &str) -> Result<Self> {
        let commit = |name: &str| repo.commit(if name.is_empty() { "HEAD" } else { name });
        let fork = |base: &str, tip: &str| {
            repo.merge_base(commit(base)?, commit(tip)?).with_context(|| {
                format!(
                    "`{base}` and `{tip}` share no commit here; a shallow clone needs more depth"
                )
            })
        };
        // A revision may hold dots of its own, as in `:/Wait...`.
        let range = |dots| typed.split_once(dots).filter(|_| repo.commit(typed).is_err());
        Ok(match (range("..."), range("..")) {
            (Some((base, tip)), _) => Self { from: fork(base, tip)?, to: Some(commit(tip)?) },
            (None, Some((from, to))) => Self { from: commit(from)?, to: Some(commit(to)?) },
            (None, None) => Self { from: fork(typed, "HEAD")?, to: None },
        })
    }
}
