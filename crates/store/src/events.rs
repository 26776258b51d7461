//! Eiffel events, and the outputs that were made from them.

use std::collections::BTreeSet;

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::time::Micros;

use crate::sql::values;
use crate::{Ledger, Pruned};

pub struct EventRow<'a> {
    pub id: &'a str,
    /// The key by which the event is looked up; empty for none.
    pub key: &'a str,
    pub json: String,
    /// Each link's type and target.
    pub links: Vec<(String, &'a str)>,
}

impl Ledger<'_> {
    /// The JSON of the events among `ids` that are stored.
    pub fn events(&mut self, ids: &[&str]) -> Result<Vec<String>> {
        self.0.all_in("SELECT json FROM eiffel_events WHERE id IN", &[], ids, |row| row.get(0))
    }

    pub fn events_linking(&mut self, link: &str, targets: &[&str]) -> Result<Vec<String>> {
        let sql = "SELECT source FROM eiffel_links WHERE link = $1 AND target IN";
        self.0.all_in(sql, &values![link], targets, |row| row.get(0))
    }

    pub fn events_keyed(&mut self, first: &str, last: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM eiffel_events WHERE name <> '' AND name >= $1 AND name <= $2";
        self.0.all(sql, &values![first, last], |row| row.get(0))
    }

    /// Adds or replaces them. No two may have the same id.
    pub fn save_events(&mut self, events: &[EventRow], now: Micros) -> Result<()> {
        let rows = events.iter().map(|event| values![event.id, event.key, now, &event.json]);
        let on_conflict = "ON CONFLICT (id) DO UPDATE SET json = excluded.json";
        self.0.insert("eiffel_events", rows, on_conflict)?;
        let mut links = BTreeSet::new();
        for event in events {
            links.extend(event.links.iter().map(|(link, target)| (*target, link, event.id)));
        }
        let rows = links.into_iter().map(|(target, link, source)| values![target, link, source]);
        self.0.insert("eiffel_links", rows, "ON CONFLICT DO NOTHING")
    }

    /// `results` are the events that are the output's results, and `others` the events it rests on.
    pub fn add_uses<'a>(
        &mut self,
        output: i64,
        results: impl IntoIterator<Item = &'a String>,
        others: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        let results = results.into_iter().map(|event| values![output, event, 1_i64]);
        let others = others.into_iter().map(|event| values![output, event, 0_i64]);
        self.0.insert("eiffel_uses", results.chain(others), "ON CONFLICT DO NOTHING")
    }

    pub fn add_basis<'a>(
        &mut self,
        item: &'a str,
        basis: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        let rows = basis.into_iter().map(|event| values![event, item]);
        self.0.insert("eiffel_bases", rows, "ON CONFLICT DO NOTHING")
    }

    /// The outputs that use these events, directly or through an item that is based on them.
    pub fn outputs_using(&mut self, events: &[&str]) -> Result<BTreeSet<i64>> {
        let sql = "SELECT DISTINCT item FROM eiffel_bases WHERE event IN";
        let items: Vec<String> = self.0.all_in(sql, &[], events, |row| row.get(0))?;
        let used: Vec<&str> =
            items.iter().map(String::as_str).chain(events.iter().copied()).collect();
        let sql = "SELECT DISTINCT output FROM eiffel_uses WHERE event IN";
        Ok(self.0.all_in(sql, &[], &used, |row| row.get(0))?.into_iter().collect())
    }

    /// The ids of the events that are its results.
    pub fn events_of_output(&mut self, output: i64) -> Result<Vec<String>> {
        let sql = "SELECT event FROM eiffel_uses WHERE output = $1 AND is_result = 1";
        self.0.all(sql, &values![output], |row| row.get(0))
    }

    /// Only for an output that was made from events, which nothing can rely on.
    pub fn withdraw_output(&mut self, output: i64) -> Result<()> {
        for table in ["eiffel_uses", "results", "batches"] {
            self.0.execute(&format!("DELETE FROM {table} WHERE output = $1"), &values![output])?;
        }
        self.0.execute("DELETE FROM outputs WHERE id = $1", &values![output])
    }

    pub fn set_aside(
        &mut self,
        place: &str,
        reason: &str,
        message: &str,
        now: Micros,
    ) -> Result<()> {
        let row = values![Digest::of(message.as_bytes()), now, place, reason, message];
        self.0.insert("eiffel_set_aside", [row], "ON CONFLICT DO NOTHING")
    }

    /// Each with its place, reason and message.
    pub fn latest_set_aside(&mut self, most: i64) -> Result<Vec<[String; 3]>> {
        let sql = "SELECT place, reason, message FROM eiffel_set_aside ORDER BY received_at DESC, place LIMIT $1";
        self.0.all(sql, &values![most], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))
    }

    pub fn count_events(&mut self) -> Result<i64> {
        self.count("eiffel_events")
    }

    pub fn count_set_aside(&mut self) -> Result<i64> {
        self.count("eiffel_set_aside")
    }

    pub fn count_results_of_events(&mut self) -> Result<i64> {
        self.count("eiffel_uses WHERE is_result = 1")
    }

    /// The events that are linked to and have not come.
    pub fn count_missing_events(&mut self) -> Result<i64> {
        self.count(
            "(SELECT DISTINCT target FROM eiffel_links WHERE link <> 'recipe') AS l
             WHERE NOT EXISTS (SELECT 1 FROM eiffel_events e WHERE e.id = l.target)",
        )
    }

    /// An old event stays while an output, or an event that stays, is made of it.
    pub(crate) fn prune_events(&mut self, before: Micros) -> Result<Pruned> {
        const UNUSED: &str = "DELETE FROM eiffel_events WHERE received_at < $1
            AND NOT EXISTS (SELECT 1 FROM eiffel_uses u WHERE u.event = eiffel_events.id)
            AND NOT EXISTS (SELECT 1 FROM eiffel_bases b WHERE b.event = eiffel_events.id)
            AND NOT EXISTS (SELECT 1 FROM eiffel_links l WHERE l.target = eiffel_events.id AND l.link <> 'previous')";
        const LOOSE: &str = "DELETE FROM eiffel_links
            WHERE NOT EXISTS (SELECT 1 FROM eiffel_events e WHERE e.id = eiffel_links.source)";
        let uses = self
            .0
            .change("DELETE FROM eiffel_uses WHERE output NOT IN (SELECT id FROM outputs)", &[])?;
        let bases = self.0.change(
            "DELETE FROM eiffel_bases WHERE NOT EXISTS (SELECT 1 FROM eiffel_uses u WHERE u.event = eiffel_bases.item)",
            &[],
        )?;
        let set_aside = self
            .0
            .change("DELETE FROM eiffel_set_aside WHERE received_at < $1", &values![before])?;
        let (mut events, mut links) = (0, 0);
        while let deleted @ 1.. = self.0.change(UNUSED, &values![before])? {
            events += deleted;
            links += self.0.change(LOOSE, &[])?;
        }
        Ok(vec![
            ("eiffel_events", events),
            ("eiffel_links", links),
            ("eiffel_uses", uses),
            ("eiffel_bases", bases),
            ("eiffel_set_aside", set_aside),
        ])
    }
}
