//! What the trials show, as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use super::draw::QUOTAS;
use super::lab::{GRANULARITIES, Test, Trial};

/// Each failing test that a granularity left out.
pub fn misses(trial: &Trial) -> Vec<String> {
    let mut misses = Vec::new();
    for (granularity, selected) in GRANULARITIES.iter().zip(&trial.selected) {
        for ((product, test), message) in
            trial.failed.iter().filter(|(test, _)| !selected.contains(test))
        {
            misses.push(format!(
                "{}: by {granularity}, {test} on {product}: {message}",
                trial.mutant
            ));
        }
    }
    misses
}

/// The shares of test time, in percent: by suite, by test and by product.
pub fn shares(trial: &Trial, seconds: &BTreeMap<Test, f64>) -> [f64; 3] {
    let total: f64 = seconds.values().sum();
    let share = |tests: &BTreeSet<Test>| {
        100.0 * tests.iter().fold(0.0, |sum, test| sum + seconds[test]) / total
    };
    [&trial.selected[0], &trial.selected[1], &trial.by_product].map(share)
}

fn mean_shares(trials: &[&Trial], seconds: &BTreeMap<Test, f64>) -> [f64; 3] {
    let shares: Vec<[f64; 3]> = trials.iter().map(|trial| shares(trial, seconds)).collect();
    [0, 1, 2].map(|way| shares.iter().map(|share| share[way]).sum::<f64>() / shares.len() as f64)
}

/// `targets` are for each of [`GRANULARITIES`].
pub fn print(trials: &[Trial], seconds: &BTreeMap<Test, f64>, targets: [Option<f64>; 2]) {
    let row = |name: &str, trials: &[&Trial]| {
        let failing = trials.iter().filter(|trial| !trial.failed.is_empty()).count();
        let missed = trials.iter().filter(|trial| !misses(trial).is_empty()).count();
        let shares = mean_shares(trials, seconds).map(|share| format!("{share:.1}%")).join(" | ");
        println!("| {name} | {} | {failing} | {missed} | {shares} |", trials.len());
    };
    println!("\n| Kind | Mutants | Failed a test | Missed | By suite | By test | By product |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let all: Vec<&Trial> = trials.iter().collect();
    for (kind, _) in QUOTAS {
        let of_kind: Vec<&Trial> =
            trials.iter().filter(|trial| trial.mutant.kind == kind).collect();
        if !of_kind.is_empty() {
            row(kind.name(), &of_kind);
        }
    }
    row("**All**", &all);

    println!(
        "\nThe last three columns are the mean share of test time selected, of the {} tests of a \
         full run.\nBy product, every test runs on each product whose image or test code changed.",
        seconds.len()
    );
    let targets = GRANULARITIES.iter().zip(targets);
    for ((granularity, target), share) in targets.zip(mean_shares(&all, seconds)) {
        let Some(target) = target else { continue };
        let verdict = if share <= target { "met" } else { "missed" };
        println!("By {granularity}, the target of at most {target}% is {verdict}.");
    }
}
