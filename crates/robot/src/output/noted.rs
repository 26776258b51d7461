//! The failures that testsieve's listener writes down while Robot runs.

use serde::Deserialize;
use testsieve_core::suite::{Outcome, SuiteResult, TestResult};

use super::outcome::{self, Status, StatusElement};

/// The content of one file.
#[derive(Debug, Deserialize)]
pub struct FailureNote {
    pub selection: String,
    pub product: String,
    pub rig: String,
    pub job_url: String,
    pub failures: Vec<NotedFailure>,
}

/// A test that has failed, whatever Robot calls that.
#[derive(Debug, Deserialize)]
pub struct NotedFailure {
    source: String,
    suite: String,
    test: String,
    started: String,
    status: String,
    seconds: f64,
    message: String,
    never_started: bool,
}

impl NotedFailure {
    /// As the output would give it.
    fn result(&self) -> TestResult {
        let failed =
            |message: &str| StatusElement { status: Status::Fail, message: message.into() };
        let mut result = TestResult {
            name: self.test.clone(),
            outcome: Outcome::Pass,
            seconds: self.seconds.max(0.0),
            message: outcome::capped(&self.message),
            started: start_digits(&self.started),
        };
        match self.message.strip_prefix("Parent suite teardown failed:\n") {
            Some(cause) => outcome::apply_suite_teardown(&mut result, &failed(cause)),
            None => {
                let status = Status::parse(&self.status).unwrap_or(Status::Fail);
                let verdict = StatusElement { status, message: self.message.clone() };
                result.outcome = outcome::of_test(&verdict, self.never_started);
            }
        }
        result
    }
}

/// Leaves out the tests that a stop only called off. No test is twice in one of the suites.
pub fn suites_of(failures: &[NotedFailure]) -> Vec<SuiteResult> {
    let mut suites: Vec<SuiteResult> = Vec::new();
    let mut names = foldhash::HashSet::default();
    for failure in failures {
        let (result, source) = (failure.result(), failure.source.replace('\\', "/"));
        if !result.shows_failure() {
            continue;
        }
        let is_new = names.insert(&failure.test);
        match suites.last_mut().filter(|suite| suite.source == source && is_new) {
            Some(suite) => suite.tests.push(result),
            None => {
                names = [&failure.test].into_iter().collect();
                let (name, tests) = (failure.suite.clone(), vec![result]);
                suites.push(SuiteResult { source, name, tests, ..SuiteResult::default() });
            }
        }
    }
    suites
}

/// The same for each way in which Robot writes one time: its digits, down to milliseconds.
pub fn start_digits(time: &str) -> String {
    let digits: String = time.chars().filter(char::is_ascii_digit).take(17).collect();
    if digits.is_empty() { digits } else { format!("{digits:0<17}") }
}
