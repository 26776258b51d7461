//! Skips that a run has overturned. A test may write a file that a skipped one reads, and a Robot
//! in a container tells its version and its packages only once it runs.

use std::sync::Arc;

use foldhash::HashSet;

use crate::after::Predecessors;
use crate::plan::{Plan, PlannedTest};
use crate::selection::{Run, Selection};
use crate::{Digest, Why};

/// If not, somebody has edited a Robot file during the run, and what they owe is for the next run.
pub fn has_same_tests(then: &Plan, now: &Plan) -> bool {
    fn pieces(plan: &Plan) -> impl Iterator<Item = (&str, &str, Option<Digest>)> {
        plan.pieces.iter().map(|it| (&*plan.files[it.file as usize].path, &*it.name, it.id))
    }
    fn tests(plan: &Plan) -> impl Iterator<Item = (&str, Digest)> {
        plan.suites.iter().flat_map(|suite| suite.tests.iter().map(|it| (&*suite.path, it.code)))
    }
    pieces(then).eq(pieces(now)) && tests(then).eq(tests(now))
}

fn place(test: &Run) -> (Arc<str>, usize) {
    (test.source.clone(), test.position)
}

impl Selection {
    /// Takes back each skip that a `later` selection refuses because of what the run did or showed.
    /// Returns what is left to run: those tests, and the sets that they come after.
    pub fn take_back_skips(&mut self, plan: &Plan, later: Self) -> Vec<Run> {
        let skipped: HashSet<_> =
            self.skip.iter().map(|it| (it.source.clone(), it.position)).collect();
        let is_overturned = |test: &Run| {
            let kinds = [Why::Surroundings, Why::RobotChanged, Why::TestChanged];
            skipped.contains(&place(test)) && test.reasons.iter().any(|it| kinds.contains(&it.kind))
        };
        let Self { mut run, mut deferred, .. } = later;
        deferred.retain(is_overturned);
        let suites: foldhash::HashMap<&str, _> =
            plan.suites.iter().map(|suite| (&*suite.path, &suite.tests)).collect();
        let planned =
            |test: &Run| -> Option<&PlannedTest> { suites.get(&*test.source)?.get(test.position) };
        let followers = run.iter().filter(|test| is_overturned(test)).filter_map(planned);
        let earlier = Predecessors::of(plan).map(|it| it.of_tests(followers)).unwrap_or_default();
        let is_earlier = |test: &Run| {
            let mut sets = planned(test).into_iter().flat_map(|test| &test.sets);
            sets.any(|set| earlier.contains(&(*set as usize)))
        };
        run.retain(|test| is_overturned(test) || is_earlier(test));

        let taken: HashSet<_> = run.iter().chain(&deferred).map(place).collect();
        self.skip.retain(|it| !taken.contains(&(it.source.clone(), it.position)));
        for test in run.iter().filter(|test| skipped.contains(&place(test))) {
            self.owe(test, false);
        }
        deferred.iter().for_each(|test| self.owe(test, true));
        run
    }

    fn owe(&mut self, test: &Run, is_deferred: bool) {
        let list = if is_deferred { &mut self.deferred } else { &mut self.run };
        list.push(test.clone());
        let Some(set) = self.sets.iter_mut().find(|set| *set.name == *test.set) else { return };
        if set.run + set.deferred == 0 {
            set.summary = test.reasons.first().map(ToString::to_string).unwrap_or_default();
        }
        set.skip = set.skip.saturating_sub(1);
        set.deferred += usize::from(is_deferred);
        set.run += usize::from(!is_deferred);
        if set.run > 0 && !self.test_sets.contains(&set.name) {
            self.test_sets.push(set.name.clone());
        }
    }
}
