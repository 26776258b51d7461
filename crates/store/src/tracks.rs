//! What was learned from the history: of each test, and as fitted models.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_core::tags::fold;

use crate::Ledger;
use crate::sql::{MOST_KEY_BYTES, values};

/// An empty `track` or `memory` leaves the stored value as it is.
#[derive(Default)]
pub struct TrackRow {
    pub track: String,
    pub memory: String,
    pub flakiness: usize,
}

impl Ledger<'_> {
    /// Visits the test, track and memory of the scope's own row, and of each test whose name starts
    /// with `prefix`.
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

    /// The same for the scope's own row and those of these tests.
    pub fn each_track_of<'t>(
        &mut self,
        scope: &str,
        tests: impl Iterator<Item = &'t str>,
        mut visit: impl FnMut(&str, &str, &str),
    ) -> Result<()> {
        let sql = "SELECT test, track, memory FROM tracks WHERE product = $1 AND test IN";
        let keys: Vec<&str> = tests.chain([""]).collect();
        self.0.each_in(sql, &values![scope], &keys, |row| {
            visit(row.text(0)?, row.text(1)?, row.text(2)?);
            Ok(())
        })
    }

    /// By scope and test.
    pub fn save_tracks(&mut self, rows: &BTreeMap<(&str, &str), TrackRow>) -> Result<()> {
        let storable = rows
            .iter()
            .filter(|((_, test), _)| test.len() <= MOST_KEY_BYTES && !test.contains('\0'));
        self.0.insert(
            "tracks",
            storable.map(|((scope, test), row)| values![*scope, *test, &row.track, &row.memory, row.flakiness as i64]),
            "ON CONFLICT (product, test) DO UPDATE SET track = coalesce(nullif(excluded.track, ''), tracks.track),
             memory = coalesce(nullif(excluded.memory, ''), tracks.memory), flakiness = excluded.flakiness",
        )
    }

    /// The next rebuild restores it, if the product still has results of the test.
    pub fn forget_track(&mut self, product: &str, test: &str) -> Result<()> {
        self.0
            .execute("DELETE FROM tracks WHERE product = $1 AND test = $2", &values![product, test])
    }

    /// The flakiest tests, each as its product, its name and its track.
    pub fn flakiest(&mut self, most: i64) -> Result<Vec<(String, String, String)>> {
        let sql = "SELECT product, test, track FROM tracks WHERE flakiness > 0 ORDER BY flakiness DESC, product, test LIMIT $1";
        self.0.all(sql, &values![most], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
    }

    /// The scope's tests that have `part` in their names, which are compared as Robot does.
    pub fn tests_like(&mut self, scope: &str, part: &str, most: usize) -> Result<Vec<String>> {
        let sql = "SELECT test FROM tracks WHERE product = $1 AND test <> '' ORDER BY test";
        let (part, mut found) = (fold(part), Vec::new());
        self.0.each(sql, &values![scope], |row| {
            if found.len() < most && fold(row.text(0)?).contains(&part) {
                found.push(row.get(0)?);
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub fn model(&mut self, name: &str) -> Result<Option<String>> {
        self.0.first("SELECT json FROM models WHERE name = $1", &values![name], |row| row.get(0))
    }

    pub fn save_model(&mut self, name: &str, json: &str) -> Result<()> {
        let replace = "ON CONFLICT (name) DO UPDATE SET json = excluded.json";
        self.0.insert("models", [values![name, json]], replace)
    }
}
