//! Notes the sources whose recent changes were only comments. The service has no sources, and often
//! no build of the commits in between, to tell that from.

use std::collections::BTreeSet;

use rayon::prelude::*;
use testsieve_core::build::{BuildRecord, Fingerprint};
use testsieve_core::compare::blame;
use testsieve_core::{classify, path};
use testsieve_wrapper::c_text;

use crate::Survey;

/// Both keep a build's overhead small. An older comment is merely blamed too.
const MOST_COMMITS: usize = 20;
const MOST_COMPARED: usize = 200;

impl Survey<'_> {
    pub(crate) fn note_comment_changes(&self, record: &mut BuildRecord) {
        let (Fingerprint::Image(_), Ok(repo), Some(head)) =
            (&record.facts.fingerprint, self.workspace.repo(), self.head)
        else {
            return;
        };
        let commits = Vec::from_iter(repo.first_parents(head).take(MOST_COMMITS + 1));
        let committed = commits
            .par_windows(2)
            .flat_map_iter(|pair| repo.delta(Some(pair[1]), Some(pair[0])).unwrap_or_default());
        let committed: Vec<_> = committed.collect();
        let is_covered_c = |file: &str| {
            classify::is_source(file)
                && !path::has_extension(file, &["s", "sx", "asm"])
                && record.coverage.find(file).is_some()
        };
        let newest_first = self.uncommitted.iter().flatten().chain(&committed);
        let earlier: BTreeSet<(&str, &str)> = newest_first
            .filter(|change| is_covered_c(&change.path))
            .filter_map(|change| Some((&*change.path, change.old.as_deref()?)))
            .take(MOST_COMPARED)
            .collect();
        let notes = earlier.into_par_iter().filter_map(|(file, old)| {
            let now = std::fs::read(repo.root().join(file)).ok()?;
            c_text::differ_only_in_comments(&repo.blob(old)?, &now)
                .then(|| blame::comment_change(file, old))
        });
        let notes: Vec<_> = notes.collect();
        if !notes.is_empty() {
            record.recipe = record.recipe.iter().cloned().chain(notes).collect();
        }
    }
}
