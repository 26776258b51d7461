//! Leaves out the test sets that run no code of the changed sources.
//!
//! Without a new build this goes by file, and only for edits inside functions: anything else may
//! add an entry to a table or a constructor.

use std::collections::BTreeSet;

use testsieve_core::build::Covers;
use testsieve_core::{Change, Reason, Why, file_list};
use testsieve_wrapper::c_text;

use super::{Files, KnownBuild, MOST_REASONS, Question};

impl<F: Files> Question<'_, F> {
    /// `reasons` are all that flag the product itself.
    pub(super) fn sets_out_of_reach<'b>(
        &self,
        builds: &'b [KnownBuild],
        reasons: &[Reason],
    ) -> Option<BTreeSet<&'b str>> {
        let [build] = builds else { return None };
        let reach = build.reach.as_ref()?;
        (reasons.len() <= MOST_REASONS && reasons.iter().all(|it| it.kind == Why::Source))
            .then_some(())?;
        // What was committed after the build may have led a test into the changed source.
        let unbuilt = file_list::chain(build.since?.iter().cloned(), self.changes.iter().cloned());
        let is_used = |change: &&Change| build.coverage.use_of(&change.path).is_some();
        let is_test_code = |change: &Change| self.inventory.files.contains(&change.path);
        if unbuilt.len() > MOST_REASONS
            || unbuilt.iter().any(|change| is_test_code(change) && !self.changes.contains(change))
        {
            return None;
        }
        let edits = || self.changes.iter().chain(&unbuilt).filter(is_used);
        let apart = reach.sets_apart_from(edits().map(|change| change.path.as_str()))?;
        let stays_in_bodies = |change: &Change| {
            self.both_sides(change)
                .is_some_and(|[old, new]| c_text::differ_only_in_bodies(&old, &new))
        };
        edits().all(stays_in_bodies).then_some(apart)
    }
}
