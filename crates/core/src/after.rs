//! The test sets that must run first because other sets name them in `after`.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::plan::{Plan, PlannedTest, Unit};
use crate::selection::Decision;
use crate::{Reason, Why};

/// Indices into [`Plan::sets`].
pub type Sets = BTreeSet<usize>;

/// A test needs the predecessors of every set that it is in, whichever of them it runs for: its
/// pass counts for them all.
pub struct Predecessors<'a> {
    plan: &'a Plan,
    /// By set: the sets that it comes after, and all sets that their tests need in turn.
    of_set: Vec<Sets>,
}

impl<'a> Predecessors<'a> {
    /// `None` if no set comes after another.
    pub fn of(plan: &'a Plan) -> Option<Self> {
        if plan.sets.iter().all(|set| set.after.is_empty()) {
            return None;
        }
        let declared = |set: usize| plan.sets[set].after.iter().map(|earlier| *earlier as usize);
        let tests = plan.suites.iter().flat_map(|suite| &suite.tests);
        let together: BTreeSet<&[u32]> = tests.map(|test| &test.sets[..]).collect();
        let mut of_its_tests = vec![Sets::new(); plan.sets.len()];
        for sets in together {
            let sets = sets.iter().map(|set| *set as usize);
            let needed: Sets = sets.clone().flat_map(declared).collect();
            sets.for_each(|set| of_its_tests[set].extend(&needed));
        }
        let closure = |set| {
            let (mut found, mut open) = (Sets::new(), Vec::from_iter(declared(set)));
            while let Some(earlier) = open.pop() {
                if found.insert(earlier) {
                    open.extend(&of_its_tests[earlier]);
                }
            }
            found
        };
        Some(Self { plan, of_set: (0..plan.sets.len()).map(closure).collect() })
    }

    pub fn of_tests<'t>(&self, tests: impl IntoIterator<Item = &'t PlannedTest>) -> Sets {
        let sets: BTreeSet<&u32> = tests.into_iter().flat_map(|test| &test.sets).collect();
        sets.into_iter().flat_map(|set| &self.of_set[*set as usize]).copied().collect()
    }

    pub fn of_unit(&self, unit: &Unit) -> Sets {
        self.of_tests(unit.tests.iter().map(|test| &self.plan.suites[unit.suite].tests[*test]))
    }

    /// By set, why it has to run for the `running` units, if it has to.
    pub fn reasons<'u>(
        &self,
        running: impl IntoIterator<Item = &'u Unit>,
    ) -> Vec<Option<Arc<[Reason]>>> {
        let mut followers = vec![Sets::new(); self.plan.sets.len()];
        for unit in running {
            self.of_unit(unit).into_iter().for_each(|set| _ = followers[set].insert(unit.set));
        }
        let reason = |followers: &Sets| {
            let names = Vec::from_iter(followers.iter().map(|set| &*self.plan.sets[*set].name));
            (!names.is_empty()).then(|| [Why::After.because(names.join(", "))].into())
        };
        followers.iter().map(reason).collect()
    }
}

/// By set, the indices of the suites that run before it. Empty if no set comes after another.
pub struct EarlierSuites(Vec<BTreeSet<usize>>);

impl EarlierSuites {
    pub fn of(plan: &Plan) -> Self {
        let Some(Predecessors { of_set, .. }) = Predecessors::of(plan) else {
            return Self(Vec::new());
        };
        let mut members = vec![BTreeSet::new(); plan.sets.len()];
        for (index, suite) in plan.suites.iter().enumerate() {
            let sets = suite.tests.iter().flat_map(|test| &test.sets);
            sets.for_each(|set| _ = members[*set as usize].insert(index));
        }
        let suites = |sets: &Sets| sets.iter().flat_map(|set| &members[*set]).copied().collect();
        Self(of_set.iter().map(suites).collect())
    }

    pub fn of_set(&self, set: usize) -> impl Iterator<Item = usize> {
        self.0.get(set).into_iter().flatten().copied()
    }

    /// The sets of a unit's tests that come after others.
    pub fn followers(&self, plan: &Plan, unit: &Unit) -> Sets {
        let tests = unit.tests.iter().filter(|_| !self.0.is_empty());
        let sets = tests.flat_map(|test| &plan.suites[unit.suite].tests[*test].sets);
        sets.map(|set| *set as usize).filter(|set| !self.0[*set].is_empty()).collect()
    }

    pub fn of_unit(&self, plan: &Plan, unit: &Unit) -> BTreeSet<usize> {
        self.followers(plan, unit).into_iter().flat_map(|set| self.of_set(set)).collect()
    }
}

/// Runs the `units` whose index is `wanted`, for this `reason`, and the sets that they come after.
pub fn run_with_predecessors<'u>(
    plan: &Plan,
    units: &'u [Unit],
    reason: Reason,
    wanted: impl Fn(usize) -> bool,
) -> Vec<(&'u Unit, Decision)> {
    let own: Arc<[Reason]> = [reason].into();
    let running = (0..units.len()).filter(|index| wanted(*index)).map(|index| &units[index]);
    let for_others = Predecessors::of(plan).map(|it| it.reasons(running)).unwrap_or_default();
    let decide = |(index, unit): (usize, &'u Unit)| {
        let reasons = if wanted(index) { &own } else { for_others.get(unit.set)?.as_ref()? };
        Some((unit, Decision::Run(reasons.clone())))
    };
    units.iter().enumerate().filter_map(decide).collect()
}
