//! Copying, checking and pruning a whole ledger.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use testsieve_core::Digest;
use testsieve_core::build::Build;
use testsieve_core::frame::Frame;
use testsieve_core::time::Micros;

use crate::sql::values;
use crate::{Durability, Ledger, Store};

/// In the order in which they are copied.
const TABLES: &[&str] = &[
    "documents",
    "builds",
    "latest_builds",
    "claims",
    "selections",
    "reliances",
    "outputs",
    "results",
    "passes",
    "failures",
    "loose_failures",
    "suites",
    "escapes",
    "revocations",
    "tokens",
];
/// Rows held in memory while copying.
const COPY_BYTES: usize = 4 << 20;

/// Rows deleted, by table.
pub type Pruned = Vec<(&'static str, i64)>;

impl Store {
    /// Copies one consistent state into an empty ledger of either kind, while this one is in use.
    pub fn copy_to(&self, target: &Self) -> Result<i64> {
        target.write(Durability::Machine, |to| {
            for table in TABLES {
                ensure!(to.count(table)? == 0, "it is not empty, and a copy never overwrites");
            }
            self.read(|from| {
                from.0.script(if from.0.is_sqlite() {
                    "BEGIN"
                } else {
                    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                })?;
                let mut copied = 0;
                for table in TABLES {
                    let (mut rows, mut bytes) = (Vec::new(), 0);
                    from.0.each(&format!("SELECT * FROM {table}"), &[], |row| {
                        let values = row.values()?;
                        bytes += values
                            .iter()
                            .map(|value| {
                                if let crate::sql::Value::Text(text) = value {
                                    32 + text.len()
                                } else {
                                    32
                                }
                            })
                            .sum::<usize>();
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

    fn count(&mut self, table: &str) -> Result<i64> {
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
        for table in ["passes", "results", "escapes"] {
            let orphans = self.count(&format!("(SELECT DISTINCT output FROM {table}) AS t WHERE output NOT IN (SELECT id FROM outputs)"))?;
            faults.extend(
                (orphans > 0)
                    .then(|| format!("{table} refer to {orphans} outputs that are missing")),
            );
        }
        for digest in self.documents_in_use()? {
            let sound =
                self.document(digest)?.is_some_and(|json| Digest::of(json.as_bytes()) == digest);
            faults.extend((!sound).then(|| format!("the document {digest} is missing or damaged")));
        }
        Ok(faults)
    }

    /// Deletes what is older than `before`, but no pass that a newer selection relied on or that
    /// is younger than `proof_since`, no failure that speaks against such a pass, and no revocation.
    pub fn prune(&mut self, before: Micros, proof_since: Micros) -> Result<Pruned> {
        let mut pruned = Pruned::new();
        let mut delete = |ledger: &mut Self,
                          table: &'static str,
                          condition: &str,
                          times: &[crate::sql::Value]|
         -> Result<()> {
            let mut count = 0;
            ledger.0.each(
                &format!("DELETE FROM {table} WHERE {condition} RETURNING 1"),
                times,
                |_| Ok(count += 1),
            )?;
            pruned.push((table, count));
            Ok(())
        };
        let (old, expired) = (values![before], values![before.min(proof_since)]);
        delete(
            self,
            "reliances",
            "selection IN (SELECT id FROM selections WHERE selected_at < $1)",
            &old,
        )?;
        delete(
            self,
            "passes",
            "passed_at < $1 AND output NOT IN (SELECT output FROM reliances)",
            &expired,
        )?;
        let outlived = "failed_at < $1 AND NOT EXISTS (SELECT 1 FROM passes p WHERE p.frame_key = failures.frame_key AND p.passed_at <= failures.failed_at)";
        delete(self, "failures", outlived, &expired)?;
        delete(
            self,
            "loose_failures",
            "failed_at < $1 AND NOT EXISTS (SELECT 1 FROM passes p WHERE p.passed_at <= loose_failures.failed_at)",
            &expired,
        )?;
        // The newest output stays, so that its id is not given out again.
        let unused = "received_at < $1 AND id < (SELECT max(id) FROM outputs)
                      AND id NOT IN (SELECT output FROM passes UNION SELECT output FROM reliances UNION SELECT output FROM escapes)";
        delete(
            self,
            "results",
            &format!("output IN (SELECT id FROM outputs WHERE {unused})"),
            &expired,
        )?;
        delete(self, "outputs", unused, &expired)?;
        delete(
            self,
            "selections",
            "selected_at < $1 AND id NOT IN (SELECT selection FROM outputs)",
            &expired,
        )?;
        delete(self, "builds", "received_at < $1", &expired)?;
        delete(
            self,
            "claims",
            "built_at < $1 AND built_at NOT IN (SELECT built_at FROM latest_builds)",
            &expired,
        )?;

        let in_use = self.documents_in_use()?;
        let stored =
            self.0.all("SELECT digest FROM documents WHERE stored_at < $1", &expired, |row| {
                Ok(row.text(0)?.parse::<Digest>()?)
            })?;
        let unused: Vec<Digest> =
            stored.into_iter().filter(|digest| !in_use.contains(digest)).collect();
        unused.iter().try_for_each(|digest| {
            self.0.execute("DELETE FROM documents WHERE digest = $1", &values![*digest])
        })?;
        pruned.push(("documents", unused.len() as i64));
        Ok(pruned)
    }

    /// The plans of the selections that have passes.
    pub fn plans_with_passes(&mut self) -> Result<HashSet<Digest>> {
        let sql = "SELECT frame FROM selections WHERE id IN (SELECT selection FROM outputs WHERE id IN (SELECT output FROM passes))";
        let frames = self.0.all(sql, &[], |row| {
            Ok(serde_json::from_str::<Option<Frame>>(row.text(0)?)?
                .map(|frame| frame.checkout.plan))
        })?;
        Ok(frames.into_iter().flatten().collect())
    }

    fn documents_in_use(&mut self) -> Result<HashSet<Digest>> {
        let mut in_use = HashSet::new();
        self.0.each(
            "SELECT json FROM builds UNION ALL SELECT json FROM latest_builds",
            &[],
            |row| {
                in_use.extend(serde_json::from_str::<Build>(row.text(0)?)?.documents());
                Ok(())
            },
        )?;
        self.0.each("SELECT frame, verdicts FROM selections", &[], |row| {
            in_use.extend(
                serde_json::from_str::<Option<Frame>>(row.text(0)?)?
                    .iter()
                    .flat_map(Frame::documents),
            );
            in_use.extend(row.text(1)?.parse::<Digest>());
            Ok(())
        })?;
        Ok(in_use)
    }
}
