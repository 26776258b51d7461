//! Replays a history through the code that ranks selections. Each build is ranked before anything
//! is learned from it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use testsieve_core::history::{Batch, Observed, PastOutcome};
use testsieve_core::strategy::{Budget, Order, Strategy};
use testsieve_core::time::Micros;

use crate::arrange::{Fate, Group, arrange};
use crate::assess::{Candidate, Context, assess, needs_habits};
use crate::habits::Habits;
use crate::predict::{Learner, Question};
use crate::score::{Ran, Score};
use crate::track::{Occasion, Track};
use crate::wang::Recommender;

/// Between builds that have no time.
const HOUR: Micros = 3_600_000_000;
const FITS_OF_THE_RECOMMENDER: usize = 6;

/// A build's tests, best first, each with its product.
pub type Ranking<'a> = Vec<(&'a str, &'a str)>;

/// One score for each strategy, over the second half of the builds, and the first strategy's
/// ranking of every build. All products of a build share one queue.
pub fn evaluate<'a>(
    history: &'a [Batch],
    strategies: &[Strategy],
    budgets: &[Budget],
) -> (Vec<Score>, Vec<(&'a str, Ranking<'a>)>) {
    let builds: Vec<&[Batch]> = history.chunk_by(|a, b| a.build == b.build).collect();
    let mut past = Past::default();
    let (mut scores, mut rankings, mut seen) =
        (vec![Score::new(budgets); strategies.len()], Vec::new(), 0);
    for (index, &build) in builds.iter().enumerate() {
        past.learner.refit_if_due();
        let is_scored = index >= builds.len() / 2;
        let wanted =
            &strategies[..if is_scored { strategies.len() } else { strategies.len().min(1) }];
        let is_due = index % builds.len().div_ceil(FITS_OF_THE_RECOMMENDER) == 0
            || past.recommender.is_none();
        if is_due && wanted.iter().any(|strategy| strategy.order == Order::Wang) {
            past.recommender = Some(Recommender::fit(&history[..seen]));
        }
        past.now =
            build.iter().map(|batch| batch.time).find(|time| *time != 0).unwrap_or(past.now + HOUR);

        let tests = first_results(build);
        let queues = past.groups(&tests, wanted);
        for (at, (strategy, groups)) in wanted.iter().zip(queues).enumerate() {
            let mut order = arrange(strategy, None, &groups);
            order.sort_by_key(|(_, fate)| *fate != Fate::Runs);
            if is_scored {
                let ran = order.iter().filter_map(|(test, fate)| past.ran(tests[*test], *fate));
                scores[at].add(&ran.collect::<Vec<_>>());
            }
            if at == 0 {
                let ranked = order
                    .iter()
                    .filter(|(_, fate)| *fate == Fate::Runs)
                    .map(|(test, _)| tests[*test]);
                rankings.push((
                    &*build[0].build,
                    ranked.map(|(batch, own)| (&*batch.product, &*own.test)).collect(),
                ));
            }
        }
        past.learn(build, strategies.iter().any(needs_habits));
        seen += build.len();
    }
    (scores, rankings)
}

/// Sorted by name, since the order in which results were written may give their outcomes away.
fn first_results(build: &[Batch]) -> Vec<(&Batch, &Observed)> {
    let mut listed = HashSet::default();
    let all =
        build.iter().flat_map(|batch| batch.results.iter().map(move |result| (batch, result)));
    let mut first: Vec<_> =
        all.filter(|(batch, result)| listed.insert((&batch.product, &result.test))).collect();
    first.sort_by_key(|(batch, result)| (&batch.product, &result.test));
    first
}

#[derive(Default)]
struct Past<'a> {
    now: Micros,
    learner: Learner,
    tracks: HashMap<(&'a str, &'a str), Track>,
    habits: Habits,
    recommender: Option<Recommender>,
}

impl<'a> Past<'a> {
    /// By strategy. Of each result only the name and the cause are read.
    fn groups(
        &self,
        tests: &[(&'a Batch, &'a Observed)],
        strategies: &[Strategy],
    ) -> Vec<Vec<Group>> {
        let mut queues = vec![Vec::new(); strategies.len()];
        for tests in tests.chunk_by(|a, b| a.0.product == b.0.product) {
            let Batch { product, environment, changes, time, .. } = tests[0].0;
            let asked: Vec<_> =
                tests.iter().map(|(_, own)| (own.test.as_str(), own.cause)).collect();
            let question = Question { product, time: *time, changes, tests: &asked };
            let estimates = self.learner.memory().estimate(self.learner.model(), &question);
            let candidates = asked.iter().zip(estimates).map(|(&(name, cause), estimate)| {
                let track = self.tracks.get(&(product.as_str(), name));
                Candidate {
                    name,
                    own_name: name.rsplit('.').next().unwrap_or(name),
                    tags: &[],
                    cause,
                    track,
                    estimate,
                }
            });
            let candidates: Vec<Candidate> = candidates.collect();
            let context = Context {
                now: self.now,
                environment,
                changes,
                requirements: &BTreeSet::new(),
                habits: &self.habits,
                recommender: self.recommender.as_ref(),
            };
            for (queue, strategy) in queues.iter_mut().zip(strategies) {
                queue.extend(assess(strategy, &context, &candidates).into_iter().map(Group::from));
            }
        }
        queues
    }

    fn ran(&self, (batch, result): (&'a Batch, &'a Observed), fate: Fate) -> Option<Ran> {
        let failed = result.outcome == PastOutcome::Fail;
        let last_failure = || self.tracks.get(&(&*batch.product, &*result.test))?.last_failure();
        (result.outcome != PastOutcome::Skip).then(|| Ran {
            failed,
            is_new_failure: failed && last_failure().is_none_or(|(_, runs_since)| runs_since > 0),
            seconds: result.seconds,
            deferred: fate != Fate::Runs,
        })
    }

    fn learn(&mut self, build: &'a [Batch], with_habits: bool) {
        self.learner.learn(build);
        if with_habits {
            self.habits.observe(build);
        }
        for batch in build {
            let occasion = Occasion::of(batch, self.now);
            for result in &batch.results {
                self.tracks
                    .entry((&batch.product, &result.test))
                    .or_default()
                    .add(occasion, result);
            }
        }
    }
}
