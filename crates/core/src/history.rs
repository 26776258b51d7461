//! Past results, as ranking learns from them. History is never proof.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::suite::Outcome;
use crate::time::Micros;
use crate::{Reason, Why};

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
    pub outcome: PastOutcome,
    #[serde(default)]
    pub seconds: f64,
    #[serde(default)]
    pub cause: Cause,
}

/// For an imported test that several suites have.
pub fn name_in_suite(test: &str, suite: &str) -> String {
    format!("{test} [{suite}]")
}

/// The name itself, and each from which [`name_in_suite`] could have made it.
pub fn possible_names(test: &str) -> impl Iterator<Item = &str> {
    let ends = test.match_indices(" [").map(|(at, _)| at).filter(|_| test.ends_with(']'));
    ends.chain([test.len()]).map(|end| &test[..end])
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Verdict")]
pub enum PastOutcome {
    Pass,
    Fail,
    Skip,
}

impl PastOutcome {
    /// A pass on retry is two results.
    pub fn of(outcome: Outcome) -> &'static [Self] {
        match outcome {
            Outcome::Pass | Outcome::PassMerged => &[Self::Pass],
            Outcome::Fail => &[Self::Fail],
            Outcome::PassOnRetry => &[Self::Fail, Self::Pass],
            Outcome::Skip | Outcome::NotRun => &[Self::Skip],
        }
    }
}

/// Over a test's last ten runs on one product.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It has no result yet.
    #[default]
    New,
    Stable,
    Failing,
    /// It passes again after a failure.
    Recovering,
    /// It passed and failed on the same build, or keeps changing between the two.
    Flaky,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Stable => "stable",
            Self::Failing => "failing",
            Self::Recovering => "recovering",
            Self::Flaky => "flaky",
        }
    }
}

/// A test whose duration has really risen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Slowdown {
    pub test: String,
    pub usual_seconds: f64,
    pub seconds: f64,
}

/// The most telling of the reasons for which a test runs.
pub fn cause_of(reasons: &[Reason]) -> Cause {
    let has = |kinds: &[Why]| reasons.iter().any(|reason| kinds.contains(&reason.kind));
    if has(&[Why::TestChanged, Why::Surroundings, Why::Configuration]) {
        Cause::TestChanged
    } else if has(&[Why::FunctionChanged, Why::DataChanged]) {
        Cause::ExecutesChange
    } else if has(&[Why::ProductChanged]) {
        Cause::ProductChanged
    } else if has(&[Why::Expired, Why::Revoked, Why::Untrusted]) {
        Cause::Unchanged
    } else {
        Cause::Unknown
    }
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
