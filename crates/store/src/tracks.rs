//! What was learned from the history: of each test, and as fitted models.

use anyhow::Result;

use crate::Ledger;
use crate::sql::{MOST_KEY_BYTES, values};

impl Ledger<'_> {
    /// Visits the test, track and memory of the scope's own row, and of those that start with `prefix`.
    pub fn each_track(
        &mut self,
        scope: &str,
        prefix: &str,
        mut visit: impl FnMut(&str, &str, &str),
    ) -> Result<()> {
        let sql = "SELECT test, track, memory FROM tracks WHERE product = $1 AND test >= $2 AND test <= $3";
        let last = format!("{prefix}{}", char::MAX);
        let ranges =
            [(prefix, last.as_str())].into_iter().chain((!prefix.is_empty()).then_some(("", "")));
        for (from, to) in ranges {
            self.0.each(sql, &values![scope, from, to], |row| {
                visit(row.text(0)?, row.text(1)?, row.text(2)?);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Each row is a scope, a test, its track and its memory. An empty text leaves what is there.
    pub fn save_tracks<'a>(&mut self, rows: impl Iterator<Item = [&'a str; 4]>) -> Result<()> {
        let storable =
            rows.filter(|[_, test, ..]| test.len() <= MOST_KEY_BYTES && !test.contains('\0'));
        self.0.insert(
            "tracks",
            storable.map(|[scope, test, track, memory]| values![scope, test, track, memory]),
            "ON CONFLICT (product, test) DO UPDATE SET track = coalesce(nullif(excluded.track, ''), tracks.track),
             memory = coalesce(nullif(excluded.memory, ''), tracks.memory)",
        )
    }

    pub fn model(&mut self, name: &str) -> Result<Option<String>> {
        self.0.first("SELECT json FROM models WHERE name = $1", &values![name], |row| row.get(0))
    }

    pub fn save_model(&mut self, name: &str, json: &str) -> Result<()> {
        let replace = "ON CONFLICT (name) DO UPDATE SET json = excluded.json";
        self.0.insert("models", [values![name, json]], replace)
    }
}
