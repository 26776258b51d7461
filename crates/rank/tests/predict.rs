//! The default ranking, on seeded synthetic histories.

use std::collections::BTreeMap;

use fastrand::Rng;
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_rank::predict::{Estimate, Learner, Memory, Model, Question, SHARED};

fn result(test: &str, failed: bool, seconds: f64) -> Observed {
    let outcome = if failed { PastOutcome::Fail } else { PastOutcome::Pass };
    Observed { test: test.into(), outcome, seconds, cause: Cause::Unknown }
}

fn batch(build: usize, product: &str, results: Vec<Observed>) -> Batch {
    let time = (build as i64 + 1) * 3_600_000_000;
    Batch { build: build.to_string(), time, product: product.into(), results, ..Batch::default() }
}

/// Two products, on which every fifth test fails often.
fn history(seed: u64, builds: usize) -> Vec<Vec<Batch>> {
    let mut random = Rng::with_seed(seed);
    let mut run = |build, product| {
        let changes = vec![format!("src/part{}.c#start", random.usize(..20))];
        let results = (0..20).map(|test| {
            let failed = random.f64() < if test % 5 == 0 { 0.4 } else { 0.02 };
            result(&format!("Suite.Part{test}"), failed, 1.0 + random.f64())
        });
        Batch { changes, ..batch(build, product, results.collect()) }
    };
    (0..builds).map(|build| vec![run(build, ""), run(build, "board")]).collect()
}

fn ask(memory: &Memory, model: &Model, batch: &Batch) -> Vec<Estimate> {
    let tests: Vec<_> = batch.results.iter().map(|it| (it.test.as_str(), it.cause)).collect();
    let Batch { product, time, changes, .. } = batch;
    memory.estimate(model, &Question { product, time: *time, changes, tests: &tests })
}

fn ask_about(memory: &Memory, product: &str, changes: &[&str], tests: [&str; 2]) -> [Estimate; 2] {
    let changes = changes.iter().map(|&path| path.into()).collect();
    let next = batch(99, product, tests.map(|test| result(test, false, 0.0)).into());
    ask(memory, &Model::default(), &Batch { changes, ..next }).try_into().unwrap()
}

/// Gives each build's estimates, made before the build is learned.
fn replay(history: &[Vec<Batch>]) -> (Learner, Vec<Vec<Estimate>>) {
    let (mut learner, mut estimates) = (Learner::default(), Vec::new());
    for build in history {
        learner.refit_if_due();
        let asked = build.iter().flat_map(|batch| ask(learner.memory(), learner.model(), batch));
        estimates.push(asked.collect());
        learner.learn(build);
    }
    (learner, estimates)
}

fn steady(products: &[&str], tests: &[(&str, f64)]) -> Memory {
    let mut memory = Memory::default();
    for build in 0..10 {
        for product in products {
            let results = tests.iter().map(|&(test, seconds)| result(test, false, seconds));
            memory.observe(&batch(build, product, results.collect()));
        }
    }
    memory
}

#[test]
fn without_history_only_the_cause_counts() {
    use Cause::*;
    let changes = ["radio/link.c#send".to_owned()];
    let chances = [Unchanged, ProductChanged, ExecutesChange, TestChanged].map(|cause| {
        let tests = [("Radio.Link", cause), ("Other", cause)];
        let question = Question { product: "radio", time: 0, changes: &changes, tests: &tests };
        let estimates = Memory::default().estimate(&Model::default(), &question);
        assert_eq!(estimates[0], estimates[1]);
        estimates[0].chance
    });
    assert!(chances.is_sorted_by(|a, b| a < b), "{chances:?}");
}

#[test]
fn stored_rows_give_the_estimates_of_an_unbroken_memory() {
    let mut table = BTreeMap::<(String, String), String>::new();
    let (mut whole, model) = (Memory::default(), Model::default());
    for batch in history(1, 12).iter().flatten() {
        for suite in batch.results.chunks(7) {
            let batch = Batch { results: suite.into(), ..batch.clone() };
            let mut part = Memory::default();
            for ((scope, key), text) in &table {
                let concerned = key.is_empty() || suite.iter().any(|result| result.test == *key);
                if concerned && (scope == SHARED || *scope == batch.product) {
                    part.load(scope, key, text);
                }
            }
            assert_eq!(part.rows().count(), 0);
            assert_eq!(ask(&part, &model, &batch), ask(&whole, &model, &batch));
            part.observe(&batch);
            whole.observe(&batch);
            assert_eq!(part.rows().count(), 2 * (suite.len() + 1));
            table.extend(part.rows().map(|(scope, key, text)| ((scope.into(), key.into()), text)));
        }
    }
}

#[test]
fn an_unreadable_row_counts_as_absent() {
    let (whole, mut damaged) = (steady(&["a"], &[("x", 5.0)]), Memory::default());
    for (scope, key, text) in whole.rows() {
        for text in ["", "é", "1:", &text[..text.len() - 4], &text[1..], &format!("{text}AAAA")] {
            damaged.load(scope, key, text);
        }
    }
    let estimates = |memory| ask_about(memory, "a", &[], ["x", "y"]);
    assert_eq!(estimates(&damaged), estimates(&Memory::default()));
}

#[test]
fn a_build_may_arrive_in_many_batches() {
    let whole = history(2, 12);
    let suites = |batch: &Batch| -> Vec<_> {
        batch.results.chunks(3).map(|it| Batch { results: it.into(), ..batch.clone() }).collect()
    };
    let split: Vec<_> = whole.iter().map(|it| it.iter().flat_map(suites).collect()).collect();
    let (whole, split) = (replay(&whole), replay(&split));
    assert_eq!(whole.1, split.1);
    assert!(whole.0.memory().rows().eq(split.0.memory().rows()));
}

#[test]
fn a_late_batch_joins_its_build() {
    let [in_order, interleaved] = [[0, 1, 2], [0, 2, 1]].map(|order| {
        let batches = [(0, "a", "x"), (0, "a", "y"), (1, "b", "z")];
        let mut memory = Memory::default();
        for (build, product, test) in order.map(|at| batches[at]) {
            memory.observe(&batch(build, product, vec![result(test, test == "x", 1.0)]));
        }
        let own = memory.rows().filter(|(_, key, _)| !key.is_empty());
        own.map(|(_, _, text)| text).collect::<Vec<_>>()
    });
    assert_eq!(in_order, interleaved);
}

#[test]
fn nothing_is_learned_from_a_build_before_it_is_ranked() {
    let real = history(3, 12);
    let mut altered = real.clone();
    for it in altered[8..].iter_mut().flatten().flat_map(|batch| &mut batch.results) {
        *it = result(&it.test, it.outcome == PastOutcome::Pass, 500.0);
    }
    let (real, altered) = (replay(&real).1, replay(&altered).1);
    assert_eq!(real[..=8], altered[..=8]);
    assert_ne!(real[9], altered[9]);
}

#[test]
fn pure_chance_teaches_nothing() {
    // An example that saw its own outcome would make the last outcome seem decisive.
    let (mut random, mut learner) = (Rng::with_seed(4), Learner::default());
    let mut toss = |build| {
        batch(build, "", (0..40).map(|it| result(&it.to_string(), random.bool(), 1.0)).collect())
    };
    (0..60).for_each(|build| learner.learn(&[toss(build)]));
    learner.refit();
    for estimate in ask(learner.memory(), learner.model(), &toss(60)) {
        assert!((0.25..0.75).contains(&estimate.chance), "{estimate:?}");
    }
}

#[test]
fn chances_approach_the_true_rates() {
    let (learner, estimates) = replay(&history(5, 80));
    let mean = |often: bool| {
        let late = estimates[40..].iter().flat_map(|build| build.iter().enumerate());
        let chances: Vec<_> = late.filter(|(test, _)| (test % 5 == 0) == often).collect();
        chances.iter().map(|(_, it)| it.chance).sum::<f64>() / chances.len() as f64
    };
    assert!((0.32..0.48).contains(&mean(true)), "{}", mean(true));
    assert!((0.01..0.04).contains(&mean(false)), "{}", mean(false));

    let stored = serde_json::to_string(learner.model()).unwrap();
    assert_eq!(&serde_json::from_str::<Model>(&stored).unwrap(), learner.model());
    assert!(serde_json::from_str::<Model>("[1.0]").is_err());
}

#[test]
fn history_overrules_the_prior_for_causes() {
    let (mut random, mut learner) = (Rng::with_seed(6), Learner::default());
    let causes = [(Cause::ProductChanged, 0.3), (Cause::TestChanged, 0.02)];
    for build in 0..60 {
        let results = (0..40).map(|test| {
            let (cause, rate) = causes[random.usize(..2)];
            Observed { cause, ..result(&test.to_string(), random.f64() < rate, 1.0) }
        });
        learner.learn(&[batch(build, "", results.collect())]);
    }
    learner.refit();
    let next = causes.map(|(cause, _)| Observed { cause, ..result("new", false, 1.0) });
    let estimates = ask(learner.memory(), learner.model(), &batch(60, "", next.into()));
    assert!(estimates[0].chance > 2.0 * estimates[1].chance, "{estimates:?}");
}

#[test]
fn a_failure_on_a_sibling_raises_the_chance() {
    let mut memory = steady(&["a", "b"], &[("x", 1.0), ("y", 1.0)]);
    memory.observe(&batch(10, "b", vec![result("x", true, 1.0), result("y", false, 1.0)]));
    let [x, y] = ask_about(&memory, "a", &[], ["x", "y"]);
    assert!(x.chance > 2.0 * y.chance);
}

#[test]
fn a_change_that_names_a_test_or_a_product_raises_the_chance() {
    let tests = ["Uart.Baud Rate", "Flash.Erase"];
    let memory = steady(&["nucleo"], &tests.map(|test| (test, 1.0)));
    let [uart, flash] = ask_about(&memory, "nucleo", &["src/io.c#setBaudRate"], tests);
    assert!(uart.chance > flash.chance);
    let [_, named] = ask_about(&memory, "nucleo", &["boards/NUCLEO.dts"], tests);
    assert!(named.chance > flash.chance);
}

#[test]
fn an_untimed_test_takes_as_long_as_elsewhere_or_as_others() {
    let memory = steady(&["a"], &[("x", 100.0), ("y", 20.0)]);
    let [known, new] = ask_about(&memory, "b", &[], ["x", "new"]);
    assert!((known.seconds - 100.0).abs() < 1.0 && (new.seconds - 60.0).abs() < 1.0);
}

#[test]
fn a_failing_test_is_expected_to_wait_for_its_timeout() {
    let mut memory = steady(&["a"], &[("x", 1.0), ("y", 1.0)]);
    for build in 10..15 {
        memory.observe(&batch(build, "a", vec![result("x", true, 60.0), result("y", false, 0.0)]));
    }
    let [x, y] = ask_about(&memory, "a", &[], ["x", "y"]);
    assert!(x.seconds > 30.0 && (1.0..1.5).contains(&y.seconds), "{x:?} {y:?}");
}

#[test]
fn odd_input_gives_usable_estimates() {
    let mut random = Rng::with_seed(7);
    let mut history = history(7, 15);
    for batch in history.iter_mut().flatten() {
        batch.time = [0, i64::MIN, i64::MAX, 1][random.usize(..4)];
        batch.results[0].test.clear();
        batch.results[1].outcome = PastOutcome::Skip;
        batch.results.push(batch.results[2].clone());
        for result in &mut batch.results {
            result.seconds = [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-300][random.usize(..5)];
        }
    }
    history.insert(0, Vec::new());
    for it in replay(&history).1.iter().flatten() {
        assert!(0.0 < it.chance && it.chance < 1.0, "{it:?}");
        assert!(it.seconds > 0.0 && it.seconds.is_finite(), "{it:?}");
    }
}
