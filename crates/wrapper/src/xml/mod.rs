//! The coverage XML. `docs/coverage.xsd` is its schema.

mod read;
mod write;

pub use read::{XmlError, read};
pub use write::{delta, write};

/// Raised whenever an older release would misread a newer file.
pub const FORMAT: u32 = 2;
