//! The time from a revision's first selection to its last result, in two periods.

use testsieve_api::{ComparisonQuery, Error, Result};
use testsieve_core::text::suggest;
use testsieve_core::time::{DAY, Days};
use testsieve_history::comparison::Comparison;
use testsieve_rank::statistics::compare;

use crate::Service;

const USUAL_DAYS: i64 = 14;

impl Service {
    pub(crate) fn comparison(&self, query: &ComparisonQuery) -> Result<Comparison> {
        // The page marks the field that a message starts with.
        let mistake = |field: &str, cause: String| Error::Invalid(format!("{field}: {cause}"));
        let read = |field, text: &str, end| match text.trim() {
            "" => Ok(Days { from: end - USUAL_DAYS * DAY, to: end }),
            text => text.parse::<Days>().map_err(|cause| mistake(field, cause)),
        };
        let after = read("after", &query.after, (self.now() / DAY + 1) * DAY)?;
        let before = read("before", &query.before, after.from)?;
        let (branch, product) = (query.branch.trim(), query.product.trim());
        let durations = |days| self.store.read(|ledger| ledger.turnarounds(days, branch, product));
        let durations = [durations(before)?, durations(after)?];
        if durations.iter().all(Vec::is_empty) {
            let branches = self.store.read(|ledger| ledger.branches_with_turnarounds())?;
            let products = self.savings()?.products.into_iter().map(|own| own.product).collect();
            for (field, name, known) in
                [("branch", branch, branches), ("product", product, products)]
            {
                if !name.is_empty() && !known.iter().any(|own| own == name) {
                    let known = known.iter().map(String::as_str).filter(|own| !own.is_empty());
                    let cause =
                        format!("nothing has been selected for `{name}`; {}", suggest(name, known));
                    return Err(mistake(field, cause));
                }
            }
        }
        Ok(compare([before, after].map(|days| days.to_string()), durations))
    }
}
