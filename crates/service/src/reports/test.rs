//! One test's recent results.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_api::{MOST_CANDIDATES, OnRig, PastResult, TestQuery, TestReport};
use testsieve_core::history::Status;
use testsieve_core::suite::Outcome;
use testsieve_core::time;
use testsieve_history::quantile::median;
use testsieve_rank::predict::SHARED;
use testsieve_rank::track::Track;

use super::revoked::revocation_of;
use crate::{Service, non_empty};

impl Service {
    pub(crate) fn test_report(&self, query: &TestQuery) -> Result<TestReport> {
        self.store.read(|ledger| {
            let (mut test, mut products) = (query.name.clone(), ledger.places_of(&query.name)?);
            if products.is_empty() {
                let candidates = ledger.tests_like(SHARED, query.name.trim(), MOST_CANDIDATES)?;
                let [only] = candidates.as_slice() else {
                    return Ok(TestReport {
                        test,
                        candidates: Some(candidates),
                        ..TestReport::default()
                    });
                };
                (test, products) = (only.clone(), ledger.places_of(only)?);
            }
            let mut tracks = BTreeMap::new();
            for (product, _) in &products {
                let track: &mut Track = tracks.entry(product.clone()).or_default();
                ledger.each_track_of(product, [test.as_str()].into_iter(), |name, own, _| {
                    if name == test {
                        *track = Track::from_text(own);
                    }
                })?;
            }
            let worst = (products.iter())
                .max_by_key(|(product, places)| (concern(tracks[product].status()), places.first()))
                .map(|(product, _)| product);
            let product = query.product.as_ref().or(worst).cloned().unwrap_or_default();
            let mut found = Vec::new();
            for place in
                products.iter().filter(|(own, _)| *own == product).flat_map(|(_, places)| places)
            {
                found.extend(ledger.result_at(*place)?);
            }
            let ran_at = |past: &testsieve_store::PastResult| {
                past.batch.as_ref().map_or(past.output.origin.received_at, |(_, at)| *at)
            };
            found.sort_by_key(|past| std::cmp::Reverse(ran_at(past)));
            let revocations = ledger.revocations()?;
            let results = found.into_iter().map(|past| PastResult {
                revoked: revocation_of(&past.output.origin, &revocations)
                    .filter(|_| has_passed(past.result.outcome)),
                at: time::iso(ran_at(&past)),
                outcome: past.result.outcome,
                seconds: past.result.seconds,
                selection: non_empty(&past.output.selection),
                rig: past.output.origin.rig,
                environment: past.output.environment,
                build: past.batch.map(|(build, _)| build).unwrap_or_default(),
                revision: non_empty(&past.revision),
                is_quarantined: past.is_quarantined,
                job_url: past.output.job_url,
                message: past.result.message,
            });
            let results: Vec<PastResult> = results.collect();
            let statuses =
                tracks.iter().map(|(own, track)| (own.clone(), track.status())).collect();
            let track = tracks.remove(&product).unwrap_or_default();
            Ok(TestReport {
                status: track.status(),
                statuses,
                slower: track.slowdown(&test),
                rigs: by_rig(&results),
                products: products.into_iter().map(|(product, _)| product).collect(),
                candidates: None,
                test,
                product,
                results,
            })
        })
    }
}

fn concern(status: Status) -> u8 {
    match status {
        Status::New | Status::Stable => 0,
        Status::Recovering => 1,
        Status::Flaky => 2,
        Status::Failing => 3,
    }
}

fn has_passed(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Pass | Outcome::PassMerged | Outcome::PassOnRetry)
}

fn by_rig(results: &[PastResult]) -> Vec<OnRig> {
    let passed = |result: &&PastResult| has_passed(result.outcome) && result.revoked.is_none();
    let mut rigs: BTreeMap<&str, Vec<&PastResult>> = BTreeMap::new();
    for result in results
        .iter()
        .filter(|result| has_passed(result.outcome) || result.outcome == Outcome::Fail)
    {
        rigs.entry(&result.rig).or_default().push(result);
    }
    let also_passed = |failure: &&&PastResult| {
        results
            .iter()
            .filter(passed)
            .any(|pass| (&pass.build, &pass.environment) == (&failure.build, &failure.environment))
    };
    let on_rig = |(rig, own): (&str, Vec<&PastResult>)| {
        let failures = own.iter().filter(|result| result.outcome.shows_failure());
        OnRig {
            rig: rig.into(),
            runs: own.len(),
            failures: failures.clone().count(),
            flaky_failures: failures.filter(also_passed).count(),
            median_seconds: median(own.iter().copied().filter(passed).map(|result| result.seconds)),
        }
    };
    rigs.into_iter().map(on_rig).collect()
}
