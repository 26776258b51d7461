//! What a selection adds to the savings.

use std::collections::BTreeMap;

use foldhash::HashSet;
use testsieve_core::baseline::Baseline;
use testsieve_core::plan::{Plan, Unit};
use testsieve_core::selection::Decision;
use testsieve_core::{Digest, Fields};
use testsieve_store::Totals;

use crate::accounts::STEPS;

/// `seconds` has the time of one test of each suite. A suite's overhead is saved if none of its
/// tests runs, and that of the steps if nothing does.
pub fn by_set<'p>(
    plan: &'p Plan,
    decided: &[(&Unit, Decision)],
    seconds: &[Option<f64>],
    overheads: &BTreeMap<String, f64>,
) -> BTreeMap<&'p str, Totals> {
    let known = || seconds.iter().flatten();
    let typical = known().sum::<f64>() / known().count().max(1) as f64;
    let owed = decided.iter().filter(|(_, decision)| !matches!(decision, Decision::Skip(_)));
    let mut counted: HashSet<&str> =
        owed.flat_map(|(unit, _)| [STEPS, &plan.suites[unit.suite].path]).collect();
    let mut by_set: BTreeMap<&str, Totals> = BTreeMap::new();
    for (unit, decision) in decided {
        let totals = by_set.entry(&plan.sets[unit.set].name).or_default();
        let tests = unit.tests.len() as i64;
        match decision {
            Decision::Run(_) => totals.run += tests,
            Decision::Shadow(..) => {
                (totals.run, totals.skippable) = (totals.run + tests, totals.skippable + tests)
            }
            Decision::Defer(_) => {}
            Decision::Skip(_) => {
                totals.skipped += tests;
                totals.seconds_saved += seconds[unit.suite].unwrap_or(typical) * tests as f64;
                let spared = [STEPS, &plan.suites[unit.suite].path];
                let spared = spared.into_iter().filter(|path| counted.insert(path));
                totals.seconds_saved += spared.filter_map(|path| overheads.get(path)).sum::<f64>();
            }
        }
    }
    by_set
}

/// A pipeline selects once to plan and again on each rig. The digests let the same answer on the
/// same builds count once.
pub fn with_digests(baseline: &Baseline, by_set: BTreeMap<&str, Totals>) -> Vec<(Digest, Totals)> {
    let mut times: Vec<i64> = baseline.builds.iter().map(|build| build.facts.built_at).collect();
    times.sort_unstable();
    let with_digest = |(set, totals): (&str, Totals)| {
        let mut answer = Fields::default();
        answer.text(&baseline.product).text(&baseline.environment);
        answer.digest(baseline.checkout.plan).text(set);
        for number in times.iter().chain(&[totals.run, totals.skipped, totals.skippable]) {
            answer.number(*number as u64);
        }
        (answer.finish(), totals)
    };
    by_set.into_iter().map(with_digest).collect()
}
