//! What a status and its message prove about a test.

use testsieve_core::suite::{MOST_MESSAGE_BYTES, Outcome, TestResult};

/// Robot's whole message for a keyword that a signal ended.
const CUT_BY_SIGNAL: &str = "Execution terminated by signal";
const SETUP_FAILED: &str = "Parent suite setup failed";
const TEARDOWN_FAILED: &str = "Parent suite teardown failed";
const MERGED_FAILURE: &str = r#"<span class="fail">FAIL</span>"#;
const RETRIED: &str = "[RETRY] PASS";
const ADDED_BY_MERGE: &str = " added from merged output.";
const NEW_STATUS: &str = "New status:";
const MERGED: &str = "re-executed and results merged";
/// All that counts wherever in a message it stands.
const SIGNS: [&str; 5] = [MERGED_FAILURE, RETRIED, ADDED_BY_MERGE, NEW_STATUS, MERGED];
/// No sign is longer.
const SIGN_BYTES: usize = 64;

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

/// A message of any length in little memory: its start, and then the signs that stand in it. Without
/// those, a long pass on retry would read as a clean one.
#[derive(Default)]
pub struct Message {
    start: String,
    /// The end of the pieces so far, once they are more than the start.
    end: Option<String>,
    signs: [bool; SIGNS.len()],
}

impl Message {
    /// More than is ever shown, so that the signs are not.
    const START_BYTES: usize = 2 * MOST_MESSAGE_BYTES;

    pub fn push(&mut self, piece: &str) {
        let room = Self::START_BYTES - self.start.len();
        let mut end = match self.end.take() {
            Some(end) => end + piece,
            None if piece.len() <= room => return self.start.push_str(piece),
            None => {
                let so_far = self.start.clone() + piece;
                self.start.push_str(&piece[..piece.floor_char_boundary(room)]);
                so_far
            }
        };
        for (is_there, sign) in self.signs.iter_mut().zip(SIGNS) {
            *is_there |= memchr::memmem::find(end.as_bytes(), sign.as_bytes()).is_some();
        }
        end.drain(..end.floor_char_boundary(end.len().saturating_sub(SIGN_BYTES)));
        self.end = Some(end);
    }

    pub fn finish(mut self) -> String {
        let found = SIGNS.into_iter().zip(self.signs).filter(|(_, is_there)| *is_there);
        self.start.extend(found.flat_map(|(sign, _)| ["\n", sign]));
        self.start
    }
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
    let failed_before = is_merged(message) && message.contains(MERGED_FAILURE);
    if failed_before || message.contains(RETRIED) {
        Outcome::PassOnRetry
    } else if is_merged(message) || message.contains(ADDED_BY_MERGE) {
        Outcome::PassMerged
    } else {
        Outcome::Pass
    }
}

fn is_merged(message: &str) -> bool {
    message.contains(NEW_STATUS) && message.contains(MERGED)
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
    message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)].to_owned()
}
