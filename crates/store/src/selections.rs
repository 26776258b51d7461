//! Selections, and the outputs that they relied on.

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::baseline::Baseline;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::{Row, values};

#[derive(Debug, Clone, PartialEq)]
pub struct SelectionRow {
    pub id: String,
    pub product: String,
    pub environment: String,
    pub revision: String,
    pub branch: String,
    pub selected_at: Micros,
    /// `None`: the fingerprint was unknown, so results prove nothing.
    pub baseline_key: Option<Digest>,
    pub totals: Totals,
    /// `None`: the revision was unknown.
    pub baseline: Option<Baseline>,
    pub verdicts: Option<Digest>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Totals {
    pub run: i64,
    pub skipped: i64,
    pub skippable: i64,
    pub seconds_saved: f64,
}

pub(crate) fn totals(row: &Row, first: usize) -> Result<Totals> {
    Ok(Totals {
        run: row.get(first)?,
        skipped: row.get(first + 1)?,
        skippable: row.get(first + 2)?,
        seconds_saved: row.get(first + 3)?,
    })
}

fn selection(row: &Row) -> Result<SelectionRow> {
    Ok(SelectionRow {
        id: row.get(0)?,
        product: row.get(1)?,
        environment: row.get(2)?,
        revision: row.get(3)?,
        branch: row.get(4)?,
        selected_at: row.get(5)?,
        baseline_key: row.text(6)?.parse().ok(),
        totals: totals(row, 7)?,
        baseline: serde_json::from_str(row.text(11)?)?,
        verdicts: row.text(12)?.parse().ok(),
    })
}

impl Ledger<'_> {
    pub fn add_selection(
        &mut self,
        row: &SelectionRow,
        relied_on: impl IntoIterator<Item = i64>,
    ) -> Result<()> {
        let [key, verdicts] = [row.baseline_key, row.verdicts]
            .map(|digest| digest.map(|digest| digest.to_string()).unwrap_or_default());
        let (baseline, Totals { run, skipped, skippable, seconds_saved }) =
            (serde_json::to_string(&row.baseline)?, row.totals);
        let values = values![
            &row.id,
            &row.product,
            &row.environment,
            &row.revision,
            &row.branch,
            row.selected_at,
            &key,
            run,
            skipped,
            skippable,
            seconds_saved,
            &baseline,
            &verdicts
        ];
        self.0.insert("selections", [values], "")?;
        self.0.insert("reliances", relied_on.into_iter().map(|output| values![output, &row.id]), "")
    }

    /// The sum of those `answers` that no earlier selection has counted.
    pub fn count_once(&mut self, answers: &[(Digest, Totals)], now: Micros) -> Result<Totals> {
        let mut sum = Totals::default();
        for (answer, totals) in answers {
            if self.is_new(*answer, now)? {
                sum.run += totals.run;
                sum.skipped += totals.skipped;
                sum.skippable += totals.skippable;
                sum.seconds_saved += totals.seconds_saved;
            }
        }
        Ok(sum)
    }

    /// True only the first time that it is asked.
    pub fn is_new(&mut self, counted: Digest, now: Micros) -> Result<bool> {
        let sql = "INSERT INTO counted VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Ok(self.0.change(sql, &values![counted, now])? > 0)
    }

    pub fn selection(&mut self, id: &str) -> Result<Option<SelectionRow>> {
        self.0.first("SELECT * FROM selections WHERE id = $1", &values![id], selection)
    }

    pub fn last_selection(&mut self, product: &str) -> Result<Option<SelectionRow>> {
        let sql = "SELECT * FROM selections WHERE product = $1 AND frame_key <> '' ORDER BY selected_at DESC LIMIT 1";
        self.0.first(sql, &values![product], selection)
    }

    /// When the last selection up to `until` was made; zero if there is none.
    pub fn last_selected_at(&mut self, until: Micros) -> Result<Micros> {
        let sql = "SELECT coalesce(max(selected_at), 0) FROM selections WHERE selected_at <= $1";
        Ok(self.0.first(sql, &values![until], |row| row.get(0))?.unwrap_or(0))
    }

    /// The latest selections that were answered with results, newest first.
    pub fn answered_selections(
        &mut self,
        product: &str,
        environment: &str,
        since: Micros,
        most: i64,
    ) -> Result<Vec<SelectionRow>> {
        let sql = "SELECT * FROM selections WHERE id IN (
                       SELECT selection FROM outputs WHERE product = $1 AND environment = $2 AND selected_at > $3
                       ORDER BY selected_at DESC LIMIT $4)
                   ORDER BY selected_at DESC";
        self.0.all(sql, &values![product, environment, since.max(0), most], selection)
    }

    pub fn selections_relying_on(&mut self, output: i64) -> Result<Vec<SelectionRow>> {
        self.0.all("SELECT s.* FROM reliances r JOIN selections s ON s.id = r.selection WHERE r.output = $1", &values![output], selection)
    }
}
