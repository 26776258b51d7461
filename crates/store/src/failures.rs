//! How often tests failed, and which failures are in the history already.

use std::collections::BTreeSet;

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::failures::FailedAttempt;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::values;

impl Ledger<'_> {
    pub fn failed_attempts(&mut self, baseline_key: Digest) -> Result<Vec<FailedAttempt>> {
        let sql =
            "SELECT code, selection, started, output FROM failed_attempts WHERE frame_key = $1";
        self.0.all(sql, &values![baseline_key], |row| {
            let code = row.text(0)?.parse()?;
            Ok(FailedAttempt {
                code,
                selection: row.get(1)?,
                started: row.get(2)?,
                output: row.get(3)?,
            })
        })
    }

    pub fn add_failed_attempts(
        &mut self,
        baseline_key: Digest,
        attempts: &BTreeSet<FailedAttempt>,
    ) -> Result<()> {
        let rows = attempts
            .iter()
            .map(|it| values![baseline_key, it.code, &it.selection, &it.started, it.output]);
        let with_output = "ON CONFLICT (frame_key, code, selection, started) DO UPDATE SET output = excluded.output
                           WHERE failed_attempts.output = 0";
        self.0.insert("failed_attempts", rows, with_output)
    }

    pub fn remove_failed_attempts(
        &mut self,
        baseline_key: Digest,
        attempts: &BTreeSet<FailedAttempt>,
    ) -> Result<()> {
        let sql = "DELETE FROM failed_attempts WHERE frame_key = $1 AND code = $2 AND selection = $3 AND started = $4";
        attempts.iter().try_for_each(|it| {
            self.0.execute(sql, &values![baseline_key, it.code, &it.selection, &it.started])
        })
    }

    /// The `failures` that are in the history already: under `selection`, or under any if it is
    /// empty.
    pub fn known_failures(
        &mut self,
        failures: &[&str],
        selection: &str,
    ) -> Result<BTreeSet<String>> {
        let sql =
            "SELECT failure FROM known_failures WHERE (selection = $1 OR $1 = '') AND failure IN";
        let known = self.0.all_in(sql, &values![selection], failures, |row| row.get(0))?;
        Ok(known.into_iter().collect())
    }

    pub fn add_known_failures(
        &mut self,
        failures: &BTreeSet<String>,
        selection: &str,
        now: Micros,
    ) -> Result<()> {
        let rows = failures.iter().map(|failure| values![failure, selection, now]);
        self.0.insert("known_failures", rows, "ON CONFLICT DO NOTHING")
    }
}
