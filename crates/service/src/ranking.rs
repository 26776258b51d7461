//! Orders the tests that are owed, and defers what a strategy or a budget has no room for.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use testsieve_core::after::Predecessors;
use testsieve_core::baseline::Baseline;
use testsieve_core::history::{self, Cause};
use testsieve_core::plan::{Plan, Unit};
use testsieve_core::selection::{Decision, Outlook};
use testsieve_core::strategy::{Budget, Order, Strategy};
use testsieve_core::{Digest, Reason, Why};
use testsieve_rank::arrange::{Fate, Group, arrange};
use testsieve_rank::assess::{Candidate, Context, assess, needs_habits};
use testsieve_rank::predict::{Estimate, Question};
use testsieve_rank::track::Track;

use crate::blame;
use crate::documents::LoadedPlan;
use crate::judge::Judge;
use crate::learn::Known;
use crate::refit::{self, stored};

const MOST_CHANGES: usize = 2000;

/// What a selection's results will need in order to be learned from.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Circumstances {
    pub changes: Vec<String>,
    /// By [`Plan::waiting_name`].
    pub deferred: BTreeSet<Digest>,
}

impl Circumstances {
    pub fn defers(&self, plan: &Plan, unit: &Unit) -> bool {
        !self.deferred.is_empty() && self.deferred.contains(&plan.waiting_name(unit))
    }
}

pub struct Terms<'a> {
    pub strategy: &'a Strategy,
    pub budget: Option<Budget>,
    /// For tests that are reported under other names than they are planned: by suite, the recorded
    /// seconds of each.
    pub suite_seconds: &'a [Option<f64>],
}

/// By the plan's suite and test.
pub type Outlooks = HashMap<(usize, usize), Outlook>;

struct Owed {
    place: (usize, usize),
    name: String,
    cause: Cause,
    group: usize,
}

/// Turns the decisions of deferred units into [`Decision::Defer`].
pub fn rank(
    judge: &mut Judge,
    baseline: &Baseline,
    plan: &Plan,
    decided: &mut [(&Unit, Decision)],
    terms: &Terms,
) -> Result<(Outlooks, Circumstances)> {
    let (owed, units_of) = owed_tests(plan, decided);
    if owed.is_empty() {
        return Ok(Default::default());
    }
    let strategy = terms.strategy;
    let previous = judge.ledger.last_tested_selection(
        &baseline.product,
        &baseline.environment,
        &baseline.build_name(),
    )?;
    let previous = previous.and_then(|selection| judge.baseline_of(&selection).ok());
    let changes = changes(judge, previous.as_deref(), baseline, decided).unwrap_or_default();

    let known = Known::load(judge.ledger, &baseline.product, owed.iter().map(|test| &*test.name))?;
    let asked: Vec<(&str, Cause)> = owed.iter().map(|test| (&*test.name, test.cause)).collect();
    let question =
        Question { product: &baseline.product, time: judge.now, changes: &changes, tests: &asked };
    let estimates = known
        .memory
        .estimate(&stored(judge.ledger, refit::RANKING)?.unwrap_or_default(), &question);
    let candidates = owed.iter().zip(estimates).map(|(test, estimate)| {
        let (suite, track) = (&plan.suites[test.place.0], known.tracks.get(&*test.name));
        let of_suite =
            terms.suite_seconds[test.place.0].filter(|seconds| track.is_none() && *seconds > 0.0);
        Candidate {
            name: &test.name,
            own_name: &suite.tests[test.place.1].name,
            tags: plan.priorities.tags_of(&suite.path, test.place.1),
            cause: test.cause,
            track,
            estimate: Estimate { seconds: of_suite.unwrap_or(estimate.seconds), ..estimate },
        }
    });
    let candidates: Vec<Candidate> = candidates.collect();
    let habits = if needs_habits(strategy) { stored(judge.ledger, refit::HABITS)? } else { None };
    let recommender = if strategy.order == Order::Wang {
        stored(judge.ledger, refit::RECOMMENDER)?
    } else {
        None
    };
    let tested = previous.as_ref().and_then(|previous| previous.revision.as_deref());
    let context = Context {
        now: judge.now,
        environment: &baseline.environment,
        changes: &changes,
        requirements: &plan.priorities.requirements_since(tested),
        habits: &habits.unwrap_or_default(),
        recommender: recommender.as_ref(),
    };

    let mut groups: Vec<Group> = Vec::new();
    for (test, assessed) in owed.iter().zip(assess(strategy, &context, &candidates)) {
        match groups.get_mut(test.group) {
            Some(group) => group.add(assessed),
            None => groups.push(assessed.into()),
        }
    }
    // A time budget cannot be applied before any test has a recorded duration.
    let has_durations = !known.tracks.is_empty() || terms.suite_seconds.iter().any(Option::is_some);
    let budget =
        terms.budget.filter(|budget| has_durations || matches!(budget, Budget::Percent(_)));
    let may_defer = budget.is_some() || strategy.only;
    let waited = if may_defer {
        judge.ledger.deferrals((&baseline.product, &baseline.environment))?
    } else {
        Default::default()
    };
    let mut numbers: HashMap<Reason, u32> = HashMap::default();
    for (group, units) in groups.iter_mut().zip(&units_of) {
        let (_, decision) = &decided[units[0]];
        group.always = units.iter().any(|at| plan.sets[decided[*at].0.set].always);
        if may_defer {
            let times =
                units.iter().filter_map(|at| waited.get(&plan.waiting_name(decided[*at].0)));
            group.deferrals = times.copied().max().unwrap_or(0);
        }
        for reason in
            decision.reasons().iter().filter(|it| strategy.order == Order::Yoo && it.path.is_some())
        {
            let next = numbers.len() as u32;
            group.covers.push(*numbers.entry(reason.clone()).or_insert(next));
        }
    }

    link_predecessors(plan, decided, &units_of, &mut groups);

    let (mut ranks, mut deferred) = (vec![0; groups.len()], BTreeSet::new());
    for (rank, (group, fate)) in arrange(strategy, budget, &groups).into_iter().enumerate() {
        ranks[group] = rank;
        let why = match fate {
            Fate::Runs => continue,
            Fate::OverBudget => Why::Deferred.because("the budget has no room for it"),
            Fate::Unmatched => Why::Deferred.because("no rule of the strategy matches it"),
        };
        for &at in &units_of[group] {
            let (unit, decision) = &mut decided[at];
            deferred.insert(plan.waiting_name(unit));
            let reasons: Arc<[Reason]> =
                [why.clone()].into_iter().chain(decision.reasons().iter().cloned()).collect();
            *decision = Decision::Defer(reasons);
        }
    }
    let outlooks = owed.iter().zip(&candidates).map(|(test, candidate)| {
        let outlook = Outlook {
            rank: ranks[test.group],
            seconds: if has_durations { candidate.estimate.seconds } else { 0.0 },
            chance: candidate.estimate.chance,
            status: candidate.track.map(Track::status).unwrap_or_default(),
        };
        (test.place, outlook)
    });
    Ok((outlooks.collect(), Circumstances { changes, deferred }))
}

fn is_only_for_others(reasons: &[Reason]) -> bool {
    reasons.first().is_some_and(|reason| reason.kind == Why::After)
}

fn link_predecessors(
    plan: &Plan,
    decided: &[(&Unit, Decision)],
    units_of: &[Vec<usize>],
    groups: &mut [Group],
) {
    let Some(predecessors) = Predecessors::of(plan) else { return };
    let mut members = vec![Vec::new(); plan.sets.len()];
    for (index, units) in units_of.iter().enumerate() {
        units.iter().for_each(|at| members[decided[*at].0.set].push(index));
    }
    for (index, (group, units)) in groups.iter_mut().zip(units_of).enumerate() {
        let needed = units.iter().flat_map(|at| predecessors.of_unit(decided[*at].0));
        let earlier: BTreeSet<usize> = needed.flat_map(|set| &members[set]).copied().collect();
        group.after = earlier.into_iter().filter(|other| *other != index).collect();
        group.only_for_others = units.iter().all(|at| is_only_for_others(decided[*at].1.reasons()));
    }
}

/// Each test once, in file order, and for each group the indices of its units in `decided`.
fn owed_tests(plan: &Plan, decided: &[(&Unit, Decision)]) -> (Vec<Owed>, Vec<Vec<usize>>) {
    let mut tests: Vec<((usize, usize), usize)> = Vec::new();
    for (at, (unit, _)) in
        decided.iter().enumerate().filter(|(_, (_, it))| !matches!(it, Decision::Skip(_)))
    {
        tests.extend(unit.tests.iter().map(|test| ((unit.suite, *test), at)));
    }
    tests.sort_unstable();
    let (mut owed, mut units_of): (Vec<Owed>, Vec<Vec<usize>>) = Default::default();
    let mut groups: HashMap<(usize, Option<usize>), usize> = HashMap::default();
    for (place @ (suite, test), at) in tests {
        let key = (suite, plan.suites[suite].tests[test].atomic.then_some(test));
        let group = *groups.entry(key).or_insert(units_of.len());
        units_of.resize_with(groups.len(), Vec::new);
        if !units_of[group].contains(&at) {
            units_of[group].push(at);
        }
        if owed.last().is_none_or(|last| last.place != place) {
            let cause = match &decided[at].1 {
                Decision::Run(reasons) if !is_only_for_others(reasons) => {
                    history::cause_of(reasons)
                }
                _ => Cause::Unchanged,
            };
            owed.push(Owed { place, name: plan.suites[suite].full_name(test), cause, group });
        }
    }
    (owed, units_of)
}

/// The files, and the functions, that changed since the product's last tested build. A source
/// counts only if it may have moved the image.
fn changes(
    judge: &mut Judge,
    then: Option<&Baseline>,
    now: &Baseline,
    decided: &[(&Unit, Decision)],
) -> Result<Vec<String>> {
    let Some(then) = then else { return Ok(Vec::new()) };
    let mut changes = BTreeSet::new();
    for new in &now.builds {
        if let Some(old) =
            then.build_of(&new.facts.component).filter(|old| old.coverage != new.coverage)
        {
            changes.extend(blame::tracked_files(judge, old, new)?);
        }
    }
    if then.checkout.plan != now.checkout.plan {
        let [old, new] =
            [then, now].map(|baseline| judge.load::<LoadedPlan>(baseline.checkout.plan));
        changes.extend(
            old?.plan.files.delta(&new?.plan.files).into_iter().map(|file| file.path.to_owned()),
        );
    }
    let reasons = decided.iter().flat_map(|(_, decision)| decision.reasons());
    let telling: BTreeSet<&Reason> =
        reasons.filter(|it| matches!(it.kind, Why::FunctionChanged | Why::Unclaimed)).collect();
    changes.extend(telling.into_iter().filter_map(|reason| {
        let function = reason.detail.as_ref().filter(|_| reason.kind == Why::FunctionChanged);
        Some(reason.path.iter().chain(function).map(String::as_str).collect::<Vec<_>>().join("#"))
            .filter(|it| !it.is_empty())
    }));
    Ok(changes.into_iter().take(MOST_CHANGES).collect())
}
