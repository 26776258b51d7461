//! One function for each page.

mod comparison;
pub(crate) mod failure;
mod fixes;
mod overview;
mod revision;
mod selection;
mod test;

pub use comparison::{comparison, refused_comparison};
pub use fixes::fixes;
pub use overview::overview;
pub use revision::revision;
pub use selection::selection;
pub use test::test;

use crate::page::{Cell, Page};

pub fn not_found(home: &str) -> Page {
    let mut page = Page::new("There is no such page", "none");
    page.text(Cell { link: Some(home.into()), .."Go to the overview".into() });
    page
}

pub fn problem(cause: &str) -> Page {
    let mut page = Page::new("This page cannot be shown", "none");
    page.text(cause);
    page
}

/// Imported results may have no product, and a detached checkout has no branch.
fn or_none(name: &str) -> &str {
    if name.is_empty() { "(none)" } else { name }
}

/// `run` calls the rig so when it is given no name.
fn rig_name(rig: &str) -> &str {
    if rig.is_empty() { "local" } else { rig }
}
