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

/// The tests of the sets that have nothing to run. The run of each other set reports its own.
pub fn of_idle_sets(selection: &Selection) -> Result<Vec<u8>> {
    let is_idle = |set: &str| selection.test_sets.iter().all(|running| running != set);
    let mut idle = selection.clone();
    idle.run.clear();
    idle.skip.retain(|test| is_idle(&test.set));
    idle.deferred.retain(|test| is_idle(&test.set));
    of_outputs(&idle, &[])
}

/// One case for each test, with its final result.
pub fn of_run(selection: &Selection, tests: &[TestOutcome]) -> Result<Vec<u8>> {
    let mut suites = cases::list(&Selection { run: Vec::new(), ..selection.clone() }, &[]);
    tests.iter().for_each(|test| {
        suites.entry(test.suite.clone()).or_default().push(cases::of_outcome(test))
    });
    Ok(xml::write(&suites)?)
}
