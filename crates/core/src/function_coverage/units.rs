//! From what each test executed to a footprint for each unit.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Footprint, Measurements};
use crate::execution::Execution;
use crate::plan::{Plan, Unit};
use crate::reconcile::reconcile;
use crate::suite::{Outcome, RobotOutput};

pub const DID_NOT_PASS: &str = "it did not pass";

/// By the plan's suite and test: what it executed, or why that is not known.
pub type ByTest<'a> = HashMap<(usize, usize), Vec<Result<&'a Execution, &'a str>>>;

/// The tests that were reported on and still have no function coverage, by cause.
pub type Unmeasured = BTreeMap<String, Vec<String>>;

/// `execution` takes the indices of a suite and a test of `output`.
pub fn executions_of<'a>(
    plan: &Plan,
    output: &RobotOutput,
    execution: impl Fn(usize, usize) -> Result<&'a Execution, &'a str>,
) -> ByTest<'a> {
    let mut by_test = ByTest::default();
    for (index, matched) in reconcile(plan, &[], output).matches.into_iter().enumerate() {
        let Some((suite, tests)) = matched else { continue };
        let planned = &plan.suites[suite];
        for (at, test) in tests.into_iter().enumerate() {
            let own = match output.suites[index].tests[at].outcome {
                _ if test.is_none() && !planned.generates_tests => {
                    Err("other tests ran than were planned")
                }
                Outcome::Pass => execution(index, at),
                _ if plan.reuse_skips && output.suites[index].tests[at].skipped_itself() => {
                    execution(index, at)
                }
                // A test that stops early executes less than one that passes.
                _ => Err(DID_NOT_PASS),
            };
            // A generated test stands for whichever template it came from.
            for test in test.map_or(0..planned.tests.len(), |test| test..test + 1) {
                by_test.entry((suite, test)).or_default().push(own);
            }
        }
    }
    by_test
}

/// A unit has a footprint only if each of its tests has.
pub fn measurements_of<'a>(
    plan: &Plan,
    units: impl IntoIterator<Item = &'a Unit>,
    by_test: &ByTest,
    footprint_of: &dyn Fn(&Execution) -> Result<Footprint, &'static str>,
) -> (Measurements, Unmeasured) {
    let mut unmeasured = Unmeasured::new();
    let mut footprints: HashMap<Footprint, u32> = HashMap::default();
    let mut keys = BTreeMap::new();
    for unit in units {
        let suite = &plan.suites[unit.suite];
        let tests = || unit.tests.iter().filter(|test| !suite.tests[**test].skipped);
        let reported: Vec<_> = tests().map(|test| by_test.get(&(unit.suite, *test))).collect();
        if reported.iter().all(Option::is_none) || !plan.may_measure(unit) {
            continue;
        }
        let footprint = || -> Result<Footprint, &str> {
            let mut whole: Option<Execution> = None;
            for executions in &reported {
                for execution in executions.ok_or("other tests of the suite have none")? {
                    match &mut whole {
                        Some(whole) => whole.then((*execution)?),
                        None => whole = Some((*execution)?.clone()),
                    }
                }
            }
            footprint_of(&whole.unwrap_or_default())
        };
        match footprint() {
            Ok(footprint) => {
                let next = footprints.len() as u32;
                keys.insert(unit.key, *footprints.entry(footprint).or_insert(next));
            }
            Err(cause) => {
                // The tests that are at fault stand before those that only share their suite.
                let mut tests: Vec<_> = tests().zip(&reported).collect();
                tests.sort_by_key(|(_, own)| own.is_some_and(|own| own.iter().all(Result::is_ok)));
                let names = tests.into_iter().map(|(at, _)| suite.full_name(*at));
                unmeasured.entry(cause.into()).or_default().extend(names);
            }
        }
    }
    let mut footprints: Vec<_> = footprints.into_iter().collect();
    footprints.sort_unstable_by_key(|(_, index)| *index);
    let footprints = footprints.into_iter().map(|(footprint, _)| footprint).collect();
    (Measurements { units: keys.into_iter().collect(), footprints }, unmeasured)
}
