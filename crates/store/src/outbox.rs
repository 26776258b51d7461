//! What waits to be published as Eiffel events.

use anyhow::{Context, Result};
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::values;

pub struct OutboxRow {
    pub id: i64,
    /// How many of its events the broker has confirmed, or refused for good.
    pub confirmed: usize,
    pub sender: String,
    pub leased_until: Micros,
}

impl Ledger<'_> {
    pub fn add_notice(&mut self, json: &str) -> Result<()> {
        let sql = "SELECT coalesce(max(id), 0) + 1 FROM eiffel_outbox";
        let id = self.0.first(sql, &[], |row| row.get(0))?.unwrap_or(1_i64);
        self.0.insert("eiffel_outbox", [values![id, 0_i64, "", 0_i64]], "")?;
        self.0.insert("eiffel_notices", [values![id, json]], "")
    }

    /// The oldest row after the one with this id.
    pub fn next_in_outbox(&mut self, after: i64) -> Result<Option<OutboxRow>> {
        let sql = "SELECT * FROM eiffel_outbox WHERE id > $1 ORDER BY id LIMIT 1";
        self.0.first(sql, &values![after], |row| {
            Ok(OutboxRow {
                id: row.get(0)?,
                confirmed: row.get::<i64>(1)? as usize,
                sender: row.get(2)?,
                leased_until: row.get(3)?,
            })
        })
    }

    pub fn notice(&mut self, id: i64) -> Result<String> {
        let sql = "SELECT json FROM eiffel_notices WHERE id = $1";
        let notice = self.0.first(sql, &values![id], |row| row.get(0));
        notice?.context("a notice of the outbox is missing")
    }

    pub fn update_outbox(&mut self, row: &OutboxRow) -> Result<()> {
        let sql =
            "UPDATE eiffel_outbox SET confirmed = $2, sender = $3, leased_until = $4 WHERE id = $1";
        self.0.execute(sql, &values![row.id, row.confirmed as i64, &row.sender, row.leased_until])
    }

    pub fn remove_notice(&mut self, id: i64) -> Result<()> {
        self.0.execute("DELETE FROM eiffel_outbox WHERE id = $1", &values![id])?;
        self.0.execute("DELETE FROM eiffel_notices WHERE id = $1", &values![id])
    }

    pub fn count_outbox(&mut self) -> Result<i64> {
        self.count("eiffel_outbox")
    }
}
