//! Each test's last runs.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use testsieve_core::track::Track;

use crate::Ledger;
use crate::sql::{MOST_KEY_BYTES, values};

impl Ledger<'_> {
    /// Of the tests whose names start with `prefix`.
    pub fn tracks(&mut self, product: &str, prefix: &str) -> Result<HashMap<String, Track>> {
        let sql = "SELECT test, track FROM tracks WHERE product = $1 AND test >= $2 AND test <= $3";
        let last = format!("{prefix}{}", char::MAX);
        let rows = self.0.all(sql, &values![product, prefix, &last], |row| {
            Ok((row.get(0)?, serde_json::from_str(row.text(1)?)?))
        })?;
        Ok(rows.into_iter().collect())
    }

    pub fn save_tracks(&mut self, product: &str, tracks: &BTreeMap<&str, Track>) -> Result<()> {
        let storable = tracks.iter().filter(|(test, _)| test.len() <= MOST_KEY_BYTES);
        let texts: Vec<(&str, String)> = storable
            .map(|(test, track)| Ok((*test, serde_json::to_string(track)?)))
            .collect::<Result<_>>()?;
        self.0.insert(
            "tracks",
            texts.iter().map(|(test, track)| values![product, *test, track]),
            "ON CONFLICT (product, test) DO UPDATE SET track = excluded.track",
        )
    }
}
