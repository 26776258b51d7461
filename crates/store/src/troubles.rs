//! The tests of each selection that ended with anything but a clean pass.

use anyhow::Result;
use testsieve_history::overview::Trouble;

use crate::sql::{MOST_KEY_BYTES, values};
use crate::{Ledger, from_word, word};

#[derive(Debug, Clone, PartialEq)]
pub struct TroubleRow {
    pub test: String,
    /// Empty if it is not known.
    pub set: String,
    pub trouble: Trouble,
    pub message: String,
}

impl Ledger<'_> {
    /// By test and set.
    pub fn troubles(&mut self, selection: &str) -> Result<Vec<TroubleRow>> {
        let sql = "SELECT * FROM troubles WHERE selection = $1 ORDER BY test, test_set";
        self.0.all(sql, &values![selection], |row| {
            let trouble = from_word(row.text(3)?)?;
            Ok(TroubleRow { test: row.get(1)?, set: row.get(2)?, trouble, message: row.get(4)? })
        })
    }

    pub fn save_troubles<'r>(
        &mut self,
        selection: &str,
        rows: impl Iterator<Item = &'r TroubleRow>,
    ) -> Result<()> {
        let storable = rows.filter(|row| {
            row.test.len() + row.set.len() <= MOST_KEY_BYTES && !row.test.contains('\0')
        });
        let rows: Vec<_> =
            storable.map(|row| Ok((row, word(row.trouble)?))).collect::<Result<_>>()?;
        self.0.insert(
            "troubles",
            rows.iter().map(|(row, word)| values![selection, &row.test, &row.set, word, &row.message]),
            "ON CONFLICT (selection, test, test_set) DO UPDATE SET trouble = excluded.trouble, message = excluded.message",
        )
    }

    pub fn remove_trouble(&mut self, selection: &str, test: &str) -> Result<()> {
        let sql = "DELETE FROM troubles WHERE selection = $1 AND test = $2";
        self.0.execute(sql, &values![selection, test])
    }
}
