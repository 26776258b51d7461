use std::collections::BTreeMap;

use testsieve_core::history::{Batch, PastOutcome};
use testsieve_core::strategy::{BUILT_IN_STRATEGIES, Budget, Strategy};
use testsieve_rank::evaluate::evaluate;
use testsieve_rank::score::{Ran, Score};

use crate::{build, result, strategy};

#[test]
fn scores_follow_their_formulas() {
    let ran =
        |failed, is_new_failure, seconds| Ran { failed, is_new_failure, seconds, deferred: false };
    let mut score = Score::new(&[Budget::Percent(25.0), "8s".parse().unwrap()]);
    score.add(&[
        ran(true, false, 2.0),
        ran(false, false, 4.0),
        ran(true, true, 2.0),
        ran(false, false, 2.0),
    ]);
    score.add(&[ran(false, false, 1.0)]);
    assert_eq!(
        (score.failing_builds, score.apfd, score.apfdc),
        (1, 1.0 - 4.0 / 8.0 + 1.0 / 8.0, (9.0 + 3.0) / 20.0)
    );
    let caught: Vec<_> = score.budgets.iter().map(|own| (own.failures, own.new_failures)).collect();
    assert_eq!(caught, [(1, 0), (2, 1)]);
}

/// Tests break now and then, and stay broken for a while.
fn history(seed: u64) -> Vec<Batch> {
    let (mut random, mut broken) = (fastrand::Rng::with_seed(seed), [false; 20]);
    let next = |number| {
        let results = broken.iter_mut().enumerate().map(|(test, broken)| {
            *broken = random.f32() < if *broken { 0.8 } else { 0.02 };
            result(&format!("t{test:02}"), *broken, 1.0 + (test % 5) as f64)
        });
        let results = results.collect();
        Batch { changes: vec![format!("m{}/a.c", random.u8(..4))], ..build(number, results) }
    };
    (1..=60).map(next).collect()
}

#[test]
fn nothing_is_learned_from_a_build_before_it_is_ranked() {
    let built_in =
        BUILT_IN_STRATEGIES.iter().map(|name| Strategy::named(name, &BTreeMap::new()).unwrap());
    let by_habits = strategy("first = [{ fails-alone = 0.3 }, { fails-with-changes = 0.3 }]");
    for (strategy, cut) in built_in.chain([by_habits]).zip([50, 9, 20, 33, 41, 27, 30, 45]) {
        let (real, mut other) = (history(1), history(1));
        for batch in &mut other[cut..] {
            batch.results.reverse();
            for result in &mut batch.results {
                result.outcome = if result.outcome == PastOutcome::Fail {
                    PastOutcome::Skip
                } else {
                    PastOutcome::Fail
                };
                result.seconds = 100.0 / result.seconds;
            }
        }
        let strategies = std::slice::from_ref(&strategy);
        let (real, other) =
            (evaluate(&real, strategies, &[]).1, evaluate(&other, strategies, &[]).1);
        assert_eq!(real[..=cut], other[..=cut], "{strategy:?}");
        assert_eq!(
            real == other,
            strategy == Strategy::named("file-order", &BTreeMap::new()).unwrap(),
            "{strategy:?}"
        );
    }
}

#[test]
fn the_ranking_finds_lasting_failures_early() {
    let (scores, _) = evaluate(&history(2), &[strategy(""), strategy("order = 'file-order'")], &[]);
    assert!(scores[0].apfdc > 0.8 && scores[1].apfdc < 0.65, "{scores:?}");
}
