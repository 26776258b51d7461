//! Named tokens. Only their hashes are stored.

use anyhow::Result;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::values;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TokenRow {
    pub name: String,
    pub hash: String,
    pub writes: bool,
    pub created_at: Micros,
}

impl Ledger<'_> {
    pub fn tokens(&mut self) -> Result<Vec<TokenRow>> {
        self.0.all("SELECT name, hash, writes, created_at FROM tokens ORDER BY name", &[], |row| {
            Ok(TokenRow {
                name: row.get(0)?,
                hash: row.get(1)?,
                writes: row.get::<i64>(2)? != 0,
                created_at: row.get(3)?,
            })
        })
    }

    pub fn add_token(&mut self, token: &TokenRow) -> Result<()> {
        self.0.insert(
            "tokens",
            [values![&token.name, &token.hash, i64::from(token.writes), token.created_at]],
            "",
        )
    }

    pub fn remove_token(&mut self, name: &str) -> Result<()> {
        self.0.execute("DELETE FROM tokens WHERE name = $1", &values![name])
    }
}
