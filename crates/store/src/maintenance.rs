//! Copying and checking a whole ledger.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use testsieve_core::Digest;
use testsieve_core::baseline::Baseline;
use testsieve_core::build::Build;
use testsieve_core::observation::Observation;

use crate::sql::Value;
use crate::{Durability, Ledger, Store};

/// In the order in which they are copied.
const TABLES: &[&str] = &[
    "documents",
    "chunked_documents",
    "chunks",
    "builds",
    "latest_builds",
    "claims",
    "selections",
    "counted",
    "reliances",
    "outputs",
    "results",
    "passes",
    "failures",
    "failed_attempts",
    "known_failures",
    "observations",
    "test_claims",
    "reports",
    "loose_failures",
    "suites",
    "escapes",
    "revocations",
    "tokens",
    "watched_files",
    "traces",
    "tracks",
    "batches",
    "models",
    "deferrals",
    "days",
    "costs",
    "overviews",
    "commits",
    "revisions",
    "troubles",
    "overheads",
    "turnarounds",
    "recent_results",
    "eiffel_events",
    "eiffel_links",
    "eiffel_uses",
    "eiffel_bases",
    "eiffel_set_aside",
    "eiffel_outbox",
    "eiffel_notices",
];
/// Rows held in memory while copying.
const COPY_BYTES: usize = 4 << 20;

/// Whether a copy's passes still count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passes {
    Keep,
    /// For a source that may lack later failures. Its results stay, as history.
    Drop,
}

impl Store {
    /// Copies one consistent state into an empty ledger of either kind, while this one is in use.
    pub fn copy_to(&self, target: &Self, passes: Passes) -> Result<i64> {
        target.write(Durability::Machine, |to| {
            for table in TABLES {
                ensure!(to.count(table)? == 0, "it is not empty, and a copy never overwrites");
            }
            self.read(|from| {
                from.0.script(if from.0.is_sqlite() {
                    "BEGIN"
                } else {
                    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
                })?;
                let mut copied = 0;
                for table in TABLES.iter().filter(|table| passes == Passes::Keep || **table != "passes") {
                    let (mut rows, mut bytes) = (Vec::new(), 0);
                    from.0.each(&format!("SELECT * FROM {table}"), &[], |row| {
                        let values = row.values()?;
                        bytes += values.iter().map(Value::bytes).sum::<usize>();
                        rows.push(values);
                        copied += 1;
                        if bytes > COPY_BYTES {
                            bytes = 0;
                            to.0.insert(table, rows.drain(..), "")?;
                        }
                        Ok(())
                    })?;
                    to.0.insert(table, rows, "")?;
                }
                from.0.script("COMMIT")?;
                Ok(copied)
            })
        })
    }
}

impl Ledger<'_> {
    pub(crate) fn tables(&mut self) -> Result<Vec<String>> {
        let sql = match self.0.is_sqlite() {
            true => "SELECT name FROM sqlite_master WHERE type = 'table'",
            false => {
                "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()"
            }
        };
        self.0.all(sql, &[], |row| row.get(0))
    }

    pub(crate) fn count(&mut self, table: &str) -> Result<i64> {
        Ok(self
            .0
            .first(&format!("SELECT count(*) FROM {table}"), &[], |row| row.get(0))?
            .unwrap_or(0))
    }

    pub fn ping(&mut self) -> Result<()> {
        self.count("migrations").map(drop)
    }

    /// What is wrong with the ledger; nothing, if it is sound.
    pub fn check(&mut self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        if self.0.is_sqlite() {
            faults = self.0.all("PRAGMA integrity_check", &[], |row| row.get::<String>(0))?;
            faults.retain(|line| line != "ok");
        }
        for table in ["passes", "results", "escapes", "eiffel_uses"] {
            let orphans = self.count(&format!("(SELECT DISTINCT output FROM {table}) AS t WHERE NOT EXISTS (SELECT 1 FROM outputs o WHERE o.id = t.output)"))?;
            faults.extend(
                (orphans > 0)
                    .then(|| format!("{table} refer to {orphans} outputs that are missing")),
            );
        }
        let unanswered = self.count("outputs WHERE selection <> '' AND NOT EXISTS (SELECT 1 FROM selections s WHERE s.id = outputs.selection)")?;
        faults.extend(
            (unanswered > 0)
                .then(|| format!("{unanswered} outputs answer a selection that is missing")),
        );
        for digest in self.documents_in_use()? {
            let sound =
                self.document(digest)?.is_some_and(|json| Digest::of(json.as_bytes()) == digest);
            faults.extend((!sound).then(|| format!("the document {digest} is missing or damaged")));
        }
        Ok(faults)
    }

    pub(crate) fn documents_in_use(&mut self) -> Result<HashSet<Digest>> {
        let mut in_use = HashSet::new();
        self.0.each(
            "SELECT json FROM builds UNION ALL SELECT json FROM latest_builds",
            &[],
            |row| {
                in_use.extend(serde_json::from_str::<Build>(row.text(0)?)?.documents());
                Ok(())
            },
        )?;
        self.0.each(
            "SELECT frame, verdicts FROM selections UNION ALL SELECT frame, footprints FROM traces",
            &[],
            |row| {
                in_use.extend(
                    serde_json::from_str::<Option<Baseline>>(row.text(0)?)?
                        .iter()
                        .flat_map(Baseline::documents),
                );
                in_use.extend(row.text(1)?.parse::<Digest>());
                Ok(())
            },
        )?;
        self.0.each("SELECT DISTINCT changes FROM batches", &[], |row| {
            in_use.extend(row.text(0)?.parse::<Digest>());
            Ok(())
        })?;
        let sql = "SELECT DISTINCT document FROM observations";
        for digest in self.0.all(sql, &[], |row| Ok(row.text(0)?.parse::<Digest>()?))? {
            let observation =
                self.document(digest)?.map(|json| serde_json::from_str::<Observation>(&json));
            in_use.extend(observation.and_then(Result::ok).into_iter().flat_map(|it| it.groups));
            in_use.insert(digest);
        }
        Ok(in_use)
    }
}
