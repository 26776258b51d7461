//! Robot's `output.xml`, with tests named as `record` names them.

use std::path::Path;

use anyhow::{Context, Result};
use testsieve_core::history::{Cause, Observed, PastOutcome};
use testsieve_core::suite::Outcome;

use crate::durations::SECONDS;
use crate::sheet;

/// `None` for a dry run.
pub fn read(file: &Path) -> Result<Option<Vec<Observed>>> {
    let output = testsieve_robot::read_output(sheet::open(file)?)
        .with_context(|| file.display().to_string())?;
    let results = output.suites.iter().flat_map(|suite| {
        suite.tests.iter().map(|test| Observed {
            test: format!("{}.{}", suite.name, test.name),
            outcome: match test.outcome {
                Outcome::Pass | Outcome::PassMerged => PastOutcome::Pass,
                Outcome::Fail | Outcome::PassOnRetry => PastOutcome::Fail,
                Outcome::Skip | Outcome::NotRun => PastOutcome::Skip,
            },
            // A rig's clock can jump from 1970 to today during a test.
            seconds: if SECONDS.contains(&test.seconds) { test.seconds } else { 0.0 },
            cause: Cause::Unknown,
        })
    });
    Ok((!output.dry_run).then(|| results.collect()))
}
