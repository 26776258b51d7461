//! What became of each selection.

use anyhow::Result;
use testsieve_core::Fields;
use testsieve_core::time::{Days, Micros};
use testsieve_history::overview::{Overview, Turnaround};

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
        self.0.insert("overviews", [row], update)?;
        self.extend_turnaround(own)
    }

    pub fn overview(&mut self, selection: &str) -> Result<Option<(Overview, Vec<usize>)>> {
        let sql = format!("SELECT {COLUMNS}, pending FROM overviews WHERE selection = $1");
        self.0.first(&sql, &values![selection], |row| {
            Ok((overview(row)?, serde_json::from_str(row.text(8)?)?))
        })
    }

    /// Newest first, on one branch or on all.
    pub fn overviews_of(
        &mut self,
        revision: &str,
        branch: Option<&str>,
        most: i64,
    ) -> Result<Vec<Overview>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM overviews WHERE revision = $1 AND (branch = $2 OR $3 = CAST(1 AS BIGINT))
             ORDER BY selected_at DESC LIMIT $4"
        );
        let on_all = i64::from(branch.is_none());
        self.0.all(&sql, &values![revision, branch.unwrap_or_default(), on_all, most], overview)
    }

    /// Newest first.
    pub fn overviews_before(
        &mut self,
        revision: &str,
        product: &str,
        environment: &str,
        until: Micros,
    ) -> Result<Vec<Overview>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM overviews WHERE revision = $1 AND product = $2 AND environment = $3
             AND selected_at < $4 ORDER BY selected_at DESC LIMIT 1000"
        );
        self.0.all(&sql, &values![revision, product, environment, until], overview)
    }

    fn extend_turnaround(&mut self, own: &Overview) -> Result<()> {
        let revision = if own.revision.is_empty() { &own.selection } else { &own.revision };
        let subject =
            Fields::default().text(&own.product).text(&own.environment).text(revision).finish();
        let sql = "SELECT began_at, ended_at, waiting FROM turnarounds WHERE subject = $1 AND began_at <= $2
                   ORDER BY began_at DESC LIMIT 1";
        let last = self.0.first(sql, &values![subject, own.selected_at], |row| {
            Ok(Turnaround {
                from: row.get(0)?,
                to: row.get(1)?,
                waiting: serde_json::from_str(row.text(2)?)?,
            })
        })?;
        let Turnaround { from, to, waiting } = Turnaround::with(last, own);
        let waiting = serde_json::to_string(&waiting)?;
        self.0.insert(
            "turnarounds",
            [values![from, subject, &own.product, &own.branch, to, &waiting]],
            "ON CONFLICT (began_at, subject) DO UPDATE SET ended_at = excluded.ended_at, waiting = excluded.waiting",
        )
    }

    /// The seconds of the turnarounds that began in these days and have ended, without those that
    /// tested a revision once more. An empty branch or product stands for all.
    pub fn turnarounds(&mut self, days: Days, branch: &str, product: &str) -> Result<Vec<f64>> {
        let sql =
            "SELECT ended_at - began_at FROM turnarounds t WHERE began_at >= $1 AND began_at < $2
                   AND waiting = '[]' AND $3 IN ('', branch) AND $4 IN ('', product)
                   AND NOT EXISTS (SELECT 1 FROM turnarounds e WHERE e.subject = t.subject AND e.began_at < t.began_at)";
        self.0.all(sql, &values![days.from, days.to, branch, product], |row| {
            Ok(row.get::<i64>(0)? as f64 / 1e6)
        })
    }

    /// Those that have a turnaround, which pruning keeps.
    pub fn branches_with_turnarounds(&mut self) -> Result<Vec<String>> {
        self.0.all("SELECT DISTINCT branch FROM turnarounds", &[], |row| row.get(0))
    }
}
