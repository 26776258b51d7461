//! How long tests have waited for a place in a budget.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::values;

/// A product and an environment.
type Place<'a> = (&'a str, &'a str);

impl Ledger<'_> {
    pub fn deferrals(&mut self, (product, environment): Place) -> Result<HashMap<Digest, usize>> {
        let sql = "SELECT tests, times FROM deferrals WHERE product = $1 AND environment = $2";
        let rows = self.0.all(sql, &values![product, environment], |row| {
            Ok((row.text(0)?.parse()?, row.get::<i64>(1)? as usize))
        })?;
        Ok(rows.into_iter().collect())
    }

    /// Each selection counts once, and is recognised by its time.
    pub fn count_deferrals(
        &mut self,
        (product, environment): Place,
        groups: &BTreeSet<Digest>,
        selected_at: Micros,
    ) -> Result<()> {
        self.0.insert(
            "deferrals",
            groups.iter().map(|group| values![product, environment, *group, 1_i64, selected_at]),
            "ON CONFLICT (product, environment, tests) DO UPDATE
             SET times = deferrals.times + 1, deferred_at = excluded.deferred_at
             WHERE excluded.deferred_at > deferrals.deferred_at",
        )
    }

    pub fn end_deferrals(
        &mut self,
        place: Place,
        groups: impl Iterator<Item = Digest>,
    ) -> Result<()> {
        let waiting = self.deferrals(place)?;
        let sql = "DELETE FROM deferrals WHERE product = $1 AND environment = $2 AND tests = $3";
        let mut ended =
            groups.take_while(|_| !waiting.is_empty()).filter(|group| waiting.contains_key(group));
        ended.try_for_each(|group| self.0.execute(sql, &values![place.0, place.1, group]))
    }
}
