//! The one test that stands in for a product's tests. It passes whenever it is selected, and uses
//! the files that they were last seen to use.

use testsieve_api::{Output, RecordRequest};
use testsieve_core::Digest;
use testsieve_core::observation::{Entry, Observed};
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use testsieve_core::time::Micros;
use testsieve_setup::test_uses::TestUses;

const NAME: &str = "product";

/// It lists no test code, so that changes to the tests are not counted.
pub fn plan(component: &str, observes_all: bool) -> Plan {
    let code = Digest::of(b"");
    let test = PlannedTest {
        name: NAME.into(),
        code,
        sets: vec![0],
        atomic: false,
        skipped: false,
        whole_image: false,
    };
    let suite = PlannedSuite {
        path: NAME.into(),
        name: NAME.into(),
        code,
        files: Vec::new(),
        generates_tests: false,
        doubt: None,
        tests: vec![test],
    };
    Plan {
        max_age: Micros::MAX,
        components: vec![component.into()],
        observes_all,
        sets: vec![PlannedSet {
            name: NAME.into(),
            always: false,
            after: Vec::new(),
            inputs: Default::default(),
        }],
        suites: vec![suite],
        ..Plan::default()
    }
}

pub fn pass(selection: &str, tests: &TestUses) -> RecordRequest {
    let test = TestResult {
        name: NAME.into(),
        outcome: Outcome::Pass,
        seconds: 0.0,
        message: String::new(),
        started: String::new(),
    };
    let entry = Entry {
        path: NAME.into(),
        source: NAME.into(),
        shared: Some(vec![0]),
        tests: vec![(test.name.clone(), test.started.clone(), Vec::new())],
        unwatched: None,
    };
    let suite = SuiteResult {
        source: NAME.into(),
        name: NAME.into(),
        run_from: NAME.into(),
        tests: vec![test],
        ..SuiteResult::default()
    };
    let groups = vec![tests.uses.iter().cloned().collect()];
    let content = RobotOutput {
        selections: vec![selection.into()],
        suites: vec![suite],
        observed: Some(Observed { groups, entries: vec![entry], ..Observed::default() }),
        ..RobotOutput::default()
    };
    RecordRequest {
        outputs: vec![Output::new(NAME, Digest::of(selection.as_bytes()), 0, content)],
        ..RecordRequest::default()
    }
}
