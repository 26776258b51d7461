//! What a strategy makes of each test.

use std::collections::BTreeSet;

use testsieve_core::history::{Cause, Status};
use testsieve_core::strategy::{Order, Rule, Strategy};
use testsieve_core::tags;
use testsieve_core::time::{Micros, Period};

use crate::habits::Habits;
use crate::predict::Estimate;
use crate::track::Track;
use crate::wang::Recommender;

/// A test that is owed.
pub struct Candidate<'a> {
    pub name: &'a str,
    pub own_name: &'a str,
    pub tags: &'a [String],
    pub cause: Cause,
    pub track: Option<&'a Track>,
    pub estimate: Estimate,
}

pub struct Context<'a> {
    pub now: Micros,
    pub environment: &'a str,
    pub changes: &'a [String],
    /// The folded tags that untested commits name.
    pub requirements: &'a BTreeSet<&'a str>,
    pub habits: &'a Habits,
    pub recommender: Option<&'a Recommender>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    First,
    Usual,
    Last,
}

#[derive(Debug, Clone, Copy)]
pub struct Assessed {
    pub priority: Priority,
    /// What running it is worth, in the strategy's own measure.
    pub worth: f64,
    pub seconds: f64,
}

/// Whether any rule reads [`Habits`], which are costly to keep.
pub fn needs_habits(strategy: &Strategy) -> bool {
    strategy.rules().any(|rule| rule.fails_alone.is_some() || rule.fails_with_changes.is_some())
}

pub fn assess(strategy: &Strategy, context: &Context, tests: &[Candidate]) -> Vec<Assessed> {
    let names: Vec<&str> = tests.iter().map(|test| test.name).collect();
    let recommender = context.recommender.filter(|_| strategy.order == Order::Wang);
    let recommended = recommender.map(|own| own.recommend(context.changes, &names));
    let heats = match needs_habits(strategy) {
        true => context.habits.heats(context.changes, &names),
        false => Vec::new(),
    };
    let assess = |(index, test): (usize, &Candidate)| {
        let heat = heats.get(index).copied().unwrap_or(0.0);
        let any = |rules: &[Rule]| rules.iter().any(|rule| matches(rule, context, test, heat));
        let priority = match any(&strategy.first) {
            true => Priority::First,
            false if any(&strategy.last) => Priority::Last,
            false => Priority::Usual,
        };
        let worth = match strategy.order {
            Order::Ranking => test.estimate.chance,
            Order::FileOrder | Order::Cheapest => 0.0,
            Order::Yoo => test.track.map_or(1.0, fault_history),
            Order::Wang if test.track.is_none() => 1.0,
            Order::Wang => recommended.as_ref().map_or(0.0, |all| all[index].score),
        };
        Assessed { priority, worth, seconds: test.estimate.seconds }
    };
    tests.iter().enumerate().map(assess).collect()
}

/// Yoo leaves out failures that the environment caused.
fn fault_history(track: &Track) -> f64 {
    let failures = track.last_runs().filter(|failed| *failed).count();
    let is_real = track.status() != Status::Flaky;
    if is_real { failures as f64 / track.last_runs().len().max(1) as f64 } else { 0.0 }
}

fn matches(rule: &Rule, context: &Context, test: &Candidate, heat: f64) -> bool {
    let failure = test.track.and_then(Track::last_failure);
    let last_run = test.track.and_then(Track::last_run);
    let is_within = |time: Option<Micros>, period: Period| {
        time.is_some_and(|time| context.now - time <= period.0)
    };
    let is_named = |pattern: &String| {
        [test.name, test.own_name].iter().any(|name| tags::is_like(pattern, name))
    };
    let is_linked = |like: &String| {
        let mut own = test.tags.iter().filter(|tag| tags::is_like(like, tag));
        own.any(|tag| context.requirements.contains(tags::fold(tag).as_str()))
    };
    let ran_here = || test.track?.last_run_in(context.environment);
    (rule.tests.is_empty() || rule.tests.iter().any(is_named))
        && tags::chosen(test.tags, &rule.tags, &[])
        && rule.new.is_none_or(|new| new == last_run.is_none())
        && rule.changed.is_none_or(|changed| {
            changed == (last_run.is_none() || test.cause == Cause::TestChanged)
        })
        && rule
            .failed_in_last
            .is_none_or(|runs| failure.is_some_and(|(_, since)| (since as usize) < runs.get()))
        && rule.failed_within.is_none_or(|period| is_within(failure.map(|(time, _)| time), period))
        && rule.not_run_for.is_none_or(|period| !is_within(last_run, period))
        && rule.not_run_here_for.is_none_or(|period| !is_within(ran_here(), period))
        && rule.requirement.as_ref().is_none_or(is_linked)
        && rule.cheaper_than.is_none_or(|period| test.estimate.seconds * 1e6 < period.0 as f64)
        && rule
            .fails_alone
            .is_none_or(|least| context.habits.alone(test.name).is_some_and(|share| share >= least))
        && rule.fails_with_changes.is_none_or(|least| heat > 0.0 && heat >= least)
}
