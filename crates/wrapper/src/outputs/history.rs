//! What one build cannot tell of an output: what it was made from if it was not made now, and
//! whether it comes out the same each time.

use serde::{Deserialize, Serialize};
use testsieve_core::Digest;

/// After so many changes without a cause, `build` warns.
const CHANGES_OF_AN_UNREPEATABLE_FILE: u8 = 2;

/// An output, as the build that last wrote it left it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Written {
    pub sha256: String,
    /// Of its name, without stamps.
    pub name: Digest,
    pub content: Digest,
    /// Of the listed artifacts.
    pub images: Digest,
    pub ingredients: Digest,
    pub changes_without_cause: u8,
    pub has_repeated: bool,
}

impl Written {
    /// For a file that was written again.
    pub fn after(mut self, earlier: Option<&Self>) -> Self {
        if let Some(earlier) = earlier {
            let is_same = self.content == earlier.content;
            let has_cause =
                (self.images, self.ingredients) != (earlier.images, earlier.ingredients);
            self.has_repeated = earlier.has_repeated || is_same;
            self.changes_without_cause =
                earlier.changes_without_cause.saturating_add((!is_same && !has_cause).into());
        }
        self
    }

    pub fn is_unrepeatable(&self) -> bool {
        !self.has_repeated && self.changes_without_cause >= CHANGES_OF_AN_UNREPEATABLE_FILE
    }
}
