//! Why each test of a selection ran, or on which pass its skip rests.

use maud::html;
use testsieve_api::{DecidedTest, SelectionQuery, SelectionReport};
use testsieve_core::selection::Proof;
use testsieve_history::overview::SetState;

use super::{failure, or_none, rig_name};
use crate::page::{Block, Cell, Page, Table, address};

const TESTS_ON_A_PAGE: usize = 500;

/// With no `page` in the query, it has all tests.
pub fn selection(report: &SelectionReport, query: &SelectionQuery) -> Page {
    let mut page = Page::new(format!("Selection for {}", report.product), "");
    let mut figures = vec![
        ("Revision", Cell::commit(report.revision.as_deref()).with([Cell::from(&report.subject)])),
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
    let is_chosen = |own: &DecidedTest| query.test.as_ref() == Some(&own.test);
    let of_chosen = report.tests.iter().position(is_chosen).map(|at| at / TESTS_ON_A_PAGE + 1);
    let current = query.page.map(|number| of_chosen.unwrap_or(number).clamp(1, pages.max(1)));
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
    let chosen = shown.iter().position(is_chosen);
    page.add(Table { chosen, ..Table::new("tests", &["Test", "State", "Why"], rows) }.or_say(
        "The ledger knows no tests here, so all of them were to run. Send each build with `testsieve build` before you select by its revision.",
    ));
    if pages > 1 {
        page.add(Block::Controls(controls));
    }
    page
}

fn outcome(test: &DecidedTest) -> Cell {
    Cell::state_of_test(test).with(Cell::job(&test.job_url))
}

fn why(test: &DecidedTest) -> Cell {
    let told = (!test.message.is_empty() || test.breakage.is_some())
        .then(|| failure::explained(&test.test, test.message.clone(), test.breakage.as_deref()));
    let start = if told.is_some() { "Why it ran: " } else { "" };
    let reasons = test.reasons.iter().map(|it| format!("{start}{}", failure::reason(it)).into());
    let mut lines: Vec<Cell> = told.into_iter().chain(reasons).collect();
    lines.extend(test.revoked.iter().map(|cause| format!("Its pass is revoked: {cause}").into()));
    if let Some(proof) = &test.proof {
        if test.state == SetState::Failed {
            lines.push("An escape: it would have been skipped.".into());
        }
        lines.extend(
            test.proof_revoked.iter().map(|cause| format!("Its proof is revoked: {cause}").into()),
        );
        lines.extend(proof_lines(proof, &test.test));
    }
    let mut lines = lines.into_iter();
    lines.next().unwrap_or_default().with(lines)
}

fn proof_lines(proof: &Proof, test: &str) -> impl Iterator<Item = Cell> {
    let (time, revision) =
        (Cell::time(&proof.passed_at).text, Cell::revision(proof.revision.as_deref()).text);
    let pass = Cell::from(format!("Passed {time} on {revision}, rig {}", rig_name(&proof.rig)))
        .in_selection(&proof.selection, test);
    let carried =
        proof.by_coverage.then(|| "On another image; nothing that it executes has changed.".into());
    [pass].into_iter().chain(carried).chain(Cell::job(&proof.job_url))
}
