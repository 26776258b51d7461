//! What became of each selection.

use anyhow::Result;
use testsieve_core::overview::Overview;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::{Row, values};

const COLUMNS: &str =
    "selection, product, environment, branch, revision, selected_at, active_at, sets";

fn overview(row: &Row) -> Result<Overview> {
    Ok(Overview {
        selection: row.get(0)?,
        product: row.get(1)?,
        environment: row.get(2)?,
        branch: row.get(3)?,
        revision: row.get(4)?,
        selected_at: row.get(5)?,
        active_at: row.get(6)?,
        sets: serde_json::from_str(row.text(7)?)?,
    })
}

impl Ledger<'_> {
    /// `pending` are the units that have no result yet.
    pub fn save_overview(&mut self, own: &Overview, pending: &[usize]) -> Result<()> {
        let (sets, pending) = (serde_json::to_string(&own.sets)?, serde_json::to_string(pending)?);
        let row = values![
            &own.selection,
            &own.product,
            &own.environment,
            &own.branch,
            &own.revision,
            own.selected_at,
            own.active_at,
            &sets,
            &pending
        ];
        let update = "ON CONFLICT (selection) DO UPDATE
                      SET active_at = excluded.active_at, sets = excluded.sets, pending = excluded.pending";
        self.0.insert("overviews", [row], update)
    }

    pub fn overview(&mut self, selection: &str) -> Result<Option<(Overview, Vec<usize>)>> {
        let sql = format!("SELECT {COLUMNS}, pending FROM overviews WHERE selection = $1");
        self.0.first(&sql, &values![selection], |row| {
            Ok((overview(row)?, serde_json::from_str(row.text(8)?)?))
        })
    }

    /// Newest first.
    pub fn overviews_on(&mut self, branch: &str, most: i64) -> Result<Vec<Overview>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM overviews WHERE branch = $1 ORDER BY selected_at DESC LIMIT $2"
        );
        self.0.all(&sql, &values![branch, most], overview)
    }

    /// Oldest first. An empty branch or product stands for all.
    pub fn overviews_between(
        &mut self,
        (from, to): (Micros, Micros),
        branch: &str,
        product: &str,
    ) -> Result<Vec<Overview>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM overviews WHERE selected_at >= $1 AND selected_at < $2
             AND $3 IN ('', branch) AND $4 IN ('', product) ORDER BY selected_at"
        );
        self.0.all(&sql, &values![from, to, branch, product], overview)
    }

    /// Of the latest selections, the most recent first.
    pub fn recent_branches(&mut self, most: i64) -> Result<Vec<String>> {
        let sql = "SELECT branch FROM (SELECT branch, selected_at FROM overviews ORDER BY selected_at DESC LIMIT 5000) AS recent
                   GROUP BY branch ORDER BY max(selected_at) DESC LIMIT $1";
        self.0.all(sql, &values![most], |row| row.get(0))
    }
}
