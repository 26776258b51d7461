//! Why each test of a selection ran, or on which pass its skip rests.

use maud::html;
use testsieve_api::{DecidedTest, SelectionQuery, SelectionReport};
use testsieve_core::selection::Proof;
use testsieve_history::overview::SetState;

use super::or_none;
use crate::page::{Block, Cell, Page, Table, address};

const TESTS_ON_A_PAGE: usize = 500;

/// With no `page` in the query, it has all tests.
pub fn selection(report: &SelectionReport, query: &SelectionQuery) -> Page {
    let mut page = Page::new(format!("Selection for {}", report.product), "");
    let mut figures = vec![
        ("Revision", Cell::revision(report.revision.as_deref())),
        ("Branch", or_none(&report.branch).into()),
        ("Selected", Cell::time(&report.selected_at)),
    ];
    figures.extend(
        (!report.environment.is_empty()).then(|| ("Environment", Cell::from(&report.environment))),
    );
    page.add(Block::Figures(figures));
    page.add(Block::Text(vec!["Its id is ".into(), Cell::code(&report.id), ".".into()]));
    let sets = report.sets.iter().map(|own| {
        let name =
            Cell::from(&own.set).linked("selection", &[("id", &report.id), ("set", &own.set)]);
        let counts = [own.run, own.failed, own.owed, own.deferred, own.skipped, own.revoked]
            .map(Cell::count);
        [name, Cell::state_of_set(own)].into_iter().chain(counts).collect()
    });
    let sets = Table::new(
        "sets",
        &["Test set", "State", "Selected", "Failures", "Owed", "Deferred", "Skipped", "Revoked"],
        sets,
    );
    page.add(Block::Table(Table {
        caption: "Its test sets".into(),
        folded: query.set.is_some(),
        ..sets
    }));

    page.heading(&query.set.as_ref().map_or("Tests".into(), |set| format!("Tests of {set}")));
    let pages = report.tests.len().div_ceil(TESTS_ON_A_PAGE);
    let current = query.page.map(|number| number.clamp(1, pages.max(1)));
    let link = |number: usize| {
        let number = number.to_string();
        let query = [("id", report.id.as_str()), ("page", &number)]
            .into_iter()
            .chain(query.set.as_deref().map(|set| ("set", set)));
        address("selection", &query.collect::<Vec<_>>())
    };
    let controls = html! {
        p.controls {
            @if query.set.is_some() { a href=(address("selection", &[("id", &report.id)])) { "All sets" } }
            @if let Some(current) = current.filter(|_| pages > 1) {
                @if current > 1 { a href=(link(current - 1)) rel="prev" { "Previous" } }
                span { "Page " (current) " of " (pages) }
                @if current < pages { a href=(link(current + 1)) rel="next" { "Next" } }
            }
        }
    };
    page.add(Block::Controls(controls.clone()));
    let shown = current
        .and_then(|number| report.tests.chunks(TESTS_ON_A_PAGE).nth(number - 1))
        .unwrap_or(&report.tests);
    let rows = shown
        .iter()
        .map(|test| vec![Cell::test(&test.test, Some(&report.product)), outcome(test), why(test)]);
    page.add(Table::new("tests", &["Test", "State", "Why"], rows).or_say(
        "The ledger knows no tests here, so all of them were to run. Send each build with `testsieve build` before you select by its revision.",
    ));
    if pages > 1 {
        page.add(Block::Controls(controls));
    }
    page
}

fn outcome(test: &DecidedTest) -> Cell {
    let state = if test.has_lost_its_pass() { Cell::revoked() } else { Cell::state(test.state) };
    state.with(Cell::job(&test.job_url))
}

fn why(test: &DecidedTest) -> Cell {
    let mut lines: Vec<Cell> =
        test.reasons.iter().map(|reason| reason.to_string().into()).collect();
    lines.extend(test.revoked.iter().map(|cause| format!("Its pass is revoked: {cause}").into()));
    if let Some(proof) = &test.proof {
        if test.state == SetState::Failed {
            lines.push("An escape: it would have been skipped.".into());
        }
        lines.extend(
            test.proof_revoked.iter().map(|cause| format!("Its proof is revoked: {cause}").into()),
        );
        lines.extend(proof_lines(proof));
    }
    lines.extend((!test.message.is_empty()).then(|| format!("Message: {}", test.message).into()));
    let mut lines = lines.into_iter();
    lines.next().unwrap_or_default().with(lines)
}

fn proof_lines(proof: &Proof) -> impl Iterator<Item = Cell> {
    let rig = if proof.rig.is_empty() { String::new() } else { format!(", rig {}", proof.rig) };
    let (time, revision) =
        (Cell::time(&proof.passed_at).text, Cell::revision(proof.revision.as_deref()).text);
    let pass = Cell::from(format!("Passed {time} on {revision}{rig}"))
        .linked("selection", &[("id", &proof.selection)]);
    let carried =
        proof.by_coverage.then(|| "On another image; nothing that it executes has changed.".into());
    [pass].into_iter().chain(carried).chain(Cell::job(&proof.job_url))
}
