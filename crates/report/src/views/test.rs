//! One test's history, or the search for one.

use maud::html;
use testsieve_api::{PastResult, TestReport};
use testsieve_core::suite::Outcome;
use testsieve_core::time::spoken;
use testsieve_history::overview::{SetState, Trouble};

use super::{or_none, rig_name};
use crate::charts;
use crate::page::{Block, Cell, Page, Table, address};

pub fn test(report: &TestReport) -> Page {
    if let Some(candidates) = &report.candidates {
        return search(&report.test, candidates);
    }
    let mut page = Page::new(&report.test, "test");
    page.add(Block::Controls(html! {
        @if report.products.len() > 1 {
            p.controls { @for (product, status) in &report.statuses {
                a href=(address("test", &[("name", &report.test), ("product", product)]))
                    aria-current=[(*product == report.product).then_some("true")] { (or_none(product)) ": " (status.word()) }
            } }
        }
    }));
    let (runs, failures) =
        report.rigs.iter().fold((0, 0), |sums, rig| (sums.0 + rig.runs, sums.1 + rig.failures));
    let trend = report.slower.as_ref().map_or("no rise".into(), |slower| {
        Cell::from("slower").with([format!(
            "{} in place of {}",
            spoken(slower.seconds),
            spoken(slower.usual_seconds)
        )
        .into()])
    });
    page.add(Block::Figures(vec![
        ("Product", or_none(&report.product).into()),
        ("Status", Cell::from(report.status.word()).with(["over its last ten runs".into()])),
        ("Failures", format!("{failures} of {runs}").into()),
        ("Duration", trend),
    ]));
    let timed = report
        .results
        .iter()
        .rev()
        .filter(|own| !matches!(own.outcome, Outcome::Skip | Outcome::NotRun));
    let timed: Vec<_> = timed
        .map(|own| {
            (
                Cell::time(&own.at).text,
                own.seconds,
                matches!(own.outcome, Outcome::Fail | Outcome::PassOnRetry),
                own.rig.as_str(),
            )
        })
        .collect();
    if timed.len() > 1 {
        page.add(Block::Chart(charts::durations(&timed)));
    }

    page.heading("By rig");
    let rigs = report.rigs.iter().map(|own| {
        let counts = [own.runs, own.failures, own.flaky_failures].map(Cell::count);
        let median = own.median_seconds.map_or("–".into(), Cell::seconds);
        let name = report.results.iter().find(|it| it.rig == own.rig).map_or("", rig_of);
        [name.into()].into_iter().chain(counts).chain([median]).collect()
    });
    let heads = ["Rig", "Runs", "Failures", "Flaky failures", "Median pass"];
    page.add(
        Table::new("rigs", &heads, rigs)
            .or_say("It has neither passed nor failed on this product."),
    );

    if report.rigs.iter().any(|rig| rig.flaky_failures > 0) {
        page.text("A failure is flaky if the test also passed on that build.");
    }

    page.heading("Latest results");
    let results = Table::new(
        "results",
        &["When", "Result", "Duration", "Rig", "Build", "Message"],
        report.results.iter().map(|own| result(own, &report.test)),
    );
    page.add(
        results.or_say("There are none. They come with `testsieve run` or `testsieve record`."),
    );
    page
}

/// A result without a selection was imported, or found in a folder.
fn rig_of(result: &PastResult) -> &str {
    if result.rig.is_empty() && result.selection.is_none() {
        "unknown"
    } else {
        rig_name(&result.rig)
    }
}

fn result(own: &PastResult, test: &str) -> Vec<Cell> {
    let outcome = match (own.outcome, &own.revoked) {
        (_, Some(cause)) => Cell::revoked().with([Cell::from(&**cause)]),
        (Outcome::Pass | Outcome::PassMerged, _) => Cell::state(SetState::Passed),
        (Outcome::PassOnRetry, _) => Cell::trouble(Trouble::PassedOnRetry),
        (Outcome::Fail, _) if own.is_quarantined => Cell::trouble(Trouble::Quarantined),
        (Outcome::Fail, _) => Cell::trouble(Trouble::Failed),
        (Outcome::Skip, _) => Cell::trouble(Trouble::SkippedByRobot),
        (Outcome::NotRun, _) => Cell { text: "not run".into(), ..Cell::state(SetState::Owed) },
    };
    // The ledger makes up such a name for a build that has none.
    let is_digest = own.build.parse::<testsieve_core::Digest>().is_ok();
    let build = match &own.selection {
        _ if own.build.is_empty() => "rig fault".into(),
        Some(_) => Cell::commit(own.revision.as_deref()),
        None if is_digest => "unknown".into(),
        None => Cell::code(&own.build),
    };
    vec![
        Cell::time(&own.at),
        own.selection.iter().fold(outcome, |outcome, id| outcome.in_selection(id, test)),
        Cell::seconds(own.seconds),
        Cell::from(rig_of(own)).with([Cell::from(&own.environment)]),
        build.with(Cell::job(&own.job_url)),
        Cell::from(&own.message),
    ]
}

fn search(name: &str, candidates: &[String]) -> Page {
    let mut page = Page::new("Tests", "test");
    page.add(Block::Controls(html! {
        form.controls action="./test" role="search" {
            label { "Any part of a name" input type="search" name="name" value=(name) size="40"; }
            button { "Find" }
        }
    }));
    let found =
        Table::new("tests", &["Test"], candidates.iter().map(|test| vec![Cell::test(test, None)]));
    page.add(found.or_say(match name.trim() {
        "" => "No test has a result yet. They come with `testsieve run`, `testsieve record` or `testsieve history import`.",
        _ => "No test with a result has that in its name. Try a shorter part.",
    }));
    if candidates.len() >= testsieve_api::MOST_CANDIDATES {
        page.text(format!(
            "These are the first {}. Give more of the name to see others.",
            candidates.len()
        ));
    }
    page
}
