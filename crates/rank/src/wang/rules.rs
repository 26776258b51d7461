//! Association rules: two modules that break a test when they change together.

use serde::Serialize;

use super::classify::{combination, telling_modules};
use super::table::{Run, Table};

const CANDIDATES: usize = 24;
const RULES_PER_TEST: usize = 3;
const LEAST_FAILURES: usize = 3;
const LEAST_CONFIDENCE: f64 = 0.6;
/// Standard deviations above the worse module alone. Among so many pairs, less is often chance.
const LEAST_SURPRISE: f64 = 3.0;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rule {
    pub modules: [String; 2],
    pub test: String,
    /// The builds in which both changed and the test ran.
    pub builds: usize,
    pub failures: usize,
    /// `failures` as a share of `builds`.
    pub confidence: f64,
    /// `confidence` over the test's usual rate of failure.
    pub lift: f64,
}

pub(super) fn of_test(table: &Table, test: &str, runs: &[Run]) -> Vec<Rule> {
    let mut modules = telling_modules(table, runs, CANDIDATES);
    modules.sort_unstable();
    let changed = |run: &Run| combination(&modules, |module| table.has_changed(run.build, module));
    let seen: Vec<(usize, bool)> = runs.iter().map(|run| (changed(run), run.failed)).collect();
    let count = |bits: usize| {
        let builds = seen.iter().filter(|(changed, _)| changed & bits == bits);
        let (failures, builds) =
            (builds.clone().filter(|(_, failed)| *failed).count(), builds.count());
        (failures, builds, failures as f64 / builds.max(1) as f64)
    };
    let alone: Vec<f64> = (0..modules.len()).map(|bit| count(1 << bit).2).collect();
    let mut rules = Vec::new();
    for (a, b) in (0..modules.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let (failures, builds, confidence) = count(1 << a | 1 << b);
        let expected = alone[a].max(alone[b]);
        let deviation = (expected * (1.0 - expected) / builds.max(1) as f64).sqrt();
        let is_surprising = confidence > expected + LEAST_SURPRISE * deviation;
        if failures >= LEAST_FAILURES && confidence >= LEAST_CONFIDENCE && is_surprising {
            let modules = [a, b].map(|bit| table.modules[modules[bit]].to_owned());
            let lift = confidence / count(0).2;
            rules.push(Rule { modules, test: test.into(), builds, failures, confidence, lift });
        }
    }
    sort(&mut rules);
    rules.truncate(RULES_PER_TEST);
    rules
}

/// The best founded first.
pub(super) fn sort(rules: &mut [Rule]) {
    let weight = |rule: &Rule| rule.failures as f64 * rule.confidence;
    rules.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
}
