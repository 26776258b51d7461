//! What was saved, whether it was safe, and where each revision stands.

use jiff::ToSpan;
use jiff::civil::Date;
use maud::html;
use testsieve_api::{Day, Report, Revision, Savings};
use testsieve_core::text::suggest;
use testsieve_core::time::grouped;

use super::{failure, or_none, revision, rig_name};
use crate::charts;
use crate::page::{Block, Cell, Page, Table, address};

const FEWEST_BARS: i32 = 14;
const MOST_BARS: i32 = 60;
const MOST_ESCAPES: usize = 100;
/// Older revisions are folded once so many sets are shown.
const OPEN_SETS: usize = 100;

pub fn overview(report: &Report) -> Page {
    let mut page = Page::new("Overview", "");
    let sum = |of: fn(&Savings) -> f64| report.products.iter().map(of).sum::<f64>() + 0.0;
    let (saved, spent) = (sum(|own| own.seconds_saved), sum(|own| own.seconds_spent));
    let (skipped, run) = (sum(|own| own.tests_skipped as f64), sum(|own| own.tests_run as f64));
    let checked = sum(|own| own.tests_skippable as f64);
    let checking = match checked > 0.0 {
        true => format!("in {} checked skips", grouped(checked as u64)),
        false => "no full run has checked yet".into(),
    };
    let since = report.days.first().map(|first| format!("since {}", first.day)).unwrap_or_default();
    if !report.products.is_empty() {
        page.add(Block::Figures(vec![
            ("Rig time saved", Cell::seconds(saved).with([Cell::from(&since)])),
            ("Rig time spent", Cell::seconds(spent).with([Cell::from(&since)])),
            (
                "Tests skipped",
                Cell::percent(skipped, skipped + run).with([format!(
                    "{} of {}",
                    grouped(skipped as u64),
                    grouped((skipped + run) as u64)
                )
                .into()]),
            ),
            ("Escapes", Cell::count(report.escapes.len()).with([checking.into()])),
        ]));
        page.add(Block::Chart(savings_chart(&report.days)));
    }
    let days = report.days.iter().rev().map(|day| {
        vec![
            day.day.as_str().into(),
            Cell::seconds(day.seconds_saved),
            Cell::seconds(day.seconds_spent),
        ]
    });
    let days = Table::new("days", &["Day", "Saved", "Spent"], days);
    page.add(Block::Table(Table { caption: "The same, day by day".into(), folded: true, ..days }));

    revisions(&mut page, report);
    escapes(&mut page, report, checked > 0.0);

    page.heading(format!("By product {since}").trim_end());
    let products = report.products.iter().map(|own| {
        let counts = [own.selections, own.tests_run, own.tests_skipped, own.tests_skippable]
            .map(Cell::count);
        let times = [own.seconds_saved, own.seconds_spent].map(Cell::seconds);
        [own.product.as_str().into()].into_iter().chain(counts).chain(times).collect()
    });
    let heads = [
        "Product",
        "Selections",
        "Tests run",
        "Skipped",
        "Run with proof",
        "Rig time saved",
        "Rig time spent",
    ];
    page.add(
        Table::new("products", &heads, products)
            .or_say("Products appear here with their first selection."),
    );
    page
}

fn escapes(page: &mut Page, report: &Report, is_checked: bool) {
    page.heading("Escapes");
    let escapes = report.escapes.iter().map(|escape| {
        vec![
            Cell::test(&escape.test, Some(&escape.product)),
            escape.product.as_str().into(),
            Cell::revision(escape.revision.as_deref())
                .in_selection(&escape.selection, &escape.test),
            rig_name(&escape.rig).into(),
            Cell::time(&escape.found_at),
        ]
    });
    if !report.escapes.is_empty() {
        page.text("These tests failed in a full run, and selection would have skipped them. Each is flaky, or depends on something that testsieve cannot see.");
    }
    let escapes = Table::new(
        "escapes",
        &["Test", "Product", "Revision", "Rig", "Found"],
        escapes.take(MOST_ESCAPES),
    );
    page.add(escapes.or_say(match is_checked {
        true => "None: no test that had proof has failed in a full run.",
        false => "No full run has checked a skip yet. Run `testsieve run --all` every night.",
    }));
    if report.escapes.len() > MOST_ESCAPES {
        page.text(format!("These are the latest {MOST_ESCAPES}. The JSON has all."));
    }
}

fn revisions(page: &mut Page, report: &Report) {
    let Report { branch, branches, revisions, .. } = report;
    let on = if branch.is_empty() { String::new() } else { format!(" on {branch}") };
    page.heading(&format!("Revisions{on}"));
    let unlisted = Some(branch).filter(|own| !branches.contains(own));
    page.add(Block::Controls(html! {
        @if !branches.is_empty() { div.controls #revisions {
            @if branches.len() > 1 || unlisted.is_some() {
                form.controls action="./#revisions" {
                    label { "Branch" select name="branch" {
                        @for own in unlisted.into_iter().chain(branches) { option value=(own) selected[own == branch] { (or_none(own)) } }
                    } }
                    button { "Show" }
                }
            }
            (revision::search_form(""))
        } }
    }));
    if branches.is_empty() {
        return page.add(Table::new("revisions", &[], []).or_say(
            "Nothing has been selected here yet. Run `testsieve build` and `testsieve run` for a product, with `TESTSIEVE_SERVER` set if you use a sidecar.",
        ));
    }
    if revisions.is_empty() && unlisted.is_some() {
        let known = branches.iter().map(String::as_str).filter(|own| !own.is_empty());
        return page
            .text(format!("Nothing has been selected on `{branch}`; {}", suggest(branch, known)));
    }
    let mut shown = 0;
    for own in revisions {
        page.add(section(own, shown >= OPEN_SETS));
        shown += own.sets.len();
    }
    if let Some(older) = report.older {
        let link = address("", &[("branch", branch), ("before", &older.to_string())]);
        page.add(Block::Controls(
            html! { p { a href={ (link) "#revisions" } rel="next" { "Older revisions" } } },
        ));
    }
    page.text("A skipped set has proof: an earlier clean pass. An owed one has no result yet, and a deferred one waits for room in a budget.");
    if revisions.iter().flat_map(|own| &own.sets).any(|own| own.counts.revoked > 0) {
        page.text(
            "A revoked set rested on a pass that has been withdrawn since, and is owed again.",
        );
    }
}

fn section(own: &Revision, folded: bool) -> Block {
    let facts = [own.author.clone(), Cell::time(&own.selected_at).text];
    let facts = Vec::from_iter(facts.into_iter().filter(|fact| !fact.is_empty())).join(", ");
    let link = Cell::commit(own.revision.as_deref()).link;
    let title = Cell { link, ..revision::title(own).into() }.with([format!(
        "{facts}: {}",
        revision::states(own)
    )
    .into()]);
    let mut blocks = vec![Block::Table(revision::matrix(own))];
    blocks.extend((!own.failures.is_empty()).then(|| Block::Table(failure::table(&own.failures))));
    if own.has_more_failures {
        let more = Cell { link: title.link.clone(), .."More tests have failed.".into() };
        blocks.push(Block::Text(vec![more]));
    }
    Block::Section { title, folded, blocks }
}

/// With as many days to a bar as it takes to fit them all.
fn savings_chart(days: &[Day]) -> maud::Markup {
    let dated: Vec<(Date, &Day)> =
        days.iter().filter_map(|day| Some((day.day.parse().ok()?, day))).collect();
    let Some(((first, _), (last, _))) = dated.first().zip(dated.last()) else { return html! {} };
    let span = (*last - *first).get_days() + 1;
    let step = [1, 7, 30].into_iter().find(|step| span <= step * MOST_BARS).unwrap_or(365);
    let count = ((span + step - 1) / step).max(FEWEST_BARS);
    let start = |slot: i32| last.saturating_sub(((count - slot) * step - 1).days()).to_string();
    let mut slots: Vec<(String, [f64; 2])> =
        (0..count).map(|slot| (start(slot), [0.0; 2])).collect();
    for (date, day) in &dated {
        let (_, [saved, spent]) =
            &mut slots[(count - 1 - (*last - *date).get_days() / step) as usize];
        (*saved, *spent) = (*saved + day.seconds_saved, *spent + day.seconds_spent);
    }
    charts::savings(
        &slots,
        &last.to_string(),
        &if step == 1 { "day".into() } else { format!("{step} days") },
    )
}
