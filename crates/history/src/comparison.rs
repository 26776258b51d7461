//! Two samples of durations, held against each other. All times are seconds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// Of the earlier sample and the later one, as everywhere below.
    pub names: [String; 2],
    pub counts: [usize; 2],
    /// Null unless each sample has two values or more.
    pub all: Option<Contrast>,
    /// The larger of the two samples' limits by interquartile range.
    pub outlier_limit: Option<f64>,
    /// Of the values up to that limit.
    pub without_outliers: Option<Contrast>,
    /// What it means, in one sentence.
    pub conclusion: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Contrast {
    pub samples: [Sample; 2],
    /// In percent; null if the earlier figure is zero.
    pub mean_change: Option<f64>,
    pub median_change: Option<f64>,
    /// Null if neither sample varies.
    pub welch: Option<Significance>,
    pub mann_whitney: Option<Significance>,
    /// The histograms' bins start at zero.
    pub bin_width: f64,
}

/// Two-sided.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Significance {
    /// t, or the earlier sample's U.
    pub statistic: f64,
    pub p: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    pub count: usize,
    pub mean: f64,
    pub sd: f64,
    /// The median absolute deviation, unscaled.
    pub mad: f64,
    /// The least value, the three quartiles, and the greatest.
    pub quartiles: [f64; 5],
    /// The farthest values within 1.5 interquartile ranges of the box.
    pub whiskers: [f64; 2],
    /// Above the mean and 3 SD; the median and 3 MAD; the third quartile and 1.5 IQR.
    pub outliers: [Outliers; 3],
    pub histogram: Vec<usize>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Outliers {
    pub limit: f64,
    pub count: usize,
}
