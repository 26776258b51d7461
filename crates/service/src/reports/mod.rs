//! The figures of the dashboard and of `report`, read from summaries.

mod breakage;
mod comparison;
mod revisions;
mod revoked;
mod selection;
mod test;

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_api::{Day, Escape, Flaky, Heat, Report, ReportQuery, Savings};
use testsieve_core::time::{self, DAY, Micros};
use testsieve_rank::track::Track;
use testsieve_rank::wang::HeatMap;
use testsieve_store::Ledger;

use crate::{Service, non_empty, refit};

const MOST_BRANCHES: usize = 30;
const USUAL_BRANCHES: [&str; 3] = ["main", "master", "trunk"];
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
            let branches = branches(ledger)?;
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
            let before = query.before.unwrap_or(Micros::MAX);
            let (revisions, older) = self.revisions_on(ledger, &branch, before)?;
            Ok(Report {
                days: ledger.sums_by_day()?.into_iter().map(day).collect(),
                revisions,
                older,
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

/// The default one, and then those with the latest revisions.
fn branches(ledger: &mut Ledger) -> Result<Vec<String>> {
    let mut branches = ledger.branches()?;
    // Jenkins's git plugin puts the remote in front.
    let is_usual = |name: &str| USUAL_BRANCHES.contains(&name.trim_start_matches("origin/"));
    let default = branches.iter().rev().max_by_key(|(name, revisions)| (is_usual(name), revisions));
    let default = default.cloned();
    branches.sort_by_key(|own| Some(own) != default.as_ref());
    Ok(branches.into_iter().take(MOST_BRANCHES).map(|(name, _)| name).collect())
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
