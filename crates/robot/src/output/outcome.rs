//! What a status and its message prove about a test.

use testsieve_core::suite::{Outcome, TestResult};

const MAX_MESSAGE_BYTES: usize = 2000;
/// Robot's whole message for a keyword that a signal ended.
const CUT_BY_SIGNAL: &str = "Execution terminated by signal";
const SETUP_FAILED: &str = "Parent suite setup failed";
const TEARDOWN_FAILED: &str = "Parent suite teardown failed";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Pass,
    Fail,
    Skip,
    NotRun,
}

impl Status {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "PASS" => Some(Self::Pass),
            "FAIL" => Some(Self::Fail),
            "SKIP" => Some(Self::Skip),
            "NOT RUN" | "NOT_RUN" | "NOT SET" => Some(Self::NotRun),
            _ => None,
        }
    }
}

/// The content of a `status` element.
pub struct StatusElement {
    pub status: Status,
    pub message: String,
}

pub fn of_test(verdict: &StatusElement, stopped_before_start: bool) -> Outcome {
    let message = &verdict.message;
    match verdict.status {
        Status::Pass => kind_of_pass(message),
        // The test is not to blame. rebot and pabot write the second message in place of a pass.
        Status::Fail if was_cut(SETUP_FAILED, message) || was_cut(TEARDOWN_FAILED, message) => {
            Outcome::NotRun
        }
        // A failed suite setup is a finding, even where it also stopped the run.
        Status::Fail if message.starts_with(SETUP_FAILED) => Outcome::Fail,
        // A merged message can hide the failure of an attempt that did start.
        Status::Fail if stopped_before_start && !is_merged(message) => Outcome::NotRun,
        Status::Fail => Outcome::Fail,
        Status::Skip => Outcome::Skip,
        Status::NotRun => Outcome::NotRun,
    }
}

/// Whether all that went wrong is that a signal ended the suite fixture with this heading.
fn was_cut(heading: &str, message: &str) -> bool {
    message.strip_prefix(heading).and_then(|rest| rest.strip_prefix(":\n")) == Some(CUT_BY_SIGNAL)
}

/// Earlier attempts survive only in the words that rebot and the RetryFailed listener leave.
fn kind_of_pass(message: &str) -> Outcome {
    let failed_before = is_merged(message) && message.contains(r#"<span class="fail">FAIL</span>"#);
    if failed_before || message.contains("[RETRY] PASS") {
        Outcome::PassOnRetry
    } else if is_merged(message) || message.contains(" added from merged output.") {
        Outcome::PassMerged
    } else {
        Outcome::Pass
    }
}

fn is_merged(message: &str) -> bool {
    message.contains("New status:") && message.contains("re-executed and results merged")
}

/// Robot writes each test's status before the suite teardown runs, and never corrects it.
///
/// Unlike rebot, this does not let a skipping teardown hide a failure. One that a signal cut
/// has not made its checks, so it leaves neither a pass nor a failure.
pub fn apply_suite_teardown(test: &mut TestResult, teardown: &StatusElement) {
    let passed = matches!(test.outcome, Outcome::Pass | Outcome::PassOnRetry | Outcome::PassMerged);
    let is_cut = teardown.message == CUT_BY_SIGNAL && !test.outcome.shows_failure();
    let (outcome, heading) = match teardown.status {
        Status::Fail if passed && is_cut => (Outcome::NotRun, TEARDOWN_FAILED),
        Status::Fail if passed => (Outcome::Fail, TEARDOWN_FAILED),
        // An inner teardown was cut, and this one still ran and found something.
        Status::Fail if !is_cut && was_cut(TEARDOWN_FAILED, &test.message) => {
            (Outcome::Fail, TEARDOWN_FAILED)
        }
        Status::Skip if passed => (Outcome::Skip, "Skipped in parent suite teardown"),
        _ => return,
    };
    test.outcome = outcome;
    test.message = capped(&format!("{heading}:\n{}", teardown.message));
}

pub fn capped(message: &str) -> String {
    message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned()
}
