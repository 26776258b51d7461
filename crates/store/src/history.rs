//! Results in the order in which they ran.

use std::collections::HashMap;

use anyhow::Result;
use testsieve_core::history::{Batch, Cause, Observed, Verdict};
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Documents};

use crate::Ledger;
use crate::sql::values;

/// Where a batch stands: its time, and its output.
pub type Place = (Micros, i64);

impl Ledger<'_> {
    /// Its results are those of `output`.
    pub fn add_batch(&mut self, output: i64, batch: &Batch, now: Micros) -> Result<()> {
        let mut documents = Documents::default();
        let changes = (!batch.changes.is_empty()).then(|| documents.add(&batch.changes));
        if let Some(digest) = changes {
            self.add_document(digest, documents.get(digest).unwrap_or_default(), now)?;
        }
        let changes = changes.map(|digest| digest.to_string()).unwrap_or_default();
        let causes: String = batch.results.iter().map(|result| result.cause.digit()).collect();
        let (has_time, causes) = (batch.time != 0, causes.trim_end_matches('0'));
        let ran_at = if has_time { batch.time } else { now };
        let row = values![output, &batch.build, ran_at, i64::from(has_time), &changes, causes];
        self.0.insert("batches", [row], "")
    }

    /// The batches that follow `after`, until they hold `most` results or more.
    pub fn batches(&mut self, after: Place, most: usize) -> Result<Vec<(Place, Batch)>> {
        const HEADS_AT_ONCE: i64 = 5000;
        let sql = "SELECT b.ran_at, b.output, b.build, b.has_time, o.product, o.environment, o.rig, b.changes, b.causes
                   FROM batches b JOIN outputs o ON o.id = b.output
                   WHERE (b.ran_at, b.output) > ($1, $2) ORDER BY b.ran_at, b.output LIMIT $3";
        let heads = self.0.all(sql, &values![after.0, after.1, HEADS_AT_ONCE], |row| {
            let batch = Batch {
                build: row.get(2)?,
                time: row.get::<i64>(0)? * row.get::<i64>(3)?,
                product: row.get(4)?,
                environment: row.get(5)?,
                rig: row.get(6)?,
                ..Batch::default()
            };
            let changes = row.text(7)?.parse::<Digest>().ok();
            Ok(((row.get(0)?, row.get(1)?), batch, changes, row.get::<String>(8)?))
        })?;
        let (mut batches, mut results) = (Vec::new(), 0);
        let mut lists: HashMap<Digest, Vec<String>> = HashMap::new();
        for (place, mut batch, changes, causes) in heads {
            if let Some(digest) = changes {
                if let std::collections::hash_map::Entry::Vacant(list) = lists.entry(digest) {
                    list.insert(serde_json::from_str(
                        &self.document(digest)?.unwrap_or("[]".into()),
                    )?);
                }
                batch.changes = lists[&digest].clone();
            }
            let sql = "SELECT test, outcome, seconds, position FROM results WHERE output = $1 ORDER BY position";
            let place: Place = place;
            batch.results = self.0.all(sql, &values![place.1], |row| {
                let outcome = match row.text(1)? {
                    "fail" | "pass-on-retry" => Verdict::Fail,
                    "pass" | "pass-merged" => Verdict::Pass,
                    _ => Verdict::Skip,
                };
                let digit = causes.as_bytes().get(row.get::<i64>(3)? as usize);
                let cause = digit.copied().map(Cause::from_digit).unwrap_or_default();
                Ok(Observed { test: row.get(0)?, outcome, seconds: row.get(2)?, cause })
            })?;
            results += batch.results.len() + batch.changes.len() / 8;
            batches.push((place, batch));
            if results >= most {
                break;
            }
        }
        Ok(batches)
    }
}
