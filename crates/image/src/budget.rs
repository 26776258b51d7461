//! Keeps the work on a file in proportion to its size.

use std::cell::Cell;

/// Sections, segments and names may overlap, so a small damaged file can describe endless work.
pub struct Budget(Cell<usize>);

impl Budget {
    /// Real files reach each byte a few times: through segments, sections and shared names.
    pub fn for_file(bytes: &[u8]) -> Self {
        Self(Cell::new(bytes.len().saturating_mul(16)))
    }

    /// Returns `None` once the budget is used up.
    #[must_use]
    pub fn spend(&self, bytes: usize) -> Option<()> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
    }
}
