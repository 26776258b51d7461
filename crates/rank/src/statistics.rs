//! The thesis's evaluation: did testing get faster, and could that be chance?

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::statistics::Statistics;
use testsieve_core::time::spoken;
use testsieve_history::comparison::{Comparison, Contrast, Outliers, Sample, Significance};
use testsieve_history::quantile::{median, quantile};

const BINS: usize = 20;
const SIGNIFICANT: f64 = 0.05;
/// In the smaller sample. SciPy draws the line at the same place.
const MOST_VALUES_FOR_AN_EXACT_TEST: usize = 8;

pub fn compare(names: [String; 2], mut values: [Vec<f64>; 2]) -> Comparison {
    values.iter_mut().for_each(|values| values.sort_by(f64::total_cmp));
    let all = contrast([&values[0], &values[1]]);
    let limit_of = |all: &Contrast| {
        f64::max(all.samples[0].outliers[2].limit, all.samples[1].outliers[2].limit)
    };
    let outlier_limit = all.as_ref().map(limit_of);
    let without_outliers = outlier_limit.and_then(|limit| {
        contrast(
            values
                .each_ref()
                .map(|values| &values[..values.partition_point(|value| *value <= limit)]),
        )
    });
    let conclusion = conclusion(all.as_ref());
    Comparison {
        names,
        counts: values.each_ref().map(Vec::len),
        all,
        outlier_limit,
        without_outliers,
        conclusion,
    }
}

fn contrast(values: [&[f64]; 2]) -> Option<Contrast> {
    values.iter().all(|values| values.len() >= 2).then_some(())?;
    let greatest = f64::max(*values[0].last()?, *values[1].last()?);
    let bin_width = if greatest > 0.0 { greatest / BINS as f64 } else { 1.0 };
    let [before, after] = values.map(|values| sample(values, bin_width));
    let change =
        |before: f64, after: f64| (before > 0.0).then(|| 100.0 * (after - before) / before);
    Some(Contrast {
        mean_change: change(before.mean, after.mean),
        median_change: change(before.quartiles[2], after.quartiles[2]),
        welch: welch(&before, &after),
        mann_whitney: mann_whitney(values),
        samples: [before, after],
        bin_width,
    })
}

fn sample(sorted: &[f64], bin_width: f64) -> Sample {
    let quartiles @ [least, low, middle, high, greatest] =
        [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| quantile(sorted, share));
    // Rounding would give equal values a spread, and Welch's test something to divide by.
    let sd = if least == greatest { 0.0 } else { sorted.std_dev() };
    let (mean, reach) = (sorted.mean(), 1.5 * (high - low));
    let mad = median(sorted.iter().map(|value| (value - middle).abs())).unwrap_or(0.0);
    let above = |limit: f64| Outliers {
        limit,
        count: sorted.iter().filter(|value| **value > limit).count(),
    };
    let mut within =
        sorted.iter().copied().filter(|value| (low - reach..=high + reach).contains(value));
    let whiskers = [within.clone().next().unwrap_or(least), within.next_back().unwrap_or(greatest)];
    let mut histogram = vec![0; BINS];
    sorted.iter().for_each(|value| histogram[((value / bin_width) as usize).min(BINS - 1)] += 1);
    let outliers = [mean + 3.0 * sd, middle + 3.0 * mad, high + reach].map(above);
    Sample { count: sorted.len(), mean, sd, mad, quartiles, whiskers, outliers, histogram }
}

fn welch(before: &Sample, after: &Sample) -> Option<Significance> {
    let [a, b] = [before, after].map(|sample| sample.sd.powi(2) / sample.count as f64);
    let freedom =
        (a + b).powi(2) / (a * a / (before.count - 1) as f64 + b * b / (after.count - 1) as f64);
    let statistic = (before.mean - after.mean) / (a + b).sqrt();
    Some(Significance {
        statistic,
        p: 2.0 * StudentsT::new(0.0, 1.0, freedom).ok()?.sf(statistic.abs()),
    })
}

/// Of sorted values. statrs has this test too, but its exact p depends on the order of the samples.
fn mann_whitney([before, after]: [&[f64]; 2]) -> Option<Significance> {
    let beaten =
        |own: &f64| after.partition_point(|it| it < own) + after.partition_point(|it| it <= own);
    let statistic = before.iter().map(beaten).sum::<usize>() as f64 / 2.0;
    let mut all = [before, after].concat();
    all.sort_by(f64::total_cmp);
    (all.first() != all.last()).then_some(())?;
    let ties: f64 = all
        .chunk_by(|a, b| a == b)
        .map(|same| (same.len() as f64).powi(3) - same.len() as f64)
        .sum();
    let (pairs, count) = (before.len() as f64 * after.len() as f64, all.len() as f64);
    let (smaller_u, fewer) = (statistic.min(pairs - statistic), before.len().min(after.len()));
    let tail = if ties == 0.0 && fewer <= MOST_VALUES_FOR_AN_EXACT_TEST {
        chance_of_u_up_to(smaller_u as usize, fewer, all.len() - fewer)
    } else {
        let variance = pairs / 12.0 * (count + 1.0 - ties / (count * (count - 1.0)));
        Normal::standard().sf((pairs / 2.0 - smaller_u - 0.5) / variance.sqrt())
    };
    Some(Significance { statistic, p: (2.0 * tail).min(1.0) })
}

/// The chance of each U is a coefficient of the Gaussian binomial, the product over `i` of
/// (1 − q^(more + i)) / (1 − q^i), divided by the ordinary binomial.
fn chance_of_u_up_to(most: usize, fewer: usize, more: usize) -> f64 {
    let mut chances = vec![0.0; most + 1];
    chances[0] = 1.0;
    for i in 1..=fewer {
        (more + i..=most).rev().for_each(|u| chances[u] -= chances[u - more - i]);
        (i..=most).for_each(|u| chances[u] += chances[u - i]);
        chances.iter_mut().for_each(|chance| *chance *= i as f64 / (more + i) as f64);
    }
    chances.iter().sum()
}

/// By the median and the rank test, which outliers and a long tail do not mislead.
fn conclusion(all: Option<&Contrast>) -> String {
    let Some(all) = all else {
        return "There is too little to compare: each side needs at least two durations.".into();
    };
    let [before, after] = all.samples.each_ref().map(|sample| sample.quartiles[2]);
    let by =
        all.median_change.map(|change| format!(" by {:.0}%", change.abs())).unwrap_or_default();
    let course = match after.total_cmp(&before) {
        std::cmp::Ordering::Equal => format!("stayed at {}", spoken(after)),
        order => format!(
            "{}{by}, from {} to {}",
            if order.is_lt() { "fell" } else { "rose" },
            spoken(before),
            spoken(after)
        ),
    };
    let doubt = match all.mann_whitney {
        Some(test) if test.p < SIGNIFICANT => {
            "and the two differ by more than chance is likely to explain"
        }
        _ => "but the difference could well be chance",
    };
    format!("The median time {course}, {doubt}.")
}
