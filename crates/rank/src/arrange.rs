//! Orders what runs together, and defers what a budget has no room for.

use std::collections::BTreeSet;

use testsieve_core::strategy::{Budget, Order, Strategy};

use crate::assess::{Assessed, Priority};

const DEFAULT_MAX_DEFERRALS: usize = 5;
/// Tests that waited too long may take this much of a budget, and always at least one place.
const SHARE_FOR_THE_OVERDUE: f64 = 0.5;
/// Yoo's greedy step looks at every group, so it is taken only so often.
const MOST_GREEDY_STEPS: usize = 100;

/// Tests that run or wait as one: a suite's, or a single atomic test.
#[derive(Debug, Clone)]
pub struct Group {
    pub priority: Priority,
    pub worth: f64,
    pub seconds: f64,
    pub tests: usize,
    /// Numbers for the changes that it depends on.
    pub covers: Vec<u32>,
    /// It is never deferred.
    pub always: bool,
    pub deferrals: usize,
    /// The groups that run whenever it does. The first that needs them pays for them.
    pub after: Vec<usize>,
    /// It is not owed itself, and runs only if a group that comes after it does.
    pub only_for_others: bool,
}

impl From<Assessed> for Group {
    fn from(Assessed { priority, worth, seconds }: Assessed) -> Self {
        Self {
            priority,
            worth,
            seconds,
            tests: 1,
            covers: Vec::new(),
            always: false,
            deferrals: 0,
            after: Vec::new(),
            only_for_others: false,
        }
    }
}

impl Group {
    pub fn add(&mut self, test: Assessed) {
        self.priority = self.priority.min(test.priority);
        (self.worth, self.seconds, self.tests) =
            (self.worth + test.worth, self.seconds + test.seconds, self.tests + 1);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Runs,
    OverBudget,
    /// The strategy runs only what its rules match.
    Unmatched,
}

/// Each group's index once, best first. `groups` are in file order, which also breaks ties.
pub fn arrange(
    strategy: &Strategy,
    budget: Option<Budget>,
    groups: &[Group],
) -> Vec<(usize, Fate)> {
    let mut order: Vec<usize> = (0..groups.len()).collect();
    for window in order.chunks_mut(strategy.window.map_or(usize::MAX, usize::from)) {
        sort(strategy.order, groups, window);
    }
    let total = groups.iter().map(|group| group.seconds).sum();
    let allowed = budget.map_or(f64::INFINITY, |budget| budget.seconds(total) + total * 1e-9);
    let mut bill = Bill { groups, is_paid: vec![false; groups.len()], spent: 0.0 };
    (0..groups.len())
        .filter(|at| groups[*at].always && !groups[*at].only_for_others)
        .for_each(|at| bill.pay(at));

    let patience = strategy.max_deferrals.map_or(DEFAULT_MAX_DEFERRALS, usize::from);
    let may_defer = budget.is_some() || strategy.only;
    let is_overdue = |at: &usize| {
        let group = &groups[*at];
        may_defer && group.deferrals >= patience && !group.always && !group.only_for_others
    };
    let mut overdue: Vec<usize> = order.iter().copied().filter(is_overdue).collect();
    overdue.sort_by_key(|at| std::cmp::Reverse(groups[*at].deferrals));
    let limit = bill.spent + (allowed - bill.spent) * SHARE_FOR_THE_OVERDUE;
    let mut arranged = Vec::new();
    for at in overdue {
        if arranged.is_empty() || bill.with(at) <= limit {
            bill.pay(at);
            arranged.push((at, Fate::Runs));
        }
    }
    let placed: BTreeSet<usize> = arranged.iter().map(|(at, _)| *at).collect();
    for at in order.into_iter().filter(|at| !placed.contains(at)) {
        let fate = match &groups[at] {
            group if group.only_for_others => Fate::Unmatched,
            group if strategy.only && group.priority != Priority::First => Fate::Unmatched,
            _ if bill.with(at) > allowed => Fate::OverBudget,
            _ => {
                bill.pay(at);
                Fate::Runs
            }
        };
        arranged.push((at, fate));
    }
    arranged
        .into_iter()
        .map(|(at, fate)| (at, if bill.is_paid[at] { Fate::Runs } else { fate }))
        .collect()
}

/// The groups that run, and their seconds.
struct Bill<'a> {
    groups: &'a [Group],
    is_paid: Vec<bool>,
    spent: f64,
}

impl Bill<'_> {
    /// What would be spent if this group ran too.
    fn with(&self, at: usize) -> f64 {
        let unpaid = self.groups[at].after.iter().chain([&at]).filter(|it| !self.is_paid[**it]);
        unpaid.fold(self.spent, |spent, it| spent + self.groups[*it].seconds)
    }

    fn pay(&mut self, at: usize) {
        self.spent = self.with(at);
        self.groups[at].after.iter().chain([&at]).for_each(|it| self.is_paid[*it] = true);
    }
}

fn sort(order: Order, groups: &[Group], places: &mut [usize]) {
    // Single precision, so that rounding in the sums breaks no tie.
    let merit = |group: &Group| match order {
        Order::FileOrder => 0.0,
        Order::Cheapest => -group.seconds as f32,
        Order::Ranking => (group.worth / group.seconds) as f32,
        Order::Yoo => ((group.worth + 0.01) / group.seconds) as f32,
        Order::Wang => (group.worth / group.tests as f64) as f32,
    };
    places.sort_by(|a, b| {
        let (a, b) = (&groups[*a], &groups[*b]);
        a.priority.cmp(&b.priority).then(merit(b).total_cmp(&merit(a)))
    });
    if order == Order::Yoo {
        places
            .chunk_by_mut(|a, b| groups[*a].priority == groups[*b].priority)
            .for_each(|same| cover_first(groups, same));
    }
}

/// Takes the group with the most new coverage and fault history for its cost, until every change
/// is covered.
fn cover_first(groups: &[Group], places: &mut [usize]) {
    let mut uncovered: BTreeSet<u32> =
        places.iter().flat_map(|at| &groups[*at].covers).copied().collect();
    let all = uncovered.len() as f64;
    for next in 0..places.len().min(MOST_GREEDY_STEPS) {
        if uncovered.is_empty() {
            break;
        }
        let gain = |at: &usize| {
            let group = &groups[places[*at]];
            let new = group.covers.iter().filter(|change| uncovered.contains(change)).count();
            (new as f64 / all + group.worth) / group.seconds
        };
        let best =
            (next..places.len()).rev().max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(next);
        places[next..=best].rotate_right(1);
        groups[places[next]].covers.iter().for_each(|change| _ = uncovered.remove(change));
    }
}
