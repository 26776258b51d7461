//! Figures become a [`Page`] in [`views`]. A page is then written as HTML, text or CSV, so all
//! three show the same.

mod charts;
mod html;
mod markdown;
mod page;
mod plain;
pub mod views;

pub use html::head;
pub use html::{Site, sign_in};
pub use markdown::{summary, summary_of_run};
pub use page::Page;
pub use plain::{columns, printable};
