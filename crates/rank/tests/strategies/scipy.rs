//! Each statistic, held against SciPy.

use fastrand::Rng;
use serde_json::{Value, json};
use testsieve_rank::score::{Ran, Score};
use testsieve_rank::statistics::compare;
use testsieve_test_support::ask_python;

/// On both sides of the limit of the exact test.
const SIZES: [usize; 9] = [2, 3, 5, 7, 8, 9, 13, 30, 200];

/// Of all that `expected` has.
fn assert_agrees(own: &Value, expected: &Value, path: &str, case: &Value) {
    match expected {
        Value::Object(fields) => fields.iter().for_each(|(name, field)| {
            assert_agrees(&own[name], field, &format!("{path}.{name}"), case)
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, item)| assert_agrees(&own[at], item, &format!("{path}.{at}"), case)),
        _ => {
            // However small a p is, its digits count.
            let noise = if path.ends_with(".p") { 1e-300 } else { 1e-9 };
            let is_close = |(own, it): (f64, f64)| (own - it).abs() <= 1e-7 * it.abs() + noise;
            let agrees = own.as_f64().zip(expected.as_f64()).map_or(own == expected, is_close);
            assert!(agrees, "{path} is {own}, and {expected} by SciPy, for {case}");
        }
    }
}

#[test]
fn comparisons_agree_at_any_size_in_both_orders_with_and_without_ties() {
    let mut random = Rng::with_seed(1);
    let mut pairs = vec![
        [vec![0.1; 7], vec![0.1; 30]],
        [vec![0.1; 7], vec![0.7; 30]],
        [vec![0.0; 4], vec![1.5, 2.5, 4.5]],
        [
            (0..8).map(|at| f64::from(at) * 211.0 + 0.5).collect(),
            (0..2000).map(f64::from).collect(),
        ],
    ];
    for (at, fewer) in SIZES.into_iter().enumerate() {
        for more in &SIZES[at..] {
            for shift in [0.0, 3.0, 1000.0] {
                // With a long tail, so that there are outliers.
                let mut draw = |count, shift: f64| -> Vec<f64> {
                    (0..count).map(|_| shift - 5.0 * (1.0 - random.f64()).ln()).collect()
                };
                let distinct = [draw(fewer, shift), draw(*more, 0.0)];
                let tied = distinct.clone().map(|own| own.iter().map(|it| it.round()).collect());
                pairs.extend([distinct, tied]);
            }
        }
    }
    let cases: Vec<_> =
        pairs.into_iter().flat_map(|[a, b]| [[a.clone(), b.clone()], [b, a]]).collect();
    let answers = ask_python(include_str!("comparison.py"), &json!(cases));
    assert_eq!(answers.len(), 548);
    for (case, expected) in cases.iter().zip(&answers) {
        assert_agrees(
            &json!(compare(Default::default(), case.clone())),
            expected,
            "",
            &json!(case),
        );
    }
}

#[test]
fn apfd_is_the_area_under_the_share_of_failures_found() {
    let script = "
import numpy as np
from scipy.integrate import trapezoid
def answer(failed, seconds):
    share = lambda values: np.cumsum([0, *values]) / sum(values)
    area = lambda costs: trapezoid(share(failed), share(costs))
    return {'apfd': area([1] * len(failed)), 'apfdc': area(seconds)}";
    let mut random = Rng::with_seed(2);
    let mut cases: Vec<(Vec<bool>, Vec<f64>)> = Vec::new();
    for size in SIZES {
        let failed: Vec<bool> = (0..size).map(|at| at == 1 || random.u8(..4) == 0).collect();
        let seconds: Vec<f64> = (0..size).map(|_| random.u8(1..9).into()).collect();
        cases.push((failed.iter().rev().copied().collect(), seconds.clone()));
        cases.push((failed, seconds));
    }
    for (case, expected) in cases.iter().zip(ask_python(script, &json!(cases))) {
        let ran =
            |(&failed, &seconds)| Ran { failed, seconds, is_new_failure: false, deferred: false };
        let mut score = Score::new(&[]);
        score.add(&case.0.iter().zip(&case.1).map(ran).collect::<Vec<_>>());
        assert_agrees(&json!(score), &expected, "", &json!(case));
    }
}
