//! Results and skips as JUnit XML.

mod cases;
mod xml;

use anyhow::Result;
use testsieve_core::selection::Selection;
use testsieve_core::suite::RobotOutput;

use crate::schedule::TestOutcome;

pub fn of_outputs(selection: &Selection, outputs: &[RobotOutput]) -> Result<Vec<u8>> {
    Ok(xml::write(&cases::list(selection, outputs))?)
}

/// One case for each test, with its final result.
pub fn of_run(selection: &Selection, tests: &[TestOutcome]) -> Result<Vec<u8>> {
    let mut suites = cases::list(&Selection { run: Vec::new(), ..selection.clone() }, &[]);
    tests.iter().for_each(|test| {
        suites.entry(test.suite.clone()).or_default().push(cases::of_outcome(test))
    });
    Ok(xml::write(&suites)?)
}
