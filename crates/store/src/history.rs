//! Results in the order in which they ran.

use std::collections::HashMap;

use anyhow::Result;
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_core::suite::Outcome;
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Documents};

use crate::sql::values;
use crate::{Ledger, from_word};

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
        let failures =
            batch.results.iter().filter(|result| result.outcome == PastOutcome::Fail).count();
        let row = values![
            output,
            &batch.build,
            ran_at,
            i64::from(has_time),
            &changes,
            causes,
            batch.results.len() as i64,
            failures as i64
        ];
        self.0.insert("batches", [row], "")
    }

    /// How many results, and failures among them, came with later outputs.
    pub fn results_after(&mut self, output: i64) -> Result<(i64, i64)> {
        let sql = "SELECT CAST(coalesce(sum(results), 0) AS BIGINT), CAST(coalesce(sum(failures), 0) AS BIGINT)
                   FROM batches WHERE output > $1";
        Ok(self
            .0
            .first(sql, &values![output], |row| Ok((row.get(0)?, row.get(1)?)))?
            .unwrap_or_default())
    }

    /// The place after which the latest batches hold about so many results.
    pub fn place_before(&mut self, results: i64) -> Result<Place> {
        let sql = "SELECT ran_at, output FROM (
                       SELECT ran_at, output, sum(results) OVER (ORDER BY ran_at DESC, output DESC) - results AS later FROM batches
                   ) AS b WHERE CAST(later AS BIGINT) >= $1 ORDER BY ran_at DESC, output DESC LIMIT 1";
        let place = self.0.first(sql, &values![results], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(place.unwrap_or((i64::MIN, 0)))
    }

    /// The latest selection that has results, and is not of this build.
    pub fn last_tested_selection(
        &mut self,
        product: &str,
        environment: &str,
        build: &str,
    ) -> Result<Option<String>> {
        let sql = "SELECT o.selection FROM outputs o JOIN batches b ON b.output = o.id
                   WHERE o.product = $1 AND o.environment = $2 AND o.selected_at > 0 AND b.build <> $3
                   ORDER BY o.selected_at DESC LIMIT 1";
        self.0.first(sql, &values![product, environment, build], |row| row.get(0))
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
            let sql =
                "SELECT test, outcome, seconds FROM results WHERE output = $1 ORDER BY position";
            let (place, mut causes): (Place, _) = (place, causes.bytes().map(Cause::from_digit));
            self.0.each(sql, &values![place.1], |row| {
                for &outcome in PastOutcome::of(from_word::<Outcome>(row.text(1)?)?) {
                    let cause = causes.next().unwrap_or_default();
                    batch.results.push(Observed {
                        test: row.get(0)?,
                        outcome,
                        seconds: row.get(2)?,
                        cause,
                    });
                }
                Ok(())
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
