//! Rig time by day: what was saved, what was spent, and on whose account.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_core::time::{DAY, Micros};
use testsieve_history::costs::{Cost, CostKind};

use crate::sql::{MOST_KEY_BYTES, values};
use crate::{Ledger, Totals, from_word, word};

/// Of one day, or of one product.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sums {
    pub selections: i64,
    pub totals: Totals,
    pub seconds_spent: f64,
}

impl Ledger<'_> {
    pub fn add_to_day(&mut self, now: Micros, product: &str, sums: Sums) -> Result<()> {
        let Sums {
            selections,
            totals: Totals { run, skipped, skippable, seconds_saved },
            seconds_spent,
        } = sums;
        self.0.insert(
            "days",
            [values![now / DAY, product, selections, run, skipped, skippable, seconds_saved, seconds_spent]],
            "ON CONFLICT (day, product) DO UPDATE SET selections = days.selections + excluded.selections,
             tests_run = days.tests_run + excluded.tests_run, tests_skipped = days.tests_skipped + excluded.tests_skipped,
             tests_skippable = days.tests_skippable + excluded.tests_skippable,
             seconds_saved = days.seconds_saved + excluded.seconds_saved, seconds_spent = days.seconds_spent + excluded.seconds_spent",
        )
    }

    pub fn sums_by_product(&mut self) -> Result<Vec<(String, Sums)>> {
        let sql = "SELECT product, CAST(sum(selections) AS BIGINT), CAST(sum(tests_run) AS BIGINT), CAST(sum(tests_skipped) AS BIGINT),
                          CAST(sum(tests_skippable) AS BIGINT), sum(seconds_saved), sum(seconds_spent)
                   FROM days GROUP BY product HAVING sum(selections) > 0 ORDER BY product";
        self.0.all(sql, &[], |row| {
            let totals = crate::selections::totals(row, 2)?;
            Ok((row.get(0)?, Sums { selections: row.get(1)?, totals, seconds_spent: row.get(6)? }))
        })
    }

    /// The start of each day, with the seconds saved and spent.
    pub fn sums_by_day(&mut self) -> Result<Vec<(Micros, f64, f64)>> {
        let sql = "SELECT day, sum(seconds_saved), sum(seconds_spent) FROM days GROUP BY day ORDER BY day";
        self.0.all(sql, &[], |row| Ok((row.get::<i64>(0)? * DAY, row.get(1)?, row.get(2)?)))
    }

    pub fn add_costs(
        &mut self,
        now: Micros,
        costs: &BTreeMap<(CostKind, &str), f64>,
    ) -> Result<()> {
        let storable = costs.iter().filter(|((_, path), _)| path.len() <= MOST_KEY_BYTES);
        let rows: Vec<_> = storable
            .map(|((kind, path), seconds)| Ok((word(kind)?, *path, *seconds)))
            .collect::<Result<_>>()?;
        self.0.insert(
            "costs",
            rows.iter().map(|(kind, path, seconds)| values![now / DAY, kind, *path, *seconds]),
            "ON CONFLICT (day, kind, path) DO UPDATE SET seconds = costs.seconds + excluded.seconds",
        )
    }

    /// By suite file.
    pub fn overheads(&mut self, product: &str, environment: &str) -> Result<BTreeMap<String, f64>> {
        let sql = "SELECT path, seconds FROM overheads WHERE product = $1 AND environment = $2";
        let rows = self
            .0
            .all(sql, &values![product, environment], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.into_iter().collect())
    }

    pub fn save_overheads(
        &mut self,
        product: &str,
        environment: &str,
        overheads: &BTreeMap<&str, f64>,
    ) -> Result<()> {
        let storable = overheads.iter().filter(|(path, _)| path.len() <= MOST_KEY_BYTES);
        let rows: Vec<_> = storable
            .map(|(path, seconds)| values![product, environment, *path, *seconds])
            .collect();
        let update =
            "ON CONFLICT (product, environment, path) DO UPDATE SET seconds = excluded.seconds";
        self.0.insert("overheads", &rows, update)
    }

    pub fn dearest_costs(&mut self, since: Micros, most: i64) -> Result<Vec<Cost>> {
        let sql = "SELECT kind, path, sum(seconds) FROM costs WHERE day >= $1 GROUP BY kind, path ORDER BY 3 DESC, 1, 2 LIMIT $2";
        self.0.all(sql, &values![since / DAY, most], |row| {
            Ok(Cost { kind: from_word(row.text(0)?)?, path: row.get(1)?, seconds: row.get(2)? })
        })
    }
}
