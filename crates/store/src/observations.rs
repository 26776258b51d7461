//! What tests were seen to use, and what hosts and rigs report of it.

use std::collections::BTreeSet;

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::observation::Fact;
use testsieve_core::rule::facts::Report;
use testsieve_core::time::Micros;

use crate::sql::{MOST_KEY_BYTES, values};
use crate::{Ledger, from_word, word};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReportRow {
    pub fact: Fact,
    pub report: Report,
    pub reported_at: Micros,
    /// When a test last used the fact, and what it was then.
    pub used: (Micros, String),
    /// For how many runs in a row it was different each time.
    pub new_values: i64,
}

impl Ledger<'_> {
    pub fn add_observation(&mut self, output: i64, product: &str, document: Digest) -> Result<()> {
        self.0.insert("observations", [values![output, product, document]], "")
    }

    pub fn observation(&mut self, output: i64) -> Result<Option<Digest>> {
        let sql = "SELECT document FROM observations WHERE output = $1";
        self.0.first(sql, &values![output], |row| Ok(row.text(0)?.parse()?))
    }

    pub fn observations_of_selection(&mut self, selection: &str) -> Result<Vec<Digest>> {
        let sql = "SELECT document FROM observations JOIN outputs o ON o.id = output WHERE o.selection = $1";
        self.0.all(sql, &values![selection], |row| Ok(row.text(0)?.parse()?))
    }

    /// Newest first.
    pub fn latest_observations(&mut self, product: &str, most: i64) -> Result<Vec<Digest>> {
        let sql =
            "SELECT document FROM observations WHERE product = $1 ORDER BY output DESC LIMIT $2";
        self.0.all(sql, &values![product, most], |row| Ok(row.text(0)?.parse()?))
    }

    /// Each is a path with the id of its content.
    pub fn add_test_claims(&mut self, files: &BTreeSet<(&str, &str)>, now: Micros) -> Result<()> {
        let files = files.iter().filter(|(path, _)| path.len() <= MOST_KEY_BYTES);
        let rows = files.map(|(path, id)| values![*path, *id, now]);
        self.0.insert(
            "test_claims",
            rows,
            "ON CONFLICT (path, id) DO UPDATE SET used_at = excluded.used_at",
        )
    }

    /// Those of the paths that tests have used since then, each with an id that it had.
    pub fn test_claims(&mut self, paths: &[&str], since: Micros) -> Result<Vec<(String, String)>> {
        let sql = "SELECT path, id FROM test_claims WHERE used_at >= $1 AND path IN";
        self.0.all_in(sql, &values![since], paths, |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn reports(&mut self, product: &str, environment: &str) -> Result<Vec<ReportRow>> {
        let sql = "SELECT * FROM reports WHERE product = $1 AND environment = $2";
        self.0.all(sql, &values![product, environment], |row| {
            Ok(ReportRow {
                fact: Fact(from_word(row.text(2)?)?, row.get(3)?),
                report: Report {
                    reporter: row.get(4)?,
                    value: row.get(5)?,
                    changed_at: row.get(7)?,
                },
                reported_at: row.get(6)?,
                used: (row.get(8)?, row.get(9)?),
                new_values: row.get(10)?,
            })
        })
    }

    /// A fact with a name that is too long to keep has no report, and so lets no pass hold.
    pub fn save_reports(
        &mut self,
        product: &str,
        environment: &str,
        rows: &[ReportRow],
    ) -> Result<()> {
        let fits = |it: &&ReportRow| it.fact.1.len() + it.report.reporter.len() <= MOST_KEY_BYTES;
        let kinds: Vec<String> = rows.iter().map(|row| word(row.fact.0)).collect::<Result<_>>()?;
        let rows = rows.iter().zip(&kinds).filter(|(row, _)| fits(row)).map(|(row, kind)| {
            let ReportRow { fact, report, reported_at, used, new_values } = row;
            values![
                product,
                environment,
                kind,
                &fact.1,
                &report.reporter,
                &report.value,
                *reported_at,
                report.changed_at,
                used.0,
                &used.1,
                *new_values
            ]
        });
        let replace = "ON CONFLICT (product, environment, kind, name, reporter) DO UPDATE SET value = excluded.value,
                       reported_at = excluded.reported_at, changed_at = excluded.changed_at, used_at = excluded.used_at,
                       used_value = excluded.used_value, new_values = excluded.new_values";
        self.0.insert("reports", rows, replace)
    }
}
