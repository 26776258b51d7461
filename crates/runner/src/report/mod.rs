//! The run as one HTML file.
//!
//! Jenkins serves archived pages without scripts and inline styles, so the markup carries the
//! layout by itself, and the style sheet only adds polish.

mod review;
mod timeline;

use std::collections::BTreeMap;
use std::fs::File;

use maud::{DOCTYPE, Markup, html};
pub use review::Review;
use testsieve_client::Selected;
use testsieve_core::selection::{Proof, Selection, Skip};
use testsieve_core::suite::Outcome;
use testsieve_core::time::{self, spoken};
use testsieve_robot::{LoggedStep, LoggedSteps, read_steps};

use crate::Summary;
use crate::schedule::{State, TestOutcome, Try};

/// A page with the steps of more tests than this takes too long to open. Failures come first.
const MOST_TESTS_WITH_STEPS: usize = 2000;

pub fn word(state: State) -> &'static str {
    match state {
        State::Failed => "failed",
        State::Vanished => "vanished",
        State::Quarantined => "failed in quarantine",
        State::NotRun => "not run",
        State::Skipped => "skipped by Robot",
        State::Passed => "passed",
    }
}

/// Such as `3 failed, 12 passed, 40 skipped with proof`.
pub fn headline(selection: &Selection, summary: &Summary) -> String {
    let mut states: BTreeMap<State, usize> = BTreeMap::new();
    summary.tests.iter().for_each(|test| *states.entry(test.state).or_default() += 1);
    let ran = states.into_iter().map(|(state, count)| (count, word(state)));
    let others =
        [(selection.skip.len(), "skipped with proof"), (selection.deferred.len(), "deferred")];
    let counts = ran.chain(others).filter(|(count, _)| *count > 0);
    counts.map(|(count, word)| format!("{count} {word}")).collect::<Vec<_>>().join(", ")
}

pub fn page(selected: &Selected, summary: &Summary, has_log: bool) -> String {
    let (selection, began) = (&selected.selection, time::iso(time::micros(selected.began)));
    let mut tests: Vec<&TestOutcome> = summary.tests.iter().collect();
    tests.sort_by_key(|test| (test.state, test.class.is_none()));
    let mut steps = BTreeMap::<usize, LoggedSteps>::new();
    for tried in tests.iter().take(MOST_TESTS_WITH_STEPS).flat_map(|test| &test.attempts) {
        let read = || read_steps(File::open(summary.outputs.get(&tried.attempt)?).ok()?).ok();
        steps.entry(tried.attempt).or_insert_with(|| read().unwrap_or_default());
    }
    let fixtures: Vec<_> = steps.values().flat_map(|own| &own.failed_fixtures).collect();
    let numbered = || tests.iter().enumerate();
    let failures: Vec<_> = numbered().filter(|(_, test)| test.class.is_some()).collect();
    let owed: Vec<_> =
        tests.iter().filter(|test| matches!(test.state, State::Vanished | State::NotRun)).collect();
    let title = format!("{}: {}", selection.product, headline(selection, summary));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            (testsieve_report::head(&title, include_str!("style.css")))
            body {
                h1 { "Test run of " (selection.product) }
                p { big { strong { (headline(selection, summary)) } } }
                p { @match &selected.commit {
                    Some(commit) => { "Revision " code { (format!("{:.12}", commit.id)) } " " (commit.subject) ", by " (commit.author) "." }
                    None => "Uncommitted changes.",
                } }
                p {
                    "It began on " (minute(&began)) ", and took " (spoken(summary.seconds)) ". Selection " code { (selection.id) } "."
                    @if has_log { " Robot's " a href="log.html" { "log" } " has every detail." }
                }
                @if let Some(cause) = &selection.fallback { p { "Every test was selected: " (cause) } }
                @if let Some(cause) = &summary.stopped { p { strong { "It ended early: " } (cause) "." } }
                @for trouble in &summary.troubles { p.trouble.message { (trouble) } }
                @if !failures.is_empty() {
                    h2 { "Failures" }
                    (table(&["Test", "Class", "Result", "Rig", "Message"], html! {
                        @for (number, test) in failures { tr {
                            td { a href={ "#test-" (number) } { (test.test) } }
                            td { (test.class.map_or("", |class| class.phrase())) }
                            td { (mark(test.state)) @if !test.note.is_empty() { br; (test.note) } }
                            td { (test.last_failure().map_or("", |tried| &tried.rig)) }
                            td.message { (test.last_failure().map_or("", |tried| &tried.result.message)) }
                        } }
                    }))
                }
                @if !fixtures.is_empty() { h2 { "Failed suite setups and teardowns" } }
                @for (suite, fixture) in fixtures { h3 { (suite) } (steps_table(std::slice::from_ref(fixture))) }
                @if !owed.is_empty() || !selection.deferred.is_empty() {
                    h2 { "Still owed" }
                    (table(&["Test", "Result", "Why"], html! {
                        @for test in owed { tr { td { (test.test) } td { (mark(test.state)) } td.message { (test.note) } } }
                        @for test in &selection.deferred { tr { td { (test.test) } td { "deferred" } td { (test.reasons.first().and_then(|reason| reason.detail.as_deref()).unwrap_or_default()) } } }
                    }))
                }
                @if !summary.timeline.is_empty() { h2 { "Timeline" } (timeline::chart(summary)) }
                @if tests.iter().any(|test| !test.attempts.is_empty()) { h2 { "Tests" } }
                @for (number, test) in numbered().filter(|(_, test)| !test.attempts.is_empty()) {
                    details id={ "test-" (number) } open[test.class.is_some()] {
                        summary { (mark(test.state)) " " (test.test) }
                        @for tried in &test.attempts {
                            (attempt(tried, steps.get(&tried.attempt).filter(|_| number < MOST_TESTS_WITH_STEPS)))
                        }
                    }
                }
                @if !selection.skip.is_empty() { h2 { "Skipped with proof" } (skips(&selection.skip)) }
            }
        }
    };
    page.into_string()
}

fn table(heads: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll { table border="1" cellspacing="0" cellpadding="6" rules="rows" frame="hsides" width="100%" {
            thead align="left" { tr { @for head in heads { th scope="col" { (head) } } } }
            tbody valign="top" { (rows) }
        } }
    }
}

fn mark(state: State) -> Markup {
    let (sign, colour) = match state {
        State::Passed => ("✓", "#1a7f37"),
        State::Failed | State::Vanished => ("✗", "#cf222e"),
        _ => ("–", "#9a6700"),
    };
    html! { font color=(colour) { b { (sign) "\u{a0}" (word(state)) } } }
}

fn attempt(tried: &Try, steps: Option<&LoggedSteps>) -> Markup {
    let steps = steps.and_then(|steps| steps.of_tests.get(tried.place.0)?.get(tried.place.1));
    let state = match tried.result.outcome {
        Outcome::Fail => State::Failed,
        Outcome::Skip => State::Skipped,
        _ => State::Passed,
    };
    html! {
        blockquote {
            p {
                (mark(state)) " on " (tried.rig) " in " (spoken(tried.result.seconds))
                @if tried.rig_fault { "; the rig then failed its health check" }
                @if !tried.result.message.is_empty() { ": " span.message { (tried.result.message) } }
            }
            @if let Some(steps) = steps.filter(|steps| !steps.is_empty()) {
                (steps_table(steps))
            }
        }
    }
}

fn steps_table(steps: &[LoggedStep]) -> Markup {
    table(&["Step", "Result", "Technical log"], html! { @for own in steps { (step(own)) } })
}

fn minute(iso: &str) -> String {
    format!("{:.16} UTC", iso.replace('T', " "))
}

fn step(step: &LoggedStep) -> Markup {
    let state = match step.status.as_str() {
        "PASS" => State::Passed,
        "FAIL" => State::Failed,
        "SKIP" => State::Skipped,
        _ => State::NotRun,
    };
    html! {
        tr {
            td width="35%" {
                @if !step.kind.is_empty() { small { (step.kind) } " " }
                b { (step.name) }
                @for argument in &step.arguments { "\u{2003}" (argument) }
            }
            td width="12%" { (mark(state)) @if state != State::NotRun { br; small { (spoken(step.seconds)) } } }
            td { @if !step.log.is_empty() { pre { (step.log) } } }
        }
    }
}

fn skips(skips: &[Skip]) -> Markup {
    let same = |a: &Skip, b: &Skip| a.source == b.source && a.proof == b.proof;
    table(
        &["Tests", "Last clean pass"],
        html! {
            @for group in skips.chunk_by(same) { tr {
                td { @for skip in group { (skip.test) br; } }
                td { (proof(&group[0].proof)) }
            } }
        },
    )
}

fn proof(proof: &Proof) -> Markup {
    let is_web_link = ["http://", "https://"].iter().any(|start| proof.job_url.starts_with(start));
    html! {
        (minute(&proof.passed_at))
        @if let Some(revision) = &proof.revision { " on " code { (format!("{revision:.12}")) } }
        @if !proof.rig.is_empty() { ", rig " (proof.rig) }
        @if is_web_link { ", " a href=(proof.job_url) { "job" } }
        @if proof.by_coverage { br; "On another image; nothing that these tests execute has changed." }
        @if proof.superseded { br; "On a later revision." }
    }
}
