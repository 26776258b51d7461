//! Deletes old history without changing what may be skipped.

use std::collections::HashSet;

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::baseline::Baseline;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::values;

/// Rows deleted, by table.
pub type Pruned = Vec<(&'static str, i64)>;

/// The newest output stays, so that its id is not given out again.
const UNUSED_OUTPUT: &str = "received_at < $1 AND id < (SELECT max(id) FROM outputs) AND id NOT IN
    (SELECT output FROM passes UNION SELECT output FROM reliances UNION SELECT output FROM escapes)";

/// The builds of a revision are deleted together. Otherwise a remaining build would answer for a
/// deleted one that still owes tests.
const OLD_BUILD: &str = "received_at < $1 AND (revision = '' OR NOT EXISTS (SELECT 1 FROM builds b
    WHERE b.product = builds.product AND b.revision = builds.revision AND b.received_at >= $1))";

impl Ledger<'_> {
    /// Deletes what is older than `before`, but no pass that a newer selection relied on, no
    /// failure that could speak against a pass, and no escape or revocation.
    pub fn prune(&mut self, before: Micros) -> Result<Pruned> {
        if !self.0.is_sqlite() {
            // `NOT IN` turns quadratic when its list does not fit into `work_mem`.
            self.0.script("SET LOCAL work_mem = '256MB'")?;
        }
        let of_unused_output = format!("output IN (SELECT id FROM outputs WHERE {UNUSED_OUTPUT})");
        let conditions = [
            ("reliances", "selection IN (SELECT id FROM selections WHERE selected_at < $1)"),
            ("passes", "passed_at < $1 AND output NOT IN (SELECT DISTINCT output FROM reliances)"),
            ("results", &of_unused_output),
            ("batches", &of_unused_output),
            ("observations", &of_unused_output),
            ("test_claims", "used_at < $1"),
            ("reports", "used_at < $1"),
            ("outputs", UNUSED_OUTPUT),
            ("selections", "selected_at < $1 AND id NOT IN (SELECT selection FROM outputs)"),
            // While an earlier selection is left, a pass for it is there or may yet arrive.
            (
                "failures",
                "failed_at < $1 AND frame_key NOT IN (SELECT frame_key FROM selections WHERE selected_at < $1)
                 AND frame_key NOT IN (SELECT frame_key FROM passes WHERE passed_at < $1)",
            ),
            ("failed_attempts", "frame_key NOT IN (SELECT frame_key FROM selections UNION SELECT frame_key FROM failures WHERE failed_at >= $1)"),
            ("known_failures", "received_at < $1"),
            (
                "loose_failures",
                "failed_at < $1 AND failed_at < (SELECT coalesce(min(selected_at), $1) FROM selections)",
            ),
            ("traces", "traced_at < $1"),
            ("deferrals", "deferred_at < $1"),
            ("troubles", "selection IN (SELECT selection FROM overviews WHERE selected_at < $1) AND selection NOT IN (SELECT id FROM selections)"),
            ("overviews", "selected_at < $1 AND selection NOT IN (SELECT id FROM selections)"),
            ("revisions", "selected_at < $1 AND NOT EXISTS (SELECT 1 FROM overviews o WHERE o.revision = revisions.revision AND o.branch = revisions.branch)"),
            ("costs", "(day + 31) * 86400000000 < $1"),
            ("counted", "counted_at < $1"),
            ("builds", OLD_BUILD),
            ("claims", "built_at < $1 AND built_at NOT IN (SELECT built_at FROM latest_builds)"),
        ];
        let mut pruned = Pruned::new();
        for (table, condition) in conditions {
            let sql = format!("DELETE FROM {table} WHERE {condition}");
            pruned.push((table, self.0.change(&sql, &values![before])?));
        }
        let sql = "DELETE FROM commits WHERE id NOT IN (SELECT revision FROM revisions UNION SELECT revision FROM builds)";
        pruned.push(("commits", self.0.change(sql, &[])?));
        pruned.extend(self.prune_events(before)?);
        pruned.push(("documents", self.prune_documents(before)?));
        pruned.push(("chunks", self.prune_chunks()?));
        Ok(pruned)
    }

    /// The plans of the selections that have passes.
    pub fn plans_with_passes(&mut self) -> Result<HashSet<Digest>> {
        let sql = "SELECT frame FROM selections WHERE id IN (SELECT selection FROM outputs WHERE id IN (SELECT output FROM passes))";
        let baselines = self.0.all(sql, &[], |row| {
            Ok(serde_json::from_str::<Option<Baseline>>(row.text(0)?)?
                .map(|baseline| baseline.checkout.plan))
        })?;
        Ok(baselines.into_iter().flatten().collect())
    }
}
