//! Reads a ledger's history, page by page.

use anyhow::Result;
use testsieve_api::{Backend, HistoryQuery};
use testsieve_core::history::Batch;
use testsieve_core::time::Micros;

/// All that the ledger has, oldest first. The batches of builds that ran at one time can alternate.
pub fn whole_ledger(backend: &dyn Backend) -> Result<Vec<Batch>> {
    ledger_after(backend, None)
}

/// What has run since that time.
pub fn ledger_since(backend: &dyn Backend, time: Micros) -> Result<Vec<Batch>> {
    let mut history = ledger_after(backend, Some((time, 0)))?;
    history.retain(|batch| batch.time >= time);
    Ok(history)
}

fn ledger_after(backend: &dyn Backend, after: Option<(Micros, i64)>) -> Result<Vec<Batch>> {
    let mut history = Vec::new();
    each_page(backend, HistoryQuery { after }, |page| {
        history.extend(page);
        Ok(())
    })?;
    Ok(history)
}

pub fn each_page(
    backend: &dyn Backend,
    mut query: HistoryQuery,
    mut take: impl FnMut(Vec<Batch>) -> Result<()>,
) -> Result<()> {
    loop {
        let page = backend.history(&query)?;
        take(page.batches)?;
        if page.next.is_none() {
            return Ok(());
        }
        query.after = page.next;
    }
}
