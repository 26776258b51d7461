//! The pages, each with the figures behind it.

use testsieve_api::{
    Backend, ComparisonQuery, Error, ReportQuery, RevisionQuery, SelectionQuery, TestQuery,
};
use testsieve_report::views;

use crate::endpoint::Endpoint;

pub fn endpoints() -> [Endpoint; 12] {
    [
        Endpoint::query(
            "/v1/report",
            "Savings, escapes, recent revisions and costs",
            |session, query: ReportQuery| session.report(&query),
        ),
        Endpoint::query(
            "/v1/report/selection",
            "A stored selection, with its results",
            |session, query: SelectionQuery| session.selection_report(&query),
        ),
        Endpoint::markdown(
            "/v1/report/summary",
            "The same in a few lines, for a review's comment",
            |session, query: SelectionQuery, site| {
                Ok(testsieve_report::summary(&session.selection_report(&query)?, site))
            },
        ),
        Endpoint::query(
            "/v1/report/revision",
            "A revision's test sets and failures",
            |session, query: RevisionQuery| session.revision_report(&query),
        ),
        Endpoint::query(
            "/v1/report/test",
            "A test's recent results",
            |session, query: TestQuery| session.test_report(&query),
        ),
        Endpoint::query(
            "/v1/report/comparison",
            "The time to the last result, in two periods",
            |session, query: ComparisonQuery| session.comparison(&query),
        ),
        Endpoint::page("/", "The dashboard", |session, query: ReportQuery| {
            Ok(views::overview(&session.report(&query)?))
        }),
        Endpoint::page("/fix", "What to fix next", |session, query: ReportQuery| {
            Ok(views::fixes(&session.report(&query)?))
        }),
        Endpoint::page(
            "/revision",
            "A revision's page, or the search for one",
            |session, query: RevisionQuery| {
                Ok(views::revision(&session.revision_report(&query)?, &query))
            },
        ),
        Endpoint::page("/selection", "A selection's page", |session, query: SelectionQuery| {
            let query = SelectionQuery { page: query.page.or(Some(1)), ..query };
            Ok(views::selection(&session.selection_report(&query)?, &query))
        }),
        Endpoint::page(
            "/test",
            "A test's page, or the search for one",
            |session, query: TestQuery| Ok(views::test(&session.test_report(&query)?)),
        ),
        Endpoint::page("/compare", "Two periods compared", |session, query: ComparisonQuery| {
            match session.comparison(&query) {
                Err(Error::Invalid(cause)) => Ok(views::refused_comparison(&query, &cause)),
                comparison => Ok(views::comparison(&comparison?, Some(&query))),
            }
        }),
    ]
}
