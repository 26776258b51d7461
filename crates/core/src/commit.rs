//! What people know a revision by.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    /// Empty if the ledger knows only the id.
    pub subject: String,
    /// The name alone, without an address.
    pub author: String,
}

impl Commit {
    pub fn new(id: &str, subject: &str, author: &str) -> Self {
        let [subject, author] = [subject, author].map(|text| format!("{:.200}", text.trim()));
        Self { id: id.into(), subject, author }
    }
}
