//! One function for each page.

mod comparison;
mod fixes;
mod overview;
mod selection;
mod test;

pub use comparison::{comparison, refused_comparison};
pub use fixes::fixes;
pub use overview::overview;
pub use selection::selection;
pub use test::test;

use crate::page::Page;

pub fn problem(cause: &str) -> Page {
    let mut page = Page::new("This page cannot be shown", "none");
    page.text(cause);
    page
}

/// Imported results may have no product, and a detached checkout has no branch.
fn or_none(name: &str) -> &str {
    if name.is_empty() { "(none)" } else { name }
}
