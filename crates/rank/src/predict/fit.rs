//! Fits the model's weights by Newton's method, drawn towards the prior ones.
//!
//! Each build gets an offset of its own. Without it, the weights would go to explaining which
//! builds went badly, and that says nothing about the order within a build.

use std::array::from_fn;

use super::features::{CONSTANT, FEATURES, FIRMNESS, PRIOR, Vector};
use super::model::{Model, chance, dot};

const MOST_STEPS: usize = 30;
/// A step that moves no example's log-odds by this much is the last.
const SETTLED: f32 = 0.1;
/// In log-odds. Newton's method overshoots when it starts far away.
const LONGEST_STEP: f32 = 3.0;
/// How firmly a build's offset is drawn towards zero.
const OFFSET_FIRMNESS: f32 = 1.0;
/// What a build counts for in calibration, relative to the next one.
const CALIBRATION_KEEP: f32 = 0.99;

#[derive(Debug)]
pub struct Example {
    pub features: Vector,
    pub failed: bool,
    /// How many results it stands for.
    pub count: f32,
}

#[derive(Debug)]
pub struct Build {
    pub examples: Vec<Example>,
    failures: f32,
    offset: f32,
}

impl Build {
    pub fn new(examples: Vec<Example>, failures: usize) -> Self {
        Self { examples, failures: failures as f32, offset: 0.0 }
    }

    /// Keeps one mass failure from outweighing many ordinary builds.
    fn weight(&self) -> f32 {
        1.0 / (1.0 + self.failures).sqrt()
    }
}

/// One build's share of the slope and the curvature of the log-likelihood.
struct Derivatives {
    slope: Vector,
    /// Only the lower triangle.
    curvature: [Vector; FEATURES],
}

impl Derivatives {
    fn of(build: &Build, weights: &Vector, scale: f32) -> Self {
        let mut sums = Self { slope: [0.0; FEATURES], curvature: [[0.0; FEATURES]; FEATURES] };
        let weight = build.weight() * scale;
        for Example { features, failed, count } in &build.examples {
            let chance = chance(dot(weights, features) + build.offset);
            let error = weight * count * (f32::from(*failed) - chance);
            let variance = weight * count * chance * (1.0 - chance);
            for (i, &feature) in features.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                sums.slope[i] += error * feature;
                for (sum, other) in sums.curvature[i][..=i].iter_mut().zip(features) {
                    *sum += variance * feature * other;
                }
            }
        }
        sums
    }
}

/// The weights of the latest fit, from which the next one starts.
#[derive(Debug)]
pub struct Fit(Vector);

impl Default for Fit {
    fn default() -> Self {
        Self(PRIOR)
    }
}

impl Fit {
    /// The builds are in order of time.
    pub fn run(&mut self, builds: &mut [Build]) -> Model {
        // The average failure weighs one, whatever the size of the builds.
        let failures: f32 = builds.iter().map(|build| build.failures).sum();
        let weighted: f32 = builds.iter().map(|build| build.failures * build.weight()).sum();
        let scale = (failures + 1.0) / (weighted + 1.0);
        for _ in 0..MOST_STEPS {
            if self.step(builds, scale) < SETTLED {
                break;
            }
        }
        let mut weights = self.0;
        weights[CONSTANT] += calibration(&weights, builds);
        Model { weights }
    }

    /// Gives the greatest change in log-odds that the full step asked for.
    fn step(&mut self, builds: &mut [Build], scale: f32) -> f32 {
        let mut slope = from_fn(|i| f64::from(FIRMNESS[i] * (PRIOR[i] - self.0[i])));
        let mut curvature = [[0.0; FEATURES]; FEATURES];
        (0..FEATURES).for_each(|i| curvature[i][i] = f64::from(FIRMNESS[i]));

        // An offset acts as the constant feature does, and is eliminated from the equations.
        let mut offset_steps = Vec::with_capacity(builds.len());
        for build in &*builds {
            let own = Derivatives::of(build, &self.0, scale);
            let coupling: Vector = from_fn(|i| own.curvature[i][CONSTANT]);
            let firmness = coupling[CONSTANT] + OFFSET_FIRMNESS;
            let alone = (own.slope[CONSTANT] - OFFSET_FIRMNESS * build.offset) / firmness;
            let share = coupling.map(|value| value / firmness);
            for i in 0..FEATURES {
                slope[i] += f64::from(own.slope[i] - coupling[i] * alone);
                for j in 0..=i {
                    curvature[i][j] += f64::from(own.curvature[i][j] - coupling[i] * share[j]);
                }
            }
            offset_steps.push((alone, share));
        }

        let step = solve(curvature, slope).map(|value| value as f32);
        let examples = builds.iter().flat_map(|build| &build.examples);
        let mut longest = examples.map(|it| dot(&step, &it.features).abs()).fold(0.0, f32::max);
        let part = (LONGEST_STEP / longest).min(1.0);
        self.0 = from_fn(|i| self.0[i] + part * step[i]);
        for (build, (alone, share)) in builds.iter_mut().zip(offset_steps) {
            let change = alone - part * dot(&share, &step);
            build.offset += change.clamp(-1.0, 1.0);
            longest = longest.max(change.abs());
        }
        longest
    }
}

/// The shift in log-odds at which chances add up to the failures of recent builds.
fn calibration(weights: &Vector, builds: &[Build]) -> f32 {
    let (mut cases, mut recency) = (Vec::new(), 1.0);
    for build in builds.iter().rev().take(1000) {
        let case = |it: &Example| (dot(weights, &it.features), it.failed, it.count * recency);
        cases.extend(build.examples.iter().map(case));
        recency *= CALIBRATION_KEEP;
    }
    let mut shift = 0.0_f32;
    for _ in 0..MOST_STEPS {
        let (mut slope, mut curvature) = (-shift, 1.0);
        for &(log_odds, failed, count) in &cases {
            let chance = chance(log_odds + shift);
            slope += count * (f32::from(failed) - chance);
            curvature += count * chance * (1.0 - chance);
        }
        let step = slope / curvature;
        shift += step.clamp(-1.0, 1.0);
        if step.abs() < SETTLED {
            break;
        }
    }
    shift
}

/// By Cholesky's method, from the lower triangle of a positive definite matrix.
fn solve(mut matrix: [[f64; FEATURES]; FEATURES], mut right: [f64; FEATURES]) -> [f64; FEATURES] {
    for i in 0..FEATURES {
        for j in 0..=i {
            let rest = matrix[i][j] - (0..j).map(|k| matrix[i][k] * matrix[j][k]).sum::<f64>();
            // But for rounding, no pivot is below the prior's firmness.
            let floor = f64::from(FIRMNESS[i]);
            matrix[i][j] = if i == j { rest.max(floor).sqrt() } else { rest / matrix[j][j] };
        }
        right[i] = (right[i] - (0..i).map(|k| matrix[i][k] * right[k]).sum::<f64>()) / matrix[i][i];
    }
    for i in (0..FEATURES).rev() {
        let known: f64 = (i + 1..FEATURES).map(|k| matrix[k][i] * right[k]).sum();
        right[i] = (right[i] - known) / matrix[i][i];
    }
    right
}
