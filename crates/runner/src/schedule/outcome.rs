//! What all of a test's attempts amount to.

use std::collections::BTreeMap;

use serde::Serialize;
use testsieve_config::Retry;
use testsieve_core::suite::{Outcome, TestResult};

use super::{Task, TaskTest};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Failed,
    /// Robot ran its suite, and left no result for it.
    Vanished,
    /// It failed, and does not fail the run.
    Quarantined,
    /// The run ended before it had a result on a sound rig.
    NotRun,
    /// Robot skipped it at run time.
    Skipped,
    Passed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Real,
    /// It passed in another attempt.
    Transient,
    /// A setup failed, so the test itself never ran.
    Precondition,
    /// The rig failed its health check afterwards.
    RigFault,
}

impl Class {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Real => "real failure",
            Self::Transient => "transient failure",
            Self::Precondition => "failed precondition",
            Self::RigFault => "rig fault",
        }
    }
}

/// One result of a test.
#[derive(Debug, Clone, Serialize)]
pub struct Try {
    /// The number of the Robot output that holds it.
    pub attempt: usize,
    /// The indices of its suite and of itself in that output.
    #[serde(skip)]
    pub place: (usize, usize),
    pub rig: String,
    pub rig_fault: bool,
    #[serde(flatten)]
    pub result: TestResult,
}

impl Try {
    pub(super) fn new(
        result: TestResult,
        (attempt, place): (usize, (usize, usize)),
        rig: &str,
        rig_fault: bool,
    ) -> Self {
        Self { attempt, place, rig: rig.into(), rig_fault, result }
    }

    pub fn failed(&self) -> bool {
        self.result.outcome == Outcome::Fail
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct TestOutcome {
    pub test: String,
    pub suite: String,
    pub set: String,
    pub source: String,
    pub state: State,
    /// Of its failures, if it had any.
    pub class: Option<Class>,
    /// Why it did not run, or is quarantined.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    pub attempts: Vec<Try>,
}

impl TestOutcome {
    pub fn last_failure(&self) -> Option<&Try> {
        let failures = || self.attempts.iter().filter(|tried| tried.failed());
        failures().rfind(|tried| !tried.rig_fault).or_else(|| failures().next_back())
    }
}

/// One task's results so far.
#[derive(Default)]
pub(super) struct Results {
    planned: BTreeMap<usize, Vec<Try>>,
    /// Made at run time, by name.
    unplanned: BTreeMap<String, Vec<Try>>,
    /// The number of attempts on sound rigs.
    pub attempts: usize,
    /// Its failures that count towards the limit already.
    pub counted: usize,
    /// Why a test lacks a result, if that is Robot's doing.
    pub missing: Option<String>,
    /// The suite that failed before it, so that it did not run.
    pub held_back_by: Option<String>,
    /// It failed its last attempt in a job with suites that come after it. A pass on another rig
    /// does not make up for that.
    pub failed_followers: bool,
}

impl Results {
    pub fn add(&mut self, position: Option<usize>, tried: Try) {
        match position {
            Some(position) => self.planned.entry(position).or_default().push(tried),
            None => self.unplanned.entry(tried.result.name.clone()).or_default().push(tried),
        }
    }

    /// The tests that failed in this attempt, except the quarantined. A generated test is
    /// represented by the suite's first.
    pub fn failed_in<'a>(&self, attempt: usize, task: &'a Task) -> Vec<&'a TaskTest> {
        let planned =
            self.planned.iter().map(|(position, tries)| (test_at(task, Some(*position)), tries));
        let all = planned.chain(self.unplanned.values().map(|tries| (test_at(task, None), tries)));
        let failed =
            all.filter(|(_, tries)| tries.iter().any(|it| it.attempt == attempt && it.failed()));
        failed.map(|(test, _)| test).filter(|test| test.quarantine.is_none()).collect()
    }

    /// A suite that is `open_ended` has tests that only stand for those that Robot will report.
    pub fn outcomes(
        mut self,
        task: &Task,
        (suite, open_ended): (String, bool),
        retry: Retry,
        cause: &str,
    ) -> Vec<TestOutcome> {
        let is_replaced = open_ended && !self.unplanned.is_empty();
        if !is_replaced {
            task.tests.iter().for_each(|test| _ = self.planned.entry(test.position).or_default());
        }
        let planned = self.planned.into_iter().map(|(position, tries)| (Some(position), tries));
        let all = planned.chain(self.unplanned.into_values().map(|tries| (None, tries)));
        let outcome = |(position, attempts): (Option<usize>, Vec<Try>)| {
            let planned = test_at(task, position);
            let (mut state, class) = judge(&attempts, retry);
            if self.failed_followers && attempts.iter().any(|it| it.failed() && !it.rig_fault) {
                state = State::Failed;
            }
            let (state, note) = match (state, &planned.quarantine, &self.missing) {
                (State::Failed, Some(note), _) => (State::Quarantined, note.clone()),
                (State::NotRun, _, Some(missing)) => (State::Vanished, missing.clone()),
                (State::NotRun, ..) => (state, cause.to_owned()),
                _ => (state, String::new()),
            };
            let reported = attempts.last().map(|last| format!("{suite}.{}", last.result.name));
            TestOutcome {
                test: reported.unwrap_or_else(|| planned.name.clone()),
                suite: suite.clone(),
                set: planned.set.clone(),
                source: task.path.clone(),
                state,
                class,
                note,
                attempts,
            }
        };
        all.map(outcome).collect()
    }
}

fn test_at(task: &Task, position: Option<usize>) -> &TaskTest {
    let found =
        position.and_then(|at| task.tests.binary_search_by_key(&at, |test| test.position).ok());
    &task.tests[found.unwrap_or(0)]
}

fn judge(attempts: &[Try], retry: Retry) -> (State, Option<Class>) {
    let sound = || attempts.iter().filter(|tried| !tried.rig_fault);
    let failures: Vec<&Try> = sound().filter(|tried| tried.failed()).collect();
    let has_pass = sound().any(|tried| !tried.failed() && tried.result.outcome != Outcome::Skip);
    let in_setup = |tried: &&Try| {
        let message = tried.result.message.trim_start_matches("*HTML* ");
        ["Setup failed", "Parent suite setup failed"].iter().any(|start| message.starts_with(start))
    };
    let class = match failures.as_slice() {
        [] if attempts.iter().any(Try::failed) => Some(Class::RigFault),
        [] => {
            sound().any(|it| it.result.outcome == Outcome::PassOnRetry).then_some(Class::Transient)
        }
        _ if has_pass => Some(Class::Transient),
        _ if failures.iter().all(in_setup) => Some(Class::Precondition),
        _ => Some(Class::Real),
    };
    // Repeating every suite is meant to find the tests that fail now and then.
    let is_forgiven = has_pass && retry != Retry::Always;
    let state = match sound().next_back() {
        None => State::NotRun,
        Some(last) if last.failed() || (!failures.is_empty() && !is_forgiven) => State::Failed,
        _ if has_pass => State::Passed,
        _ => State::Skipped,
    };
    (state, class)
}
