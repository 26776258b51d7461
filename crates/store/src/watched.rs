//! The files of watched folders that have been taken in.

use anyhow::Result;
use testsieve_core::Digest;

use crate::Ledger;
use crate::sql::values;

impl Ledger<'_> {
    pub fn has_watched_file(&mut self, stamp: Digest) -> Result<bool> {
        let sql = "SELECT stamp FROM watched_files WHERE stamp = $1";
        Ok(self.0.first(sql, &values![stamp], |_| Ok(()))?.is_some())
    }

    pub fn add_watched_file(&mut self, stamp: Digest) -> Result<()> {
        self.0.insert("watched_files", [values![stamp]], "ON CONFLICT DO NOTHING")
    }
}
