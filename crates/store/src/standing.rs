//! The summary that selection reads. Each update keeps the later time, so the order in which
//! results arrive does not matter.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::failures::{Failure, LooseFailure};
use testsieve_core::rule::{Pass, Standing};
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::{MOST_KEY_BYTES, values};

/// A failure counts for all tests that have its code, so the `test` column holds only this.
const WHOLE_CODE: i64 = -1;

#[derive(Debug, Clone, PartialEq)]
pub struct SuiteRow {
    /// The selection of the last pass; empty if there was none.
    pub selection: String,
    pub passed_at: Micros,
    pub seconds_per_test: f64,
}

impl Ledger<'_> {
    /// Failures are read last, so that none is missed that was recorded along with a pass.
    pub fn standing(
        &mut self,
        product: &str,
        baseline_key: Digest,
        since: Micros,
    ) -> Result<Standing> {
        let sql =
            "SELECT unit, passed_at, output FROM passes WHERE frame_key = $1 AND passed_at >= $2";
        let passes = self.0.all(sql, &values![baseline_key, since], |row| {
            Ok(Pass { unit: row.text(0)?.parse()?, passed_at: row.get(1)?, output: row.get(2)? })
        })?;
        let sql = "SELECT code, failed_at FROM failures WHERE frame_key = $1";
        let failures = self.0.all(sql, &values![baseline_key], |row| {
            Ok(Failure { code: row.text(0)?.parse()?, failed_at: row.get(1)? })
        })?;
        let sql = "SELECT source, failed_at FROM loose_failures WHERE product IN ($1, '') AND failed_at >= $2";
        let loose_failures = self.0.all(sql, &values![product, since], |row| {
            Ok(LooseFailure { source: row.get(0)?, failed_at: row.get(1)? })
        })?;
        let failed_attempts = self.failed_attempts(baseline_key)?;
        Ok(Standing { passes, failures, failed_attempts, loose_failures })
    }

    pub fn add_passes(
        &mut self,
        baseline_key: Digest,
        units: &BTreeSet<Digest>,
        variant: i64,
        passed_at: Micros,
        output: i64,
    ) -> Result<()> {
        let if_later = "ON CONFLICT (frame_key, unit, variant) DO UPDATE SET passed_at = excluded.passed_at, output = excluded.output
                        WHERE excluded.passed_at > passes.passed_at";
        self.0.insert(
            "passes",
            units.iter().map(|unit| values![baseline_key, *unit, variant, passed_at, output]),
            if_later,
        )
    }

    pub fn add_failures(
        &mut self,
        baseline_key: Digest,
        codes: &BTreeSet<Digest>,
        failed_at: Micros,
    ) -> Result<()> {
        let rows = codes.iter().map(|code| values![baseline_key, *code, WHOLE_CODE, failed_at]);
        let if_later =
            "ON CONFLICT (frame_key, code, test) DO UPDATE SET failed_at = excluded.failed_at
                        WHERE excluded.failed_at > failures.failed_at";
        self.0.insert("failures", rows, if_later)
    }

    /// With an empty `product` they count for every product.
    pub fn add_loose_failures(
        &mut self,
        product: &str,
        sources: &BTreeSet<&str>,
        failed_at: Micros,
    ) -> Result<()> {
        let if_later = "ON CONFLICT (product, source) DO UPDATE SET failed_at = excluded.failed_at
                        WHERE excluded.failed_at > loose_failures.failed_at";
        // A source is matched by its end.
        let sources: BTreeSet<&str> = sources
            .iter()
            .map(|source| {
                &source[source.ceil_char_boundary(source.len().saturating_sub(MOST_KEY_BYTES))..]
            })
            .collect();
        self.0.insert(
            "loose_failures",
            sources.iter().map(|source| values![product, *source, failed_at]),
            if_later,
        )
    }

    pub fn suites(
        &mut self,
        product: &str,
        environment: &str,
    ) -> Result<BTreeMap<String, SuiteRow>> {
        let sql = "SELECT path, selection, passed_at, seconds_per_test FROM suites WHERE product = $1 AND environment = $2";
        let rows = self.0.all(sql, &values![product, environment], |row| {
            Ok((
                row.get(0)?,
                SuiteRow {
                    selection: row.get(1)?,
                    passed_at: row.get(2)?,
                    seconds_per_test: row.get(3)?,
                },
            ))
        })?;
        Ok(rows.into_iter().collect())
    }

    /// The environment in which one of the product's suites passed last.
    pub fn latest_environment(&mut self, product: &str) -> Result<Option<String>> {
        let sql =
            "SELECT environment FROM suites WHERE product = $1 ORDER BY passed_at DESC LIMIT 1";
        Ok(self.0.all(sql, &values![product], |row| row.get(0))?.pop())
    }

    /// The products that have results for a selection.
    pub fn tested_products(&mut self) -> Result<Vec<String>> {
        self.0.all("SELECT DISTINCT product FROM suites", &[], |row| row.get(0))
    }

    /// Each path with the selection of its last pass in some environment, latest first.
    pub fn passed_suites(&mut self, product: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT path, selection FROM suites WHERE product = $1 AND selection <> '' ORDER BY passed_at DESC";
        self.0.all(sql, &values![product], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn update_suites(
        &mut self,
        product: &str,
        environment: &str,
        suites: &BTreeMap<&str, SuiteRow>,
    ) -> Result<()> {
        let rows = suites.iter().map(|(path, suite)| {
            values![
                product,
                environment,
                *path,
                &suite.selection,
                suite.passed_at,
                suite.seconds_per_test
            ]
        });
        let if_later = "ON CONFLICT (product, environment, path) DO UPDATE
                        SET selection = excluded.selection, passed_at = excluded.passed_at, seconds_per_test = excluded.seconds_per_test
                        WHERE excluded.passed_at >= suites.passed_at";
        self.0.insert("suites", rows, if_later)
    }
}
