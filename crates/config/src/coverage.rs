//! How a product's tests are measured, function by function.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Patterns, Scalar};

/// Selection by the functions that each test executes.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct FunctionCoverage {
    /// The artifact that function coverage describes. Default: the only ELF executable.
    pub image: Patterns,
    /// A shell command that makes the instrumented build.
    pub build: Option<String>,
    /// Robot variables that point the tests at the instrumented build. Without these and `build`,
    /// the artifact itself is instrumented.
    pub variables: BTreeMap<String, Scalar>,
    /// A shell command that moves the target's counters into `$TESTSIEVE_COVERAGE_DIR` and resets
    /// them. Default: programs write their own when they exit.
    pub dump: Option<String>,
    /// The command that reads `.gcda` files. Default: `gcov`.
    pub gcov: Option<String>,
    /// The instrumented programs, for reading `.profraw` files.
    pub programs: Patterns,
}

impl FunctionCoverage {
    pub fn has_instrumented_build(&self) -> bool {
        self.build.is_some() || !self.variables.is_empty()
    }
}
