//! Takes in past results, and hands out all that the ledger has.

use testsieve_api::{
    Error, HistoryPage, HistoryQuery, ImportReply, ImportRequest, ProductQuery, Result, TestStatus,
    Tests,
};
use testsieve_config::check_name;
use testsieve_core::Digest;
use testsieve_core::history::{Batch, PastOutcome};
use testsieve_core::rule::evidence::Origin;
use testsieve_core::suite::Outcome;
use testsieve_rank::track::Track;
use testsieve_store::{Durability, Ledger, OutputRow, ResultRow};

use crate::doubts::Doubts;
use crate::{Service, learn};

const RESULTS_ON_A_PAGE: usize = 100_000;

impl Service {
    pub(crate) fn import(&self, request: &ImportRequest, recorder: &str) -> Result<ImportReply> {
        request.batches.iter().try_for_each(check).map_err(Error::Invalid)?;
        Ok(self.store.write(Durability::Machine, |ledger| {
            let (mut reply, mut doubts) = (ImportReply::default(), Doubts::default());
            for batch in &request.batches {
                let digest = Digest::of(&serde_json::to_vec(batch)?);
                if ledger.outputs_with_digest(digest)?.is_empty() {
                    self.enter_history(ledger, digest, batch, recorder)?;
                    doubts.add(&batch.product, batch, self.now());
                    reply.results += batch.results.len();
                } else {
                    reply.duplicates += batch.results.len();
                }
            }
            self.doubt_passes(ledger, &doubts)?;
            Ok(reply)
        })?)
    }

    /// Returns the id of the batch's output. The caller must add its failures to the [`Doubts`].
    pub(crate) fn enter_history(
        &self,
        ledger: &mut Ledger,
        digest: Digest,
        batch: &Batch,
        recorder: &str,
    ) -> anyhow::Result<i64> {
        let now = self.now();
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
                PastOutcome::Pass => Outcome::Pass,
                PastOutcome::Fail => Outcome::Fail,
                PastOutcome::Skip => Outcome::Skip,
            },
            seconds: result.seconds,
            message: "",
        });
        let results: Vec<ResultRow> = results.collect();
        ledger.add_output(&row, &results)?;
        ledger.note_recent_results(&row, &results)?;
        // A result from the future would stay the test's last, whatever ran after it.
        let time = if batch.time == 0 { 0 } else { batch.time.min(now).max(1) };
        let batch = &Batch { time, ..batch.clone() };
        learn::learn(ledger, row.id, batch, now)?;
        Ok(row.id)
    }

    pub(crate) fn tests(&self, query: &ProductQuery) -> Result<Tests> {
        let mut tests = Vec::new();
        let mut add = |test: &str, track: &str, _: &str| {
            let track = Track::from_text(track);
            tests.extend(track.last_run().map(|_| TestStatus {
                test: test.into(),
                status: track.status(),
                runs: track.letters(),
                slower: track.slowdown(test),
            }));
        };
        self.store.read(|ledger| ledger.each_track(&query.product, "", &mut add))?;
        tests.sort_by(|a, b| a.test.cmp(&b.test));
        Ok(Tests { product: query.product.clone(), tests })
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
