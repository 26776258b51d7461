//! How a product's tests are measured, function by function.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Patterns, Scalar};

/// Selection by the functions that each test executes.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct FunctionCoverage {
    /// `"trace"` if tests or `dump` leave traces of the image in `$TESTSIEVE_COVERAGE_DIR`. Default:
    /// `"counters"`, which a compiler adds to an instrumented build.
    pub from: Source,
    /// For traces, the addresses of code that is in no ELF artifact, such as a ROM's:
    /// `["0x0-0x3fff"]`.
    pub other_code: Vec<Addresses>,
    /// The artifact that function coverage describes. Default: the only ELF executable.
    pub image: Patterns,
    /// A shell command that makes the instrumented build.
    pub build: Option<String>,
    /// Robot variables that point the tests at the instrumented build. Without these and `build`,
    /// the artifact itself is instrumented.
    pub variables: BTreeMap<String, Scalar>,
    /// A shell command that moves the target's counters or trace into `$TESTSIEVE_COVERAGE_DIR` and
    /// resets them. Default: programs and emulators write their own.
    pub dump: Option<String>,
    /// The command that reads `.gcda` files. Default: `gcov`.
    pub gcov: Option<String>,
    /// The instrumented programs, for reading `.profraw` files.
    pub programs: Patterns,
}

/// What shows the functions that ran: a compiler's `counters`, or a `trace` of addresses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    Counters,
    Trace,
}

/// A first and a last address in hexadecimal, with `-` between them.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Addresses(#[schemars(with = "String")] pub RangeInclusive<u64>);

impl TryFrom<String> for Addresses {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = |text: &str| {
            u64::from_str_radix(text.trim().to_lowercase().strip_prefix("0x")?, 16).ok()
        };
        let range =
            text.split_once('-').and_then(|(first, last)| Some(number(first)?..=number(last)?));
        let range = range.filter(|range| !range.is_empty());
        range
            .map(Self)
            .ok_or_else(|| format!("`{text}` is no range of addresses; write \"0x0-0x3fff\""))
    }
}

impl FunctionCoverage {
    pub fn is_from_traces(&self) -> bool {
        self.from == Source::Trace
    }

    pub fn has_instrumented_build(&self) -> bool {
        self.build.is_some() || !self.variables.is_empty()
    }
}
