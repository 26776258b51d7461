//! The expected values are SciPy 1.17's: `ttest_ind(equal_var=False)`, `mannwhitneyu`,
//! `median_abs_deviation`, and NumPy's `percentile`.

use testsieve_history::comparison::{Comparison, Contrast};
use testsieve_rank::statistics::compare;

fn of(before: &[f64], after: &[f64]) -> Comparison {
    compare(Default::default(), [before.into(), after.into()])
}

/// `tests` are t, its p, U and its p; `first` the first sample's mean, SD, MAD and quartiles.
#[track_caller]
fn assert_agrees(contrast: &Option<Contrast>, tests: [f64; 4], first: [f64; 6]) {
    let Contrast { samples: [sample, _], welch: Some(t), mann_whitney: Some(u), .. } =
        contrast.as_ref().unwrap()
    else {
        panic!("{contrast:?}")
    };
    let [_, low, median, high, _] = sample.quartiles;
    let own =
        [t.statistic, t.p, u.statistic, u.p, sample.mean, sample.sd, sample.mad, low, median, high];
    for (own, expected) in own.into_iter().zip(tests.into_iter().chain(first)) {
        assert!((own - expected).abs() <= 1e-7 * expected + 1e-15, "{own} is not {expected}");
    }
}

#[test]
fn small_samples_get_the_exact_test() {
    let comparison = of(&[31.5, 42.0, 38.25, 55.0, 47.0, 120.0], &[22.0, 35.5, 18.0, 29.0, 40.5]);
    assert_agrees(
        &comparison.all,
        [1.9139956621, 0.1045058504, 27.0, 0.0303030303],
        [55.625, 32.5222039536, 8.375, 39.1875, 44.5, 53.0],
    );
    let expected = "The median time fell by 35%, from 45 s to 29 s, and the two differ by more than chance is likely to explain.";
    assert_eq!(comparison.conclusion, expected);
}

#[test]
fn ties_are_allowed_for() {
    let comparison = of(
        &[10., 12., 12., 15., 15., 15., 20., 22., 30., 400.],
        &[0., 0., 0., 9., 12., 12., 15., 18., 25.],
    );
    assert_agrees(
        &comparison.all,
        [1.1691430098, 0.2720401114, 67.5, 0.069446383],
        [55.1, 121.3291665951, 4.0, 12.75, 15.0, 21.5],
    );
    assert!(comparison.conclusion.ends_with("could well be chance."));
    let outliers =
        comparison.all.unwrap().samples[0].outliers.map(|own| (own.limit.round(), own.count));
    assert_eq!(outliers, [(419.0, 0), (27.0, 2), (35.0, 1)]);
}

#[test]
fn outliers_go_by_the_larger_limit_as_in_the_thesis() {
    let sample = |count, value: fn(u32) -> u32| {
        (0..count).map(|at| f64::from(value(at))).collect::<Vec<_>>()
    };
    let before = sample(120, |at| 600 + at * 37 % 101 * 7 + if at % 29 == 0 { 5000 } else { 0 });
    let comparison =
        of(&before, &sample(90, |at| at * 53 % 97 * 11 + if at % 31 == 0 { 4000 } else { 0 }));
    assert_agrees(
        &comparison.all,
        [3.9321422511, 0.00011477216585, 9092.5, 2.40538046e-17],
        [1153.8416666667, 1018.0461596231, 182.0, 778.5, 960.5, 1140.75],
    );
    assert_eq!(comparison.outlier_limit, Some(1684.125));
    assert_agrees(
        &comparison.without_outliers,
        [11.2660698353, 1.92190951e-21, 8642.5, 9.01710784e-19],
        [946.7739130435, 204.4794872769, 182.0, 764.5, 943.0, 1121.5],
    );
    assert_eq!(
        comparison.without_outliers.unwrap().samples[0].histogram.iter().sum::<usize>(),
        115
    );
}

#[test]
fn samples_that_are_too_small_or_do_not_vary_claim_nothing() {
    assert!(of(&[1.0], &[1.0, 2.0]).all.is_none());
    let constant = of(&[0.0; 30], &[0.0; 30]);
    assert_eq!(
        constant.conclusion,
        "The median time stayed at 0 s, but the difference could well be chance."
    );
    assert!(constant.all.is_some_and(|all| all.welch.is_none() && all.median_change.is_none()));
}
