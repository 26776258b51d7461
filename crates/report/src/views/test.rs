//! One test's history, or the search for one.

use maud::html;
use testsieve_api::{PastResult, TestReport};
use testsieve_core::suite::Outcome;
use testsieve_core::time::spoken;
use testsieve_history::overview::SetState;

use super::or_none;
use crate::charts;
use crate::page::{Block, Cell, Page, Table, address};

pub fn test(report: &TestReport) -> Page {
    if let Some(candidates) = &report.candidates {
        return search(&report.test, candidates);
    }
    let mut page = Page::new(&report.test, "test");
    page.add(Block::Controls(html! {
        @if report.products.len() > 1 {
            p.controls { @for product in &report.products {
                a href=(address("test", &[("name", &report.test), ("product", product)]))
                    aria-current=[(*product == report.product).then_some("true")] { (or_none(product)) }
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
            (Cell::time(&own.at).text, own.seconds, own.outcome == Outcome::Fail, own.rig.as_str())
        })
        .collect();
    if timed.len() > 1 {
        page.add(Block::Chart(charts::durations(&timed)));
    }

    page.heading("By rig");
    let rigs = report.rigs.iter().map(|own| {
        let counts = [own.runs, own.failures, own.flaky_failures].map(Cell::count);
        let median = own.median_seconds.map_or("–".into(), Cell::seconds);
        [or_none(&own.rig).into()].into_iter().chain(counts).chain([median]).collect()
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
        report.results.iter().map(result),
    );
    page.add(
        results.or_say("There are none. They come with `testsieve run` or `testsieve record`."),
    );
    page
}

fn result(own: &PastResult) -> Vec<Cell> {
    let (state, word) = match own.outcome {
        Outcome::Pass | Outcome::PassMerged => (SetState::Passed, "passed"),
        Outcome::PassOnRetry => (SetState::Owed, "passed on retry"),
        Outcome::Fail => (SetState::Failed, "failed"),
        Outcome::Skip => (SetState::Skipped, "skipped by Robot"),
        Outcome::NotRun => (SetState::Owed, "not run"),
    };
    let is_commit =
        own.build.len() >= 32 && own.build.starts_with(|first: char| first.is_ascii_hexdigit());
    let build = match own.build.as_str() {
        "" => "rig fault".into(),
        build if is_commit => Cell::revision(Some(build)),
        build => Cell::code(build),
    };
    vec![
        Cell::time(&own.at),
        match &own.revoked {
            Some(cause) => Cell::revoked().with([Cell::from(&**cause)]),
            None => Cell { text: word.into(), ..Cell::state(state) },
        },
        Cell::seconds(own.seconds),
        Cell::from(&own.rig).with([Cell::from(&own.environment)]),
        own.selection
            .iter()
            .fold(build, |build, id| build.linked("selection", &[("id", id)]))
            .with(Cell::job(&own.job_url)),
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
