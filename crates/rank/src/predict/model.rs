//! Logistic regression on a test's features.

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::features::{Evidence, PRIOR, Vector};

/// How much each piece of evidence counts. The default holds stated weights, for use until
/// there is history. A model stored with another set of features fails to deserialize.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<f32>", try_from = "Vec<f32>")]
pub struct Model {
    pub(super) weights: Vector,
}

impl Default for Model {
    fn default() -> Self {
        Self { weights: PRIOR }
    }
}

impl From<Model> for Vec<f32> {
    fn from(model: Model) -> Self {
        model.weights.into()
    }
}

impl TryFrom<Vec<f32>> for Model {
    type Error = &'static str;

    fn try_from(weights: Vec<f32>) -> Result<Self, Self::Error> {
        let weights = Vector::try_from(weights).ok();
        let weights = weights.filter(|weights| weights.iter().all(|weight| weight.abs() < 1e6));
        Ok(Self { weights: weights.ok_or("the model is damaged, or from another version")? })
    }
}

impl Model {
    pub(super) fn estimate(&self, evidence: &Evidence) -> Estimate {
        let chance = f64::from(chance(dot(&self.weights, &evidence.features)));
        Estimate { chance, seconds: evidence.seconds.expected(chance) }
    }
}

pub(super) fn dot(a: &Vector, b: &Vector) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Never quite zero or one.
pub(super) fn chance(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds.clamp(-15.0, 15.0)).exp())
}
