//! Where each revision stands, across its products.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashSet;
use testsieve_api::{
    FailedTest, MOST_CANDIDATES, Revision, RevisionQuery, RevisionReport, SelectRequest, TestedSet,
};
use testsieve_core::time::{self, Micros};
use testsieve_history::overview::{Overview, SetState, Trouble};
use testsieve_store::{Ledger, RevisionRow};

use super::breakage;
use crate::judge::Judge;
use crate::{Service, non_empty};

/// Of one revision.
const MOST_SELECTIONS: i64 = 1000;
const MOST_REVISIONS: usize = 10;
/// The limit for a page's revisions together. The first is always shown whole.
const MOST_CELLS: usize = 5000;
const FAILURES_IN_A_LIST: usize = 5;
const FAILURES_OF_ONE: usize = 200;
/// A shorter start of an id is more likely a word of a subject.
const SHORTEST_ID: usize = 7;

impl Service {
    /// Newest first, with the time at which the older ones begin if there are any.
    pub(super) fn revisions_on(
        &self,
        ledger: &mut Ledger,
        branch: &str,
        before: Micros,
    ) -> Result<(Vec<Revision>, Option<Micros>)> {
        let touched = ledger.selections_touched_by_revocations()?.into_iter().collect();
        let (mut revisions, mut cells, mut last) = (Vec::new(), 0, None);
        for row in ledger.revisions_on(branch, before, MOST_REVISIONS as i64 + 1)? {
            if revisions.len() == MOST_REVISIONS {
                return Ok((revisions, last));
            }
            let overviews = ledger.overviews_of(&row.commit.id, Some(branch), MOST_SELECTIONS)?;
            let sets = self.tested_sets(ledger, overviews, &touched)?;
            cells += sets.len();
            if cells > MOST_CELLS && last.is_some() {
                return Ok((revisions, last));
            }
            last = Some(row.selected_at);
            let (failures, has_more_failures) = failures(ledger, &sets, FAILURES_IN_A_LIST)?;
            revisions.push(Revision { sets, failures, has_more_failures, ..bare(row) });
        }
        Ok((revisions, None))
    }

    pub(crate) fn revision_report(&self, query: &RevisionQuery) -> Result<RevisionReport> {
        self.store.read(|ledger| {
            let (asked, most) = (query.id.trim(), MOST_CANDIDATES as i64);
            let mut rows = match asked.len() >= SHORTEST_ID {
                true => ledger.revisions_starting(&asked.to_lowercase(), most)?,
                false => Vec::new(),
            };
            if rows.is_empty() {
                rows = ledger.revisions_like(asked, most)?;
            }
            let is_one = rows.iter().all(|row| row.commit.id == rows[0].commit.id);
            let mut found: Vec<Revision> = Vec::new();
            for row in rows {
                match found.iter_mut().find(|own| own.revision.as_ref() == Some(&row.commit.id)) {
                    Some(own) => own.branches.push(row.branch),
                    None => found.push(bare(row)),
                }
            }
            let revision = found.pop_if(|_| is_one && !asked.is_empty());
            let revision = revision.map(|own| self.in_full(ledger, own)).transpose()?;
            Ok(RevisionReport { revision, candidates: found })
        })
    }

    fn in_full(&self, ledger: &mut Ledger, revision: Revision) -> Result<Revision> {
        let touched = ledger.selections_touched_by_revocations()?.into_iter().collect();
        let id = revision.revision.as_deref().unwrap_or_default();
        let overviews = ledger.overviews_of(id, None, MOST_SELECTIONS)?;
        let sets = self.tested_sets(ledger, overviews, &touched)?;
        let (mut failures, has_more_failures) = failures(ledger, &sets, FAILURES_OF_ONE)?;
        let terms = SelectRequest::default();
        let judge = &mut Judge::new(self, ledger, &terms, self.now(), false)?;
        for id in BTreeSet::from_iter(failures.iter().map(|own| own.selection.clone())) {
            let Some(row) = judge.ledger.selection(&id)? else { continue };
            let own = Vec::from_iter(failures.iter_mut().filter(|own| own.selection == id));
            let mut troubles = judge.ledger.troubles(&id)?;
            troubles
                .retain(|it| it.trouble.is_failure() && own.iter().any(|own| own.test == it.test));
            let breakages = breakage::of(judge, &row, &Vec::from_iter(&troubles))?;
            own.into_iter().for_each(|own| own.breakage = breakages.get(&own.test).cloned());
        }
        Ok(Revision { sets, failures, has_more_failures, ..revision })
    }

    /// Each set as the selection that tells most about it has it. `touched` selections have to do
    /// with a revocation.
    fn tested_sets(
        &self,
        ledger: &mut Ledger,
        mut overviews: Vec<Overview>,
        touched: &HashSet<String>,
    ) -> Result<Vec<TestedSet>> {
        for overview in overviews.iter_mut().filter(|own| touched.contains(&own.selection)) {
            if let Some(report) = self.read_selection(ledger, &overview.selection, None)? {
                overview.sets = report.sets;
            }
        }
        overviews.sort_by_key(|overview| overview.active_at);
        let mut sets: BTreeMap<_, TestedSet> = BTreeMap::new();
        for Overview { selection, product, environment, sets: own, .. } in &overviews {
            for counts in own {
                let (key, state) = ((product, environment, &counts.set), counts.state());
                if sets.get(&key).is_none_or(|earlier| state.replaces(earlier.state)) {
                    let [product, environment, selection] =
                        [product, environment, selection].map(String::clone);
                    sets.insert(
                        key,
                        TestedSet {
                            product,
                            environment,
                            state,
                            selection,
                            counts: counts.clone(),
                        },
                    );
                }
            }
        }
        Ok(sets.into_values().collect())
    }
}

fn bare(RevisionRow { commit, branch, selected_at }: RevisionRow) -> Revision {
    Revision {
        revision: non_empty(&commit.id),
        subject: commit.subject,
        author: commit.author,
        branches: vec![branch],
        selected_at: time::iso(selected_at),
        ..Revision::default()
    }
}

/// Those behind the failed `sets`, the worst first, and whether there are more than `most`.
fn failures(
    ledger: &mut Ledger,
    sets: &[TestedSet],
    most: usize,
) -> Result<(Vec<FailedTest>, bool)> {
    let mut failed: Vec<&TestedSet> =
        sets.iter().filter(|own| own.state == SetState::Failed).collect();
    failed.sort_by_key(|own| own.counts.trouble);
    let (mut failures, mut read, mut listed) = (Vec::new(), HashSet::default(), HashSet::default());
    for TestedSet { product, environment, selection, counts, .. } in &failed {
        let trouble = counts.trouble.unwrap_or(Trouble::Failed);
        if failures.iter().filter(|own: &&FailedTest| own.trouble <= trouble).count() > most {
            break;
        }
        if !read.insert(selection) {
            continue;
        }
        let shown = failed.iter().filter(|own| own.selection == *selection);
        let shown: HashSet<&str> = shown.map(|own| own.counts.set.as_str()).chain([""]).collect();
        for row in ledger.troubles(selection)? {
            if row.trouble != Trouble::SkippedByRobot
                && shown.contains(row.set.as_str())
                && listed.insert((product, environment, row.test.clone()))
            {
                let [product, environment, selection] =
                    [product, environment, selection].map(String::clone);
                let (test, trouble, message) = (row.test, row.trouble, row.message);
                let breakage = None;
                failures.push(FailedTest {
                    test,
                    product,
                    environment,
                    selection,
                    trouble,
                    message,
                    breakage,
                });
            }
        }
    }
    failures.sort_by_key(|own| own.trouble);
    let has_more = failures.len() > most;
    failures.truncate(most);
    Ok((failures, has_more))
}
