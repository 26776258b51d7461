//! A selection as users and pipelines read it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::after::{self, Predecessors};
use crate::history::Status;
use crate::order::{self, Prefixes};
use crate::plan::{Plan, Unit};
use crate::{Reason, Why};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Selection {
    /// Results that carry this id can become proof.
    pub id: String,
    pub product: String,
    /// The sets that have something to run, each listed after the sets that must run before it.
    pub test_sets: Vec<String>,
    /// Every set in question, skipped or not.
    pub sets: Vec<SetSummary>,
    /// Why everything runs, when that is for want of evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    /// The strategy by which `run` is ordered.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub strategy: String,
    /// Best first.
    pub run: Vec<Run>,
    pub skip: Vec<Skip>,
    /// Owed, but put off by a budget.
    pub deferred: Vec<Run>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetSummary {
    pub name: String,
    pub run: usize,
    pub skip: usize,
    #[serde(default)]
    pub deferred: usize,
    /// Of the tests that run, by their recorded durations.
    pub estimated_seconds: f64,
    /// The rig time that its skips save.
    #[serde(default)]
    pub saved_seconds: f64,
    /// One line on why the set runs, or on the pass that its skip rests on.
    pub summary: String,
    /// The sets that must run before it, on the same rig.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub test: String,
    pub set: Arc<str>,
    /// The suite file.
    pub source: Arc<str>,
    /// The test's index in that file.
    pub position: usize,
    pub reasons: Arc<[Reason]>,
    /// By recorded durations; zero if there are none.
    #[serde(default)]
    pub seconds: f64,
    /// The chance that the test fails, from 0 to 1.
    #[serde(default)]
    pub chance: f64,
    #[serde(default)]
    pub status: Status,
    /// In a full run: the pass that would have let it be skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would_skip: Option<Arc<Proof>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skip {
    pub test: String,
    pub set: Arc<str>,
    pub source: Arc<str>,
    pub position: usize,
    pub proof: Arc<Proof>,
}

/// The pass that a skip rests on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub passed_at: String,
    /// Of the repository that holds the tests; null if its tree was dirty.
    pub revision: Option<String>,
    pub selection: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rig: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub job_url: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub recorded_by: String,
    /// By component. Given in audits, and for products of several repositories.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub revisions: BTreeMap<String, Option<String>>,
    /// The SHA-256 of each artifact that was tested. Given in audits.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sha256: BTreeMap<String, String>,
    /// The pass is of a later baseline, which makes testing this one moot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
    /// The pass is of another image, in which all that the test executes is the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_coverage: bool,
    /// How often the test had failed on the same firmware and test code before it passed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub after_failures: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// What becomes of one unit.
#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Run(Arc<[Reason]>),
    Skip(Arc<Proof>),
    /// Has proof, but runs all the same.
    Shadow(Arc<[Reason]>, Arc<Proof>),
    /// Is owed, but waits.
    Defer(Arc<[Reason]>),
}

/// What history expects of a test that is owed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Outlook {
    pub rank: usize,
    pub seconds: f64,
    pub chance: f64,
    pub status: Status,
}

impl Decision {
    pub fn reasons(&self) -> &[Reason] {
        match self {
            Self::Run(reasons) | Self::Shadow(reasons, _) | Self::Defer(reasons) => reasons,
            Self::Skip(_) => &[],
        }
    }

    /// A test in several sets is listed under the one that needs it most.
    fn urgency(&self) -> u8 {
        match self {
            Self::Skip(_) => 0,
            Self::Defer(_) => 1,
            Self::Shadow(..) => 2,
            Self::Run(_) => 3,
        }
    }

    fn summary(&self) -> String {
        match self {
            Self::Run(reasons) | Self::Shadow(reasons, _) | Self::Defer(reasons) => {
                reasons.first().map(ToString::to_string).unwrap_or_default()
            }
            Self::Skip(proof) => {
                let on = proof
                    .revision
                    .as_deref()
                    .map(|revision| format!(" on {revision:.12}"))
                    .unwrap_or_default();
                let same =
                    if proof.by_coverage { ", and executes nothing that changed" } else { "" };
                format!("passed {:.16}Z{on}{same}", proof.passed_at)
            }
        }
    }
}

impl Selection {
    /// `decided` is in the order of the suites. `outlook` takes a suite and a test.
    pub fn new(
        id: String,
        product: &str,
        plan: &Plan,
        decided: &[(&Unit, Decision)],
        outlook: impl Fn(usize, usize) -> Outlook,
    ) -> Self {
        let mut selection = Self { id, product: product.into(), ..Self::default() };
        let names: Vec<Arc<str>> = plan.sets.iter().map(|set| set.name.as_str().into()).collect();
        let mut sets: BTreeMap<usize, (SetSummary, &Decision)> = BTreeMap::new();
        let (mut run, mut deferred) = (Vec::new(), Vec::new());
        for of_suite in decided.chunk_by(|(a, _), (b, _)| a.suite == b.suite) {
            let index = of_suite[0].0.suite;
            let suite = &plan.suites[index];
            let mut tests: Vec<Option<(usize, &Decision)>> = vec![None; suite.tests.len()];
            for (unit, decision) in of_suite {
                let blank = || SetSummary {
                    name: plan.sets[unit.set].name.clone(),
                    ..SetSummary::default()
                };
                let (set, telling) = sets.entry(unit.set).or_insert_with(|| (blank(), decision));
                *telling = std::cmp::max_by_key(decision, *telling, |decision| decision.urgency());
                match decision {
                    Decision::Skip(_) => set.skip += unit.tests.len(),
                    Decision::Defer(_) => set.deferred += unit.tests.len(),
                    _ => {
                        set.run += unit.tests.len();
                        set.estimated_seconds += unit
                            .tests
                            .iter()
                            .map(|test| outlook(index, *test).seconds)
                            .sum::<f64>();
                    }
                }
                for &test in &unit.tests {
                    if tests[test].is_none_or(|(_, known)| known.urgency() < decision.urgency()) {
                        tests[test] = Some((unit.set, decision));
                    }
                }
            }
            let source: Arc<str> = suite.path.as_str().into();
            for (position, (set, decision)) in
                tests.into_iter().enumerate().filter_map(|(position, test)| Some((position, test?)))
            {
                let (test, set, source) =
                    (suite.full_name(position), names[set].clone(), source.clone());
                let (list, reasons, would_skip) = match decision.clone() {
                    Decision::Skip(proof) => {
                        selection.skip.push(Skip { test, set, source, position, proof });
                        continue;
                    }
                    Decision::Run(reasons) => (&mut run, reasons, None),
                    Decision::Shadow(reasons, proof) => (&mut run, reasons, Some(proof)),
                    Decision::Defer(reasons) => (&mut deferred, reasons, None),
                };
                let Outlook { rank, seconds, chance, status } = outlook(index, position);
                let (seconds, chance) =
                    ((seconds * 1e3).round() / 1e3, (chance * 1e4).round() / 1e4);
                list.push((
                    rank,
                    Run {
                        test,
                        set,
                        source,
                        position,
                        reasons,
                        seconds,
                        chance,
                        status,
                        would_skip,
                    },
                ));
            }
        }
        [selection.run, selection.deferred] = [run, deferred].map(|mut list| {
            list.sort_by_key(|(rank, _)| *rank);
            list.into_iter().map(|(_, test)| test).collect()
        });
        order::put_in_order(plan, &mut selection.run, Prefixes::Ignored);
        let mut earlier = vec![BTreeSet::new(); plan.sets.len()];
        if let Some(predecessors) = Predecessors::of(plan) {
            for (unit, _) in decided {
                let others = predecessors.of_unit(unit).into_iter().filter(|set| *set != unit.set);
                earlier[unit.set].extend(others);
            }
        }
        let summarise = |(index, (set, telling)): (usize, (SetSummary, &Decision))| {
            let after = earlier[index].iter().map(|set| plan.sets[*set].name.clone()).collect();
            SetSummary { summary: telling.summary(), after, ..set }
        };
        selection.sets = sets.into_iter().map(summarise).collect();
        selection.test_sets =
            selection.sets.iter().filter(|set| set.run > 0).map(|set| set.name.clone()).collect();
        selection.put_sets_in_order();
        selection
    }

    fn put_sets_in_order(&mut self) {
        let sets = &self.sets;
        if sets.iter().all(|set| set.after.is_empty()) {
            return;
        }
        let place = |name: &String| sets.iter().position(|set| set.name == *name);
        let order = order::earlier_first(sets.len(), |at| sets[at].after.iter().filter_map(place));
        self.sets = order.into_iter().map(|at| sets[at].clone()).collect();
        self.test_sets
            .sort_by_cached_key(|name| self.sets.iter().position(|set| set.name == *name));
    }

    /// Every test of `sets` (of all sets, if empty), because nothing can be proved.
    pub fn everything(
        id: String,
        product: &str,
        plan: &Plan,
        sets: &[String],
        cause: &str,
    ) -> Self {
        let (units, reason) = (plan.units(), Why::NoEvidence.because(cause));
        let decided =
            after::run_with_predecessors(plan, &units, reason, |at| plan.is_in(&units[at], sets));
        let mut selection = Self::new(id, product, plan, &decided, |_, _| Outlook::default());
        order::put_in_order(plan, &mut selection.run, Prefixes::Hold);
        Self { fallback: Some(cause.into()), ..selection }
    }

    /// Keeps the requested sets that nothing is known of, and puts all in the requested order, as
    /// far as `after` allows.
    pub fn keep_unknown_sets(&mut self, requested: &[String], why: &str) {
        for name in requested {
            if self.sets.iter().all(|set| set.name != *name) {
                self.sets.push(SetSummary {
                    name: name.clone(),
                    summary: why.into(),
                    ..SetSummary::default()
                });
                self.test_sets.push(name.clone());
            }
        }
        let place = |name: &String| requested.iter().position(|requested| requested == name);
        self.sets.sort_by_key(|set| place(&set.name));
        self.test_sets.sort_by_key(place);
        self.put_sets_in_order();
    }

    /// Whether the selection names each test of `sets` once, under a set that the test is in, and
    /// runs in full the sets that a running test comes after. A sound sidecar's answer does.
    pub fn accounts_for(&self, plan: &Plan, sets: &[String]) -> bool {
        let mut in_scope: Vec<bool> =
            plan.sets.iter().map(|set| sets.is_empty() || sets.contains(&set.name)).collect();
        // An audit has no strategy, and runs nothing.
        if let Some(predecessors) = Predecessors::of(plan).filter(|_| !self.strategy.is_empty()) {
            let running: foldhash::HashSet<(&str, usize)> =
                self.run.iter().map(|test| (&*test.source, test.position)).collect();
            let tests = plan.suites.iter().flat_map(|suite| {
                suite.tests.iter().enumerate().map(|(at, test)| ((&*suite.path, at), test))
            });
            let (run, idle): (Vec<_>, Vec<_>) = tests.partition(|(at, _)| running.contains(at));
            let needed = predecessors.of_tests(run.into_iter().map(|(_, test)| test));
            let mut of_idle = idle.iter().flat_map(|(_, test)| &test.sets);
            if of_idle.any(|set| needed.contains(&(*set as usize))) {
                return false;
            }
            needed.into_iter().for_each(|set| in_scope[set] = true);
        }
        let mut planned = Vec::new();
        for suite in &plan.suites {
            let tests = suite
                .tests
                .iter()
                .enumerate()
                .filter(|(_, test)| test.sets.iter().any(|set| in_scope[*set as usize]));
            planned.extend(tests.map(|(position, test)| ((suite.path.as_str(), position), test)));
        }
        let owed = self.run.iter().chain(&self.deferred);
        let owed = owed.map(|test| ((&*test.source, test.position), &test.test, &*test.set));
        let skipped =
            self.skip.iter().map(|test| ((&*test.source, test.position), &test.test, &*test.set));
        let mut listed: Vec<_> = owed.chain(skipped).collect();
        planned.sort_unstable_by_key(|(place, _)| *place);
        listed.sort_unstable_by_key(|(place, ..)| *place);
        let agree = planned.iter().zip(&listed).all(|((planned, test), (listed, name, set))| {
            planned == listed
                && name.ends_with(&test.name)
                && test.sets.iter().any(|own| plan.sets[*own as usize].name == *set)
        });
        let summarised = self.sets.iter().filter(|set| set.run > 0).map(|set| &set.name);
        let running: foldhash::HashSet<&str> =
            summarised.filter(|set| self.test_sets.contains(set)).map(String::as_str).collect();
        planned.len() == listed.len()
            && agree
            && self.run.iter().all(|test| running.contains(&*test.set))
    }
}

/// Deals the sets that run to `rigs` lists of about equal duration, longest first. A set goes to
/// the same rig as the sets that it comes after, behind them.
pub fn split_over_rigs(selection: &Selection, rigs: usize) -> Vec<Vec<String>> {
    /// Seconds, tests and sets.
    type Share = (f64, usize, Vec<String>);
    let join = |share: &mut Share, (seconds, tests, sets): Share| {
        (share.0, share.1) = (share.0 + seconds, share.1 + tests);
        share.2.extend(sets);
    };
    let mut chains: Vec<Share> = Vec::new();
    for set in selection.sets.iter().filter(|set| selection.test_sets.contains(&set.name)) {
        let mut chain = Share::default();
        let is_needed = |earlier: &mut Share| set.after.iter().any(|it| earlier.2.contains(it));
        chains.extract_if(.., is_needed).for_each(|earlier| join(&mut chain, earlier));
        join(&mut chain, (set.estimated_seconds, set.run.max(1), vec![set.name.clone()]));
        chains.push(chain);
    }
    chains.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    let mut shares = vec![Share::default(); rigs.clamp(1, chains.len().max(1))];
    for chain in chains {
        if let Some(lightest) =
            shares.iter_mut().min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
        {
            join(lightest, chain);
        }
    }
    shares.into_iter().map(|(_, _, sets)| sets).filter(|sets| !sets.is_empty()).collect()
}
