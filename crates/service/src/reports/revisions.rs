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
            let [sets, mended] = self.tested_sets(ledger, overviews, &touched)?;
            cells += sets.len();
            if cells > MOST_CELLS && last.is_some() {
                return Ok((revisions, last));
            }
            last = Some(row.selected_at);
            let (failures, has_more_failures) =
                failures(ledger, [&sets, &mended], FAILURES_IN_A_LIST)?;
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
        let [sets, mended] = self.tested_sets(ledger, overviews, &touched)?;
        let (mut failures, has_more_failures) =
            failures(ledger, [&sets, &mended], FAILURES_OF_ONE)?;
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

    /// Each set as the selection that tells most about it has it, and the failed sets that passed
    /// later. `touched` selections have to do with a revocation.
    fn tested_sets(
        &self,
        ledger: &mut Ledger,
        mut overviews: Vec<Overview>,
        touched: &HashSet<String>,
    ) -> Result<[Vec<TestedSet>; 2]> {
        for overview in overviews.iter_mut().filter(|own| touched.contains(&own.selection)) {
            if let Some(report) = self.read_selection(ledger, &overview.selection, None)? {
                overview.sets = report.sets;
            }
        }
        overviews.sort_by_key(|overview| overview.active_at);
        let mut sets: BTreeMap<_, TestedSet> = BTreeMap::new();
        let mut mended = Vec::new();
        for Overview { selection, product, environment, revision, sets: own, .. } in &overviews {
            for counts in own {
                let (key, state) = ((product, environment, &counts.set), counts.state());
                if sets.get(&key).is_some_and(|earlier| !state.replaces(earlier.state)) {
                    continue;
                }
                let [product, environment, selection] =
                    [product, environment, selection].map(String::clone);
                let set =
                    TestedSet { product, environment, state, selection, counts: counts.clone() };
                // Uncommitted changes may really have been mended in between.
                let is_mended = |earlier: &TestedSet| {
                    earlier.state == SetState::Failed
                        && state != SetState::Failed
                        && !revision.is_empty()
                };
                if let Some(mut earlier) = sets.insert(key, set).filter(is_mended) {
                    earlier.counts.trouble = Some(Trouble::PassedOnRetry);
                    mended.push(earlier);
                }
            }
        }
        Ok([sets.into_values().collect(), mended])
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
    [sets, mended]: [&[TestedSet]; 2],
    most: usize,
) -> Result<(Vec<FailedTest>, bool)> {
    let mut failed: Vec<&TestedSet> =
        sets.iter().filter(|own| own.state == SetState::Failed).chain(mended).collect();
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
                let is_its_set =
                    |own: &TestedSet| own.selection == selection && own.counts.set == row.set;
                let is_mended = mended.iter().any(is_its_set);
                let trouble = if is_mended { Trouble::PassedOnRetry } else { row.trouble };
                let (test, message) = (row.test, row.message);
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
