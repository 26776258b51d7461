//! Replays a history, and fits a model to a sample of it.

use std::collections::VecDeque;

use foldhash::HashSet;
use testsieve_core::history::{Batch, PastOutcome};

use super::fit::{Build, Example, Fit};
use super::memory::verdicts;
use super::tally::Before;
use super::words::ChangedWords;
use super::{Memory, Model, Question};

/// A build gives at most this many failures, recoveries and other passes, each.
const SAMPLE: usize = 100;
/// The oldest builds are dropped to stay within these: about 25 MB.
const MOST_EXAMPLES: usize = 120_000;
const MOST_BUILDS: usize = 3_000;

/// Replays a history build by build. Examples are made from what was known before each build.
#[derive(Debug, Default)]
pub struct Learner {
    memory: Memory,
    model: Model,
    fit: Fit,
    builds: VecDeque<Build>,
    examples: usize,
    examples_since_fit: usize,
    builds_seen: u64,
}

impl Learner {
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Takes all batches of one build.
    pub fn learn(&mut self, build: &[Batch]) {
        // A live build has a batch for each suite, all with the same changes.
        let runs = build.chunk_by(|a, b| a.product == b.product && a.changes == b.changes);
        let runs: Vec<_> = runs.map(|run| (run, ChangedWords::of(&run[0].changes))).collect();
        let sample = self.sample(&runs);
        for (batches, words) in &runs {
            batches.iter().for_each(|batch| self.memory.observe_with(batch, &batch.results, words));
        }
        if sample.examples.is_empty() {
            return;
        }
        self.builds_seen += 1;
        self.examples += sample.examples.len();
        self.examples_since_fit += sample.examples.len();
        self.builds.push_back(sample);
        while self.examples > MOST_EXAMPLES || self.builds.len() > MOST_BUILDS {
            self.examples -= self.builds.pop_front().map_or(0, |build| build.examples.len());
        }
    }

    /// Refits once a tenth of the examples is new, so that all fits together take linear time.
    pub fn refit_if_due(&mut self) {
        if self.examples_since_fit * 10 > self.examples {
            self.refit();
        }
    }

    pub fn refit(&mut self) {
        self.model = self.fit.run(self.builds.make_contiguous());
        self.examples_since_fit = 0;
    }

    fn sample(&self, runs: &[(&[Batch], ChangedWords)]) -> Build {
        let batches = runs.iter().flat_map(|(run, words)| run.iter().map(move |it| (it, words)));
        let (mut contexts, mut seen) = (Vec::new(), HashSet::default());
        let (mut failures, mut recoveries, mut passes) = (Vec::new(), Vec::new(), Vec::new());
        for (batch, words) in batches {
            let Batch { product, time, changes, .. } = batch;
            let question = Question { product, time: *time, changes, tests: &[] };
            let context = self.memory.context(&question, words);
            // A ranking is asked about first attempts, so retries are no examples.
            for result in
                verdicts(&batch.results).filter(|result| seen.insert((product, &result.test)))
            {
                let kind = match (result.outcome, context.before(&result.test)) {
                    (PastOutcome::Fail, _) => &mut failures,
                    (_, Before::Failed) => &mut recoveries,
                    _ => &mut passes,
                };
                kind.push((contexts.len(), result));
            }
            contexts.push(context);
        }

        let mut random = fastrand::Rng::with_seed(self.builds_seen);
        let mut examples = Vec::new();
        for kind in [&failures, &recoveries, &passes] {
            let chosen = random.choose_multiple(kind, SAMPLE);
            let count = kind.len() as f32 / chosen.len() as f32;
            examples.extend(chosen.into_iter().map(|&(context, result)| Example {
                features: contexts[context].evidence(&result.test, result.cause).features,
                failed: result.outcome == PastOutcome::Fail,
                count,
            }));
        }
        Build::new(examples, failures.len())
    }
}

#[cfg(test)]
mod tests {
    use testsieve_core::history::{Cause, Observed};

    use super::*;

    #[test]
    fn the_sample_is_bounded() {
        let result = |test: usize| Observed {
            test: test.to_string(),
            outcome: PastOutcome::Pass,
            seconds: 1.0,
            cause: Cause::Unknown,
        };
        let mut learner = Learner::default();
        learner.learn(&[Batch { results: (0..500).map(result).collect(), ..Batch::default() }]);
        assert_eq!(learner.examples, SAMPLE);
        for build in 0..=MOST_BUILDS {
            let build = build.to_string();
            learner.learn(&[Batch { build, results: vec![result(0)], ..Batch::default() }]);
        }
        assert_eq!((learner.builds.len(), learner.examples), (MOST_BUILDS, MOST_BUILDS));
    }
}
