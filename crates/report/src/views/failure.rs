//! The words for a failure: its message, since when it has failed, and what changed then.

use testsieve_api::{Breakage, FailedTest, Sighting};
use testsieve_core::text::gist;
use testsieve_core::{Reason, Why};

use crate::page::{Cell, Look, Table};

pub const NOTHING_CHANGED: &str =
    "Nothing that it is known to use changed in between, so it may be flaky.";

pub fn table(failures: &[FailedTest]) -> Table {
    let row = |own: &FailedTest| {
        let message = match own.breakage {
            Some(_) => own.message.clone(),
            None => gist(&own.message),
        };
        vec![
            Cell::test(&own.test, Some(&own.product)),
            Cell::from(&own.product).with([Cell::from(&own.environment)]),
            Cell::trouble(own.trouble).in_selection(&own.selection, &own.test),
            explained(&own.test, message, own.breakage.as_deref()),
        ]
    };
    Table::new("failures", &["Test", "Product", "State", "Message"], failures.iter().map(row))
}

pub fn explained(test: &str, message: String, breakage: Option<&Breakage>) -> Cell {
    let cell = Cell { look: Look::Message, ..message.into() };
    let Some(Breakage { last_good, first_bad, changes }) = breakage else { return cell };
    let seen = |label: &str, Sighting { selection, commit }: &Sighting| {
        let text = format!("{label}: {:.12} {}", commit.id, commit.subject);
        Cell::from(text.trim_end()).in_selection(selection, test)
    };
    let good = last_good.as_ref().map(|good| seen("Last good", good));
    let good = good.unwrap_or("No recent revision is known to have been good.".into());
    let changed = changes.iter().flatten().map(|change| format!("Changed: {}", change_of(change)));
    let nothing = changes.as_ref().filter(|it| it.is_empty()).map(|_| NOTHING_CHANGED.to_owned());
    cell.with([good, seen("First bad", first_bad)]).with(changed.chain(nothing).map(Cell::from))
}

/// What a reason says has changed, without saying so once more.
pub fn change_of(reason: &Reason) -> String {
    match (reason.kind, &reason.path, &reason.detail) {
        (Why::FunctionChanged | Why::DataChanged, Some(path), Some(name)) => {
            format!("{name} in {path}")
        }
        (Why::TestChanged, Some(path), Some(clause)) if clause.starts_with("which ") => {
            format!("{path}, {clause}")
        }
        (Why::ProductChanged | Why::TestChanged, Some(path), Some(detail)) => {
            format!("{path} ({detail})")
        }
        (Why::ProductChanged | Why::TestChanged, Some(text), None)
        | (Why::ProductChanged | Why::TestChanged, None, Some(text)) => text.clone(),
        _ => reason.to_string(),
    }
}

/// Why a test ran. The earlier failure behind that may have been another test's.
pub fn reason(reason: &Reason) -> String {
    let time = || Cell::time(reason.detail.as_deref().unwrap_or_default()).text;
    match reason.kind {
        Why::Failed => format!("it runs again after a failure in its suite, on {}", time()),
        Why::Expired => reason.clone().with(time()).to_string(),
        _ => reason.to_string(),
    }
}
