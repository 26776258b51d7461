//! Takes in past results, and hands out all that the ledger has.

use testsieve_api::{Error, HistoryPage, HistoryQuery, ImportReply, ImportRequest, Result};
use testsieve_core::Digest;
use testsieve_core::config::check_name;
use testsieve_core::history::{Batch, Verdict};
use testsieve_core::proof::Origin;
use testsieve_core::suite::Outcome;
use testsieve_store::{Durability, Ledger, OutputRow, ResultRow};

use crate::Service;

const RESULTS_ON_A_PAGE: usize = 100_000;

impl Service {
    pub(crate) fn import(&self, request: &ImportRequest, recorder: &str) -> Result<ImportReply> {
        request.batches.iter().try_for_each(check).map_err(Error::Invalid)?;
        Ok(self.store.write(Durability::Machine, |ledger| {
            let mut reply = ImportReply::default();
            for batch in &request.batches {
                let is_new = self.import_batch(ledger, batch, recorder)?;
                *if is_new { &mut reply.results } else { &mut reply.duplicates } +=
                    batch.results.len();
            }
            Ok(reply)
        })?)
    }

    /// Returns whether it is new.
    pub(crate) fn import_batch(
        &self,
        ledger: &mut Ledger,
        batch: &Batch,
        recorder: &str,
    ) -> anyhow::Result<bool> {
        let (digest, now) = (Digest::of(&serde_json::to_vec(batch)?), self.now());
        if !ledger.outputs_with_digest(digest)?.is_empty() {
            return Ok(false);
        }
        let row = OutputRow {
            id: ledger.next_output_id()?,
            digest,
            product: batch.product.clone(),
            environment: batch.environment.clone(),
            selection: String::new(),
            job_url: String::new(),
            origin: Origin {
                rig: batch.rig.clone(),
                recorder: recorder.into(),
                robot_version: String::new(),
                selected_at: 0,
                received_at: now,
            },
        };
        let results = batch.results.iter().map(|result| ResultRow {
            test: result.test.clone(),
            outcome: match result.outcome {
                Verdict::Pass => Outcome::Pass,
                Verdict::Fail => Outcome::Fail,
                Verdict::Skip => Outcome::Skip,
            },
            seconds: result.seconds,
            message: "",
        });
        ledger.add_output(&row, &results.collect::<Vec<_>>())?;
        ledger.add_batch(row.id, batch, now)?;
        Ok(true)
    }

    pub(crate) fn history(&self, query: &HistoryQuery) -> Result<HistoryPage> {
        let after = query.after.unwrap_or((i64::MIN, 0));
        let found = self.store.read(|ledger| ledger.batches(after, RESULTS_ON_A_PAGE))?;
        let next = found.last().map(|(place, _)| *place);
        Ok(HistoryPage { batches: found.into_iter().map(|(_, batch)| batch).collect(), next })
    }
}

fn check(batch: &Batch) -> Result<(), String> {
    if !batch.product.is_empty() {
        check_name(&batch.product).map_err(|cause| format!("`product`: {cause}"))?;
    }
    match batch
        .results
        .iter()
        .find(|result| result.test.is_empty() || !(0.0..1e9).contains(&result.seconds))
    {
        Some(result) => {
            Err(format!("a result needs a test's name, and seconds from 0 up: {result:?}"))
        }
        None => Ok(()),
    }
}
