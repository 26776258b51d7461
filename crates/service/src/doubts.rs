//! An imported failure proves nothing, but a pass from before it is in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use anyhow::Result;
use foldhash::HashSet;
use testsieve_core::history::{Batch, PastOutcome, possible_names};
use testsieve_core::time::Micros;
use testsieve_store::{Ledger, SelectionRow};

use crate::Service;
use crate::documents::LoadedPlan;

/// When each test failed last.
type Failed<'a> = BTreeMap<&'a str, Micros>;

/// The failures of one request, by product. A failure without a product counts for all products.
#[derive(Default)]
pub struct Doubts<'a>(BTreeMap<&'a str, Failed<'a>>);

impl<'a> Doubts<'a> {
    pub fn add(&mut self, product: &'a str, batch: &'a Batch, now: Micros) {
        let time = if batch.time == 0 { now } else { batch.time.min(now) };
        let failed = batch.results.iter().filter(|result| result.outcome == PastOutcome::Fail);
        for test in failed.flat_map(|result| possible_names(&result.test)) {
            let last = self.0.entry(product).or_default().entry(test).or_insert(time);
            *last = time.max(*last);
        }
    }
}

impl Service {
    pub(crate) fn doubt_passes(&self, ledger: &mut Ledger, doubts: &Doubts) -> Result<()> {
        for (product, failed) in &doubts.0 {
            let products: BTreeSet<String> = match *product {
                "" => ledger.products()?.into_iter().chain(ledger.tested_products()?).collect(),
                product => [product.to_owned()].into(),
            };
            products.iter().try_for_each(|product| self.doubt_suites(ledger, product, failed))?;
        }
        Ok(())
    }

    /// Only a plan knows a test's file. The latest build's plan lacks suites that were added since
    /// or on another branch, so plans are read until they cover each suite with a pass.
    fn doubt_suites(&self, ledger: &mut Ledger, product: &str, failed: &Failed) -> Result<()> {
        let plan_of = |row: Option<SelectionRow>| Some(row?.baseline?.checkout.plan);
        let mut plans: Vec<_> =
            ledger.latest_builds(product)?.iter().map(|build| build.checkout.plan).collect();
        // The results of the last selection may still be on their way.
        plans.extend(plan_of(ledger.last_selection(product)?));
        let mut passed = ledger.passed_suites(product)?.into_iter();
        let (mut read, mut paths) = (HashSet::default(), HashSet::<String>::default());
        loop {
            for plan in plans.drain(..).filter(|plan| read.insert(*plan)) {
                let loaded = self.load::<LoadedPlan>(ledger, plan)?;
                for (failed_at, suites) in failed_suites(&loaded, failed) {
                    ledger.add_loose_failures(product, &suites, failed_at)?;
                }
                paths.extend(loaded.plan.suites.iter().map(|suite| suite.path.clone()));
            }
            let unread = passed.find(|(path, _)| !paths.contains(path));
            let Some((_, selection)) = unread else { return Ok(()) };
            plans.extend(plan_of(ledger.selection(&selection)?));
        }
    }
}

/// The paths of the suites with a failed test, by the time of their last failure.
fn failed_suites<'a>(
    loaded: &'a LoadedPlan,
    failed: &Failed,
) -> BTreeMap<Micros, BTreeSet<&'a str>> {
    let mut suites: BTreeMap<Micros, BTreeSet<&str>> = BTreeMap::new();
    for suite in &loaded.plan.suites {
        let start = format!("{}.", suite.name);
        let by_full_name = failed
            .range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded))
            .map_while(|(test, time)| test.starts_with(&start).then_some(time));
        let by_own_name = suite.tests.iter().filter_map(|test| failed.get(test.name.as_str()));
        if let Some(failed_at) = by_full_name.chain(by_own_name).max() {
            suites.entry(*failed_at).or_default().insert(&suite.path);
        }
    }
    suites
}
