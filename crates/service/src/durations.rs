//! How long a product's test sets occupy a rig.

use anyhow::Result;
use testsieve_api::Durations;

use crate::Service;
use crate::accounts::STEPS;
use crate::documents::LoadedPlan;

impl Service {
    pub(crate) fn durations(&self, product: &str) -> Result<Durations> {
        self.store.read(|ledger| {
            let environment = ledger.latest_environment(product)?.unwrap_or_default();
            let suites = ledger.suites(product, &environment)?;
            let mut overheads = ledger.overheads(product, &environment)?;
            let steps = overheads.remove(STEPS).unwrap_or(0.0);
            let mut durations = Durations { steps, ..Durations::default() };
            let mut plans = ledger.latest_builds(product)?.into_iter().map(|it| it.checkout.plan);
            let loaded = plans.find_map(|plan| {
                self.load::<LoadedPlan>(ledger, plan).ok().filter(|it| !it.units.is_empty())
            });
            let Some(LoadedPlan { plan, units }) = loaded.as_deref() else { return Ok(durations) };
            for unit in units {
                let path = &plan.suites[unit.suite].path;
                let Some(suite) = suites.get(path) else { continue };
                *durations.test_sets.entry(plan.sets[unit.set].name.clone()).or_default() +=
                    suite.seconds_per_test * unit.tests.len() as f64
                        + overheads.remove(path).unwrap_or(0.0);
            }
            Ok(durations)
        })
    }
}
