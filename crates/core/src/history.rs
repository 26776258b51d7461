//! Past results, as ranking learns from them. History is never proof.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::time::Micros;

/// Results of one product that arrived together. A build may come in several batches.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Batch {
    /// Any name that the batches of one build share, such as its revision.
    pub build: String,
    /// In microseconds since 1970; zero if unknown.
    pub time: Micros,
    /// May be empty.
    pub product: String,
    pub environment: String,
    pub rig: String,
    /// The files that changed since the product's previous build. A changed function stands as
    /// `file#function`.
    pub changes: Vec<String>,
    pub results: Vec<Observed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Observed {
    pub test: String,
    pub outcome: Verdict,
    #[serde(default)]
    pub seconds: f64,
    #[serde(default)]
    pub cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Fail,
    Skip,
}

/// Why a test was selected, which is known before it runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// As for all imported results.
    #[default]
    Unknown,
    /// It has passed on all that it depends on, and runs for another reason.
    Unchanged,
    /// The product changed, somewhere.
    ProductChanged,
    /// A function that it executes changed, or that function's data.
    ExecutesChange,
    /// Its own code is new or changed.
    TestChanged,
}

impl Cause {
    const ALL: [Self; 5] = [
        Self::Unknown,
        Self::Unchanged,
        Self::ProductChanged,
        Self::ExecutesChange,
        Self::TestChanged,
    ];

    /// As the ledger stores it.
    pub fn digit(self) -> char {
        char::from(b'0' + self as u8)
    }

    pub fn from_digit(digit: u8) -> Self {
        Self::ALL.get(digit.wrapping_sub(b'0') as usize).copied().unwrap_or_default()
    }
}
