//! One test's classifiers, and their ten-fold cross-validation.
//!
//! A classifier sees only the few modules that go most with the test's failures. Its answers to
//! all their combinations then fit a small list, which is kept in place of the trees.

use serde::{Deserialize, Serialize};
use smartcore::ensemble::random_forest_regressor::{
    RandomForestRegressor, RandomForestRegressorParameters,
};
use smartcore::error::Failed;
use smartcore::linalg::basic::arrays::Array2;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::naive_bayes::bernoulli::BernoulliNB;

use super::measures::Confusion;
use super::table::{Run, Table};

const MODULES_PER_TEST: usize = 6;
const TREES: usize = 10;
const FOLDS: usize = 10;
const SEED: u64 = 2015;
/// The paper found that old builds do harm, and this bounds the time.
const LATEST_RUNS: usize = 500;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Forest,
    Bayes,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Classifier {
    pub modules: Vec<usize>,
    /// The chance of failure for each combination; bit `i` says that `modules[i]` changed.
    percent: Vec<u8>,
}

impl Classifier {
    pub fn fit(table: &Table, runs: &[Run], method: Method) -> Self {
        let runs = latest(runs);
        let modules = telling_modules(table, runs, MODULES_PER_TEST);
        let seen: Vec<usize> = runs
            .iter()
            .map(|run| combination(&modules, |module| table.has_changed(run.build, module)))
            .collect();
        let failed: Vec<u8> = runs.iter().map(|run| u8::from(run.failed)).collect();
        let chances = if modules.is_empty() {
            vec![runs.iter().filter(|run| run.failed).count() as f32 / runs.len().max(1) as f32]
        } else {
            learn(method, &seen, &failed, modules.len())
                .expect("a module is telling only if there are both passes and failures")
        };
        let percent = chances.iter().map(|chance| (chance * 100.0).round() as u8).collect();
        Self { modules, percent }
    }

    pub fn chance(&self, has_changed: impl Fn(usize) -> bool) -> f64 {
        let percent = self.percent.get(combination(&self.modules, has_changed));
        f64::from(percent.copied().unwrap_or(0)) / 100.0
    }
}

pub(super) fn predicts_failure(chance: f64) -> bool {
    chance >= 0.5
}

/// Folds are stratified, and each chooses its modules without the runs that it is tested on.
pub(super) fn cross_validate(table: &Table, runs: &[Run], method: Method) -> Confusion {
    let mut runs = latest(runs).to_vec();
    fastrand::Rng::with_seed(SEED).shuffle(&mut runs);
    runs.sort_by_key(|run| run.failed);
    let mut confusion = Confusion::default();
    for fold in 0..FOLDS.min(runs.len()) {
        let others = runs.iter().enumerate().filter(|(place, _)| place % FOLDS != fold);
        let training: Vec<Run> = others.map(|(_, run)| *run).collect();
        let classifier = Classifier::fit(table, &training, method);
        for run in runs.iter().skip(fold).step_by(FOLDS) {
            let chance = classifier.chance(|module| table.has_changed(run.build, module));
            confusion.add(run.failed, predicts_failure(chance));
        }
    }
    confusion
}

fn latest(runs: &[Run]) -> &[Run] {
    &runs[runs.len().saturating_sub(LATEST_RUNS)..]
}

pub(super) fn combination(modules: &[usize], has_changed: impl Fn(usize) -> bool) -> usize {
    modules.iter().enumerate().map(|(bit, module)| usize::from(has_changed(*module)) << bit).sum()
}

/// Those whose changes correlate most with failure, the strongest first.
pub(super) fn telling_modules(table: &Table, runs: &[Run], most: usize) -> Vec<usize> {
    let mut totals = [0; 2];
    let mut changes = vec![[0; 2]; table.modules.len()];
    for run in runs {
        let class = usize::from(run.failed);
        totals[class] += 1;
        table.changed[run.build].iter().for_each(|module| changes[*module][class] += 1);
    }
    let correlation = |changes: &[u32; 2]| {
        Confusion([0, 1].map(|class| [totals[class] - changes[class], changes[class]])).mcc()
    };
    let mut telling: Vec<(usize, f64)> =
        changes.iter().map(correlation).enumerate().filter(|(_, mcc)| *mcc > 0.0).collect();
    telling.sort_by(|a, b| b.1.total_cmp(&a.1));
    telling.iter().take(most).map(|(module, _)| *module).collect()
}

/// The chance of failure for every combination of `width` modules.
fn learn(method: Method, seen: &[usize], failed: &[u8], width: usize) -> Result<Vec<f32>, Failed> {
    let matrix = |rows: &[usize]| {
        let cells = rows.iter().flat_map(|row| (0..width).map(move |bit| (row >> bit & 1) as f32));
        DenseMatrix::from_iterator(cells, rows.len(), width, 0)
    };
    let (seen, all) = (matrix(seen), matrix(&Vec::from_iter(0..1 << width)));
    match method {
        // On 0 and 1, regression trees split as Gini's do, and give a chance. The library's
        // classification trees pass over a split if the two rows at its edge are of one class.
        Method::Forest => {
            let failed: Vec<f32> = failed.iter().copied().map(f32::from).collect();
            let parameters = RandomForestRegressorParameters::default()
                .with_n_trees(TREES)
                .with_m(width.div_ceil(2))
                .with_seed(SEED);
            RandomForestRegressor::fit(&seen, &failed, parameters)?.predict(&all)
        }
        Method::Bayes => {
            let classes = BernoulliNB::fit(&seen, &failed.to_vec(), Default::default())?;
            Ok(classes.predict(&all)?.into_iter().map(f32::from).collect())
        }
    }
}
