//! One revision across all products, or the search for one.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use testsieve_api::{MOST_CANDIDATES, Revision, RevisionQuery, RevisionReport, TestedSet};

use super::{failure, or_none};
use crate::page::{Block, Cell, Page, Table};

pub fn revision(report: &RevisionReport, query: &RevisionQuery) -> Page {
    let Some(revision) = &report.revision else { return search(query, &report.candidates) };
    let mut page = Page::new(title(revision), "revision");
    let branches: Vec<&str> = revision.branches.iter().map(|own| or_none(own)).collect();
    let author = Some(("Author", Cell::from(&revision.author))).filter(|it| !it.1.text.is_empty());
    let figures = [
        ("Branch", branches.join(", ").into()),
        ("First selected", Cell::time(&revision.selected_at)),
        ("Test sets", states(revision).into()),
    ];
    page.add(Block::Figures(author.into_iter().chain(figures).collect()));
    page.heading("Failed tests");
    page.add(failure::table(&revision.failures).or_say("No test has failed on this revision."));
    if revision.has_more_failures {
        page.text(format!(
            "These are the first {}. Each failed set has its own.",
            revision.failures.len()
        ));
    }
    page.heading("Test sets");
    page.add(Block::Table(matrix(revision)));
    page
}

pub fn title(revision: &Revision) -> String {
    let name = Cell::revision(revision.revision.as_deref()).text;
    format!("{name} {}", revision.subject).trim_end().into()
}

/// Such as `1 failed, 7 passed`.
pub fn states(revision: &Revision) -> String {
    let mut states: BTreeMap<_, usize> = BTreeMap::new();
    for own in &revision.sets {
        let cell = Cell::state_of_set(&own.counts);
        *states.entry((own.state, cell.text)).or_default() += 1;
    }
    let states = states.into_iter().map(|((_, word), count)| format!("{count} {word}"));
    states.collect::<Vec<_>>().join(", ")
}

pub fn matrix(revision: &Revision) -> Table {
    let names: BTreeSet<&str> = revision.sets.iter().map(|own| own.counts.set.as_str()).collect();
    let same_row =
        |a: &TestedSet, b: &TestedSet| (&a.product, &a.environment) == (&b.product, &b.environment);
    let row = |sets: &[TestedSet]| {
        let cell =
            |name: &&str| match sets.binary_search_by(|own| own.counts.set.as_str().cmp(name)) {
                Ok(at) => Cell::state_of_set(&sets[at].counts)
                    .linked("selection", &[("id", &sets[at].selection), ("set", name)]),
                Err(_) => Cell::default(),
            };
        let product = Cell::from(&sets[0].product).with([Cell::from(&sets[0].environment)]);
        [product].into_iter().chain(names.iter().map(cell)).collect()
    };
    let heads: Vec<&str> = ["Product"].into_iter().chain(names.iter().copied()).collect();
    let rows = revision.sets.chunk_by(same_row).map(row);
    Table { is_matrix: true, ..Table::new("revisions", &heads, rows) }
}

pub fn search_form(asked: &str) -> Markup {
    html! {
        form.controls action="./revision" role="search" {
            label { "A commit's id, subject or author" input type="search" name="id" value=(asked) size="32"; }
            button { "Find" }
        }
    }
}

fn search(query: &RevisionQuery, candidates: &[Revision]) -> Page {
    let mut page = Page::new("Revisions", "revision");
    page.add(Block::Controls(search_form(&query.id)));
    let row = |own: &Revision| {
        let branches: Vec<&str> = own.branches.iter().map(|own| or_none(own)).collect();
        vec![
            Cell::commit(own.revision.as_deref()),
            Cell::from(&own.subject),
            Cell::from(&own.author),
            branches.join(", ").into(),
            Cell::time(&own.selected_at),
        ]
    };
    let heads = ["Revision", "Subject", "Author", "Branch", "First selected"];
    page.add(Table::new("found", &heads, candidates.iter().map(row)).or_say(
        match query.id.trim() {
            "" => "No commit has been selected for yet.",
            _ => "No tested commit fits that. A push of several commits is tested at its last one.",
        },
    ));
    if candidates.iter().map(|own| own.branches.len()).sum::<usize>() >= MOST_CANDIDATES {
        page.text("These are the latest. Search to see others.");
    }
    page
}
