//! The figures of the dashboard and of `report`, read from summaries.

mod comparison;
mod revoked;
mod selection;
mod test;

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashSet;
use testsieve_api::{Day, Escape, Flaky, Heat, Report, ReportQuery, Revision, Savings, TestedSet};
use testsieve_core::time::{self, DAY};
use testsieve_history::overview::Overview;
use testsieve_rank::track::Track;
use testsieve_rank::wang::HeatMap;
use testsieve_store::Ledger;

use crate::{Service, non_empty, refit};

const MOST_BRANCHES: i64 = 30;
const MOST_SELECTIONS: i64 = 1000;
const MOST_REVISIONS: usize = 10;
/// The limit for all revisions together. The newest revision is always shown whole.
const MOST_CELLS: usize = 5000;
const MOST_ROWS: i64 = 20;
const DAYS_OF_COSTS: i64 = 30;
const HOTTEST_MODULES: usize = 12;
const HOTTEST_TESTS: usize = 20;

impl Service {
    /// With only the products and the escapes.
    pub fn savings(&self) -> Result<Report> {
        self.store.read(savings)
    }

    pub(crate) fn report(&self, query: &ReportQuery) -> Result<Report> {
        self.store.read(|ledger| {
            let branches = ledger.recent_branches(MOST_BRANCHES)?;
            let branch = query.branch.as_ref().or(branches.first()).cloned().unwrap_or_default();
            let day = |(start, seconds_saved, seconds_spent)| Day {
                day: time::day(start).to_string(),
                seconds_saved,
                seconds_spent,
            };
            let flaky = |(product, test, track): (_, _, String)| Flaky {
                test,
                product,
                runs: Track::from_text(&track).letters(),
            };
            let mut groups = by_revision(ledger.overviews_on(&branch, MOST_SELECTIONS)?);
            let touched: HashSet<String> =
                ledger.selections_touched_by_revocations()?.into_iter().collect();
            for overview in
                groups.iter_mut().flatten().filter(|own| touched.contains(&own.selection))
            {
                if let Some(report) = self.read_selection(ledger, &overview.selection, None)? {
                    overview.sets = report.sets;
                }
            }
            Ok(Report {
                days: ledger.sums_by_day()?.into_iter().map(day).collect(),
                revisions: revisions(groups),
                costs: ledger.dearest_costs(self.now() - (DAYS_OF_COSTS - 1) * DAY, MOST_ROWS)?,
                flaky: ledger.flakiest(MOST_ROWS)?.into_iter().map(flaky).collect(),
                heat: refit::stored(ledger, refit::HEAT)?.unwrap_or_default(),
                branch,
                branches,
                ..savings(ledger)?
            })
        })
    }
}

fn savings(ledger: &mut Ledger) -> Result<Report> {
    let products = ledger.sums_by_product()?.into_iter().map(|(product, sums)| Savings {
        product,
        selections: sums.selections,
        tests_run: sums.totals.run,
        tests_skipped: sums.totals.skipped,
        tests_skippable: sums.totals.skippable,
        seconds_saved: sums.totals.seconds_saved,
        seconds_spent: sums.seconds_spent,
    });
    let escapes = ledger.escapes()?.into_iter().map(|escape| Escape {
        test: escape.test,
        product: escape.output.product,
        selection: escape.output.selection,
        revision: non_empty(&escape.revision),
        rig: escape.output.origin.rig,
        found_at: time::iso(escape.output.origin.received_at),
    });
    Ok(Report { products: products.collect(), escapes: escapes.collect(), ..Report::default() })
}

/// `overviews` are newest first.
fn by_revision(overviews: Vec<Overview>) -> Vec<Vec<Overview>> {
    let mut groups: Vec<Vec<Overview>> = Vec::new();
    for overview in overviews {
        match groups.iter().position(|group| group[0].revision == overview.revision) {
            Some(at) => groups[at].push(overview),
            None if groups.len() < MOST_REVISIONS => groups.push(vec![overview]),
            None => {}
        }
    }
    groups
}

fn revisions(groups: Vec<Vec<Overview>>) -> Vec<Revision> {
    let mut cells = 0;
    let has_room = |revision: &Revision| {
        let is_first = cells == 0;
        cells += revision.sets.len();
        is_first || cells <= MOST_CELLS
    };
    groups.into_iter().map(revision).take_while(has_room).collect()
}

fn revision(mut overviews: Vec<Overview>) -> Revision {
    let (revision, selected_at) =
        (non_empty(&overviews[0].revision), time::iso(overviews[0].selected_at));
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
                    TestedSet { product, environment, state, selection, counts: counts.clone() },
                );
            }
        }
    }
    Revision { revision, selected_at, sets: sets.into_values().collect() }
}

/// The corner of the map that a page has room for.
pub fn hottest(map: &HeatMap) -> Heat {
    fn largest<'a>(cells: impl Iterator<Item = (&'a str, u32)>, most: usize) -> Vec<&'a str> {
        let mut sums: BTreeMap<&str, u32> = BTreeMap::new();
        cells.for_each(|(name, failures)| *sums.entry(name).or_default() += failures);
        let mut names: Vec<&str> = sums.keys().copied().collect();
        names.sort_by_key(|name| std::cmp::Reverse(sums[name]));
        names.into_iter().take(most).collect()
    }
    let mut cells = map.cells();
    let modules =
        largest(cells.iter().map(|(module, _, failures)| (*module, *failures)), HOTTEST_MODULES);
    cells.retain(|(module, ..)| modules.contains(module));
    let tests = largest(cells.iter().map(|(_, test, failures)| (*test, *failures)), HOTTEST_TESTS);
    let cells: BTreeMap<_, _> =
        cells.into_iter().map(|(module, test, failures)| ((module, test), failures)).collect();
    let row = |test: &str| {
        (
            test.into(),
            modules
                .iter()
                .map(|module| cells.get(&(*module, test)).copied().unwrap_or(0))
                .collect(),
        )
    };
    Heat {
        tests: tests.into_iter().map(row).collect(),
        modules: modules.iter().map(ToString::to_string).collect(),
    }
}
