//! Why git may know something that gix cannot find.

use anyhow::{Result, anyhow, ensure};
use testsieve_core::file_list::SUBMODULE_MARK;

use crate::{Repo, ids};

const REFTABLE: &str = "the repository keeps its references in a reftable, which testsieve cannot read; \
    clone it with --ref-format=files";
const SHALLOW: &str =
    "this is a shallow clone, which may lack it; `git fetch --unshallow` gets all commits";
const PARTIAL: &str = "this is a partial clone that has not fetched it, and testsieve never fetches; \
    clone without --filter";

impl Repo {
    pub(crate) fn ensure_readable_references(&self) -> Result<()> {
        let format =
            self.gix().config_snapshot().string("extensions.refStorage").map(|it| it.to_string());
        ensure!(format.is_none_or(|format| format == "files"), REFTABLE);
        Ok(())
    }

    /// Whether a revision that is not found here may be spelt right all the same.
    pub fn may_hide_commits(&self) -> bool {
        self.ensure_readable_references().is_err() || self.is_shallow()
    }

    pub(crate) fn why_no_commit(&self, revision: &str) -> anyhow::Error {
        match self.ensure_readable_references() {
            Err(cause) => cause.context(format!("cannot look up `{revision}`")),
            Ok(()) if self.is_shallow() => anyhow!("cannot find `{revision}`: {SHALLOW}"),
            Ok(()) => anyhow!("`{revision}` is no commit in this repository"),
        }
    }

    /// For a tree that could not be read.
    pub(crate) fn why_no_tree(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        if self.is_partial() { anyhow!(PARTIAL) } else { error.into() }
    }

    /// Fails for a file's id whose content a partial clone has left on the server.
    pub fn ensure_fetched(&self, id: &str) -> Result<()> {
        let blob = ids::object(id).filter(|blob| !blob.is_null() && !id.ends_with(SUBMODULE_MARK));
        ensure!(blob.is_none_or(|blob| self.gix().has_object(blob)) || !self.is_partial(), PARTIAL);
        Ok(())
    }

    fn is_shallow(&self) -> bool {
        self.gix().is_shallow().unwrap_or(true)
    }

    fn is_partial(&self) -> bool {
        let repo = self.gix();
        let config = repo.config_snapshot();
        let promises = |remote| config.boolean(&*format!("remote.{remote}.promisor")) == Some(true);
        config.string("extensions.partialClone").is_some()
            || repo.remote_names().into_iter().any(promises)
    }
}
