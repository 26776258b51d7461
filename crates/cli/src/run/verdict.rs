//! The last words of a run, and its exit code.

use std::path::Path;
use std::process::ExitCode;

use testsieve_core::run::{RobotOptions, State, TestOutcome};
use testsieve_core::selection::Selection;
use testsieve_core::time::spoken;
use testsieve_runner::{Summary, report};

use crate::terminal::count;

/// Some selected test had no rig, or a step of the whole run failed.
const INCOMPLETE: u8 = 3;
const FILTERED: &str = "Robot's options left it out";

/// A test that the user's own filter left out is owed, but nothing went wrong.
pub fn excuse_filtered(summary: &mut Summary, options: &RobotOptions) {
    let is_unreported =
        |test: &&mut TestOutcome| options.filters && test.note == testsieve_core::run::UNREPORTED;
    for test in summary.tests.iter_mut().filter(is_unreported) {
        (test.state, test.note) = (State::NotRun, FILTERED.into());
    }
}

pub fn exit_code(summary: &Summary, signal: Option<u8>) -> ExitCode {
    let is_stranded = |test: &TestOutcome| test.state == State::NotRun && test.note != FILTERED;
    ExitCode::from(match signal {
        _ if summary.count(State::Failed) + summary.count(State::Vanished) > 0 => 1,
        Some(signal) => 128 + signal,
        None if summary.step_failed || summary.tests.iter().any(is_stranded) => INCOMPLETE,
        None => 0,
    })
}

/// The first line, and the next if that only says where it failed: `Setup failed:`.
pub fn gist(message: &str) -> String {
    let mut lines = message.lines().filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default();
    let cause = lines.next().filter(|_| first.ends_with(':'));
    cause.map_or(first.into(), |cause| format!("{first} {cause}"))
}

pub fn lines(selection: &Selection, summary: &Summary, report: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for test in
        summary.tests.iter().filter(|test| test.class.is_some() || test.state == State::Vanished)
    {
        let class = test.class.map_or("vanished, and still owed", |class| class.phrase());
        let message = test.last_failure().map(|tried| gist(&tried.result.message));
        let details = message
            .as_deref()
            .into_iter()
            .chain([test.note.as_str()])
            .filter(|text| !text.is_empty());
        lines.push(format!("{class}: {}", test.test));
        lines.extend(details.map(|text| format!("    {text}")));
    }
    let not_run: Vec<&TestOutcome> =
        summary.tests.iter().filter(|test| test.state == State::NotRun).collect();
    for same in not_run.chunk_by(|a, b| a.note == b.note) {
        lines.push(format!(
            "not run, and still owed: {}, because {}",
            count(same.len(), "test"),
            same[0].note
        ));
    }
    let headline = report::headline(selection, summary);
    lines.push(format!("{}: {headline}, in {}", selection.product, spoken(summary.seconds)));
    lines.push(format!("Report: {}", report.display()));
    lines
}
