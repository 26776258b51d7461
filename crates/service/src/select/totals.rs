//! What a selection adds to the savings.

use std::collections::BTreeMap;

use testsieve_core::baseline::Baseline;
use testsieve_core::plan::{Plan, Unit};
use testsieve_core::selection::Decision;
use testsieve_core::{Digest, Fields};
use testsieve_store::Totals;

/// A pipeline selects once to plan and again on each rig. The digests let the same answer on the
/// same builds count once.
pub fn totals_by_set(
    baseline: &Baseline,
    plan: &Plan,
    decided: &[(&Unit, Decision)],
    seconds: &[Option<f64>],
) -> Vec<(Digest, Totals)> {
    let known = || seconds.iter().flatten();
    let typical = known().sum::<f64>() / known().count().max(1) as f64;
    let mut by_set: BTreeMap<usize, Totals> = BTreeMap::new();
    for (unit, decision) in decided {
        let (totals, tests) = (by_set.entry(unit.set).or_default(), unit.tests.len() as i64);
        match decision {
            Decision::Run(_) => totals.run += tests,
            Decision::Shadow(..) => {
                (totals.run, totals.skippable) = (totals.run + tests, totals.skippable + tests)
            }
            Decision::Defer(_) => {}
            Decision::Skip(_) => {
                totals.skipped += tests;
                totals.seconds_saved += seconds[unit.suite].unwrap_or(typical) * tests as f64;
            }
        }
    }
    let with_digest = |(set, totals): (usize, Totals)| {
        let mut answer = Fields::default();
        answer
            .text(&baseline.product)
            .text(&baseline.environment)
            .digest(baseline.checkout.plan)
            .text(&plan.sets[set].name);
        let mut times: Vec<i64> =
            baseline.builds.iter().map(|build| build.facts.built_at).collect();
        times.sort_unstable();
        times.into_iter().chain([totals.run, totals.skipped, totals.skippable]).for_each(
            |number| {
                answer.number(number as u64);
            },
        );
        (answer.finish(), totals)
    };
    by_set.into_iter().map(with_digest).collect()
}
