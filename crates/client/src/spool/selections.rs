//! Keeps the selections that were made without the ledger, so that the dashboard hears of them.

use std::fs;
use std::time::SystemTime;

use testsieve_api::{Backend, Result, SelectRequest, UsesQuery};
use testsieve_core::time;
use testsieve_system::sealed;

use super::{Spool, kept_at};

const SELECTION: &str = "selection";

impl Spool {
    pub fn keep_selection(&self, request: &SelectRequest) {
        let _ = self.keep_latest(SELECTION, request);
    }

    /// They go before their results. Each is tried once, so that none can hold a failure back.
    pub fn deliver_selections(&self, backend: &dyn Backend) -> Result<()> {
        let files = self.waiting(SELECTION);
        if !files.is_empty() {
            // Only to see whether the ledger answers at all.
            backend.uses(&UsesQuery::default())?;
        }
        for file in files {
            if let Ok(mut request) = sealed::read::<SelectRequest>(&file) {
                let age = kept_at(&file).map_or(0, |at| time::micros(SystemTime::now()) - at);
                request.offline.iter_mut().for_each(|offline| offline.age = age);
                let _ = backend.select(&request);
            }
            let _ = fs::remove_file(&file);
        }
        Ok(())
    }
}
