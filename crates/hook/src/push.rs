//! What a push would add, for each reference.

use anyhow::Result;
use testsieve_git::{ObjectId, Repo};

use crate::Comparison;

/// `input` has git's lines for pre-push: local reference and id, remote reference and id.
pub fn pushed(repo: &Repo, input: &str) -> Result<Vec<(String, Comparison)>> {
    let mut comparisons: Vec<(String, Comparison)> = Vec::new();
    let mut seen = Vec::new();
    for line in input.lines() {
        // The local reference is whatever the user typed, and may hold spaces.
        let mut fields = line.rsplitn(4, ' ');
        let (Some(remote_id), Some(remote_name), Some(local_id)) =
            (fields.next(), fields.next(), fields.next())
        else {
            continue;
        };
        // A deletion, or a tag on something that is no commit, brings no files.
        let Ok(local) = repo.commit(local_id) else { continue };
        // A new branch and a push to Gerrit have no remote id. That of a forced push may be a
        // commit that this clone lacks.
        let base: Option<ObjectId> =
            repo.commit(remote_id).map(Some).or_else(|_| repo.last_pushed(local))?;
        if base != Some(local) && !seen.contains(&(base, local)) {
            seen.push((base, local));
            comparisons.push((
                remote_name.trim_start_matches("refs/heads/").into(),
                Comparison::Commits(base, local),
            ));
        }
    }
    Ok(comparisons)
}
