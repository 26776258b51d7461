//! What testsieve's helpers have told about the whole run, in the metadata of its suites.

use foldhash::HashSet;
use testsieve_core::suite::{Outcome, RobotOutput};

use super::noted::{self, NotedFailure};
use crate::{DRY_RUN_METADATA, EARLIER_FAILURES_METADATA, MERGED_METADATA, SELECTION_METADATA};

#[derive(Default)]
pub struct Metadata {
    dry_run: bool,
    is_merged: bool,
    selections: Vec<String>,
    seen_selections: HashSet<String>,
    earlier_failures: Vec<NotedFailure>,
}

impl Metadata {
    pub fn take(&mut self, name: &str, value: String) {
        if name.eq_ignore_ascii_case(DRY_RUN_METADATA) {
            self.dry_run |= value == "True";
        } else if name.eq_ignore_ascii_case(MERGED_METADATA) {
            self.is_merged = true;
        } else if name.eq_ignore_ascii_case(EARLIER_FAILURES_METADATA) {
            let failures = serde_json::from_str::<Vec<NotedFailure>>(&value);
            self.earlier_failures.extend(failures.unwrap_or_default());
        } else if name.eq_ignore_ascii_case(SELECTION_METADATA)
            && !value.is_empty()
            && self.seen_selections.insert(value.clone())
        {
            self.selections.push(value);
        }
    }

    /// Earlier failures become results that come first, unless a merge has put them in already.
    pub fn add_to(self, output: &mut RobotOutput) {
        output.dry_run |= self.dry_run;
        output.is_merged_by_run = self.is_merged;
        output.selections = self.selections;
        let mut earlier = noted::suites_of(&self.earlier_failures);
        let mut shown = HashSet::default();
        for suite in output.suites.iter().filter(|_| !earlier.is_empty()) {
            shown.extend(suite.tests.iter().map(|test| {
                let started = Some(&test.started).filter(|_| test.outcome != Outcome::PassOnRetry);
                (&suite.source, &test.name, started)
            }));
        }
        earlier.retain_mut(|suite| {
            suite.tests.retain(|test| {
                let is_shown = |started| shown.contains(&(&suite.source, &test.name, started));
                !is_shown(Some(&test.started)) && !is_shown(None)
            });
            !suite.tests.is_empty()
        });
        output.suites.splice(..0, earlier);
    }
}
