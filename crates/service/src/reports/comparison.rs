//! The time from a revision's first selection to its last result, in two periods.

use testsieve_api::{ComparisonQuery, Error, Result};
use testsieve_core::time::{DAY, Days};
use testsieve_history::comparison::Comparison;
use testsieve_rank::statistics::compare;

use crate::Service;

const USUAL_DAYS: i64 = 14;

impl Service {
    pub(crate) fn comparison(&self, query: &ComparisonQuery) -> Result<Comparison> {
        let read = |text: &str, end| match text.trim() {
            "" => Ok(Days { from: end - USUAL_DAYS * DAY, to: end }),
            text => text.parse::<Days>().map_err(Error::Invalid),
        };
        let after = read(&query.after, (self.now() / DAY + 1) * DAY)?;
        let before = read(&query.before, after.from)?;
        let durations = |days| {
            self.store.read(|ledger| ledger.turnarounds(days, &query.branch, &query.product))
        };
        Ok(compare(
            [before, after].map(|days| days.to_string()),
            [durations(before)?, durations(after)?],
        ))
    }
}
