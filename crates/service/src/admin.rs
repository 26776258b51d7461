//! Revocations and retention.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use testsieve_api::{Error, PastSelection, Result, RevokeReply, RevokeRequest};
use testsieve_core::rule::evidence::Revocation;
use testsieve_core::time::{self, Micros, Period};
use testsieve_store::{Durability, Pruned};

use crate::documents::LoadedPlan;
use crate::{Service, non_empty};

/// Local time is at most this far ahead of UTC.
const EARLIEST_ZONE: Micros = 14 * 3600 * 1_000_000;

impl Service {
    pub(crate) fn revoke(&self, request: &RevokeRequest, revoker: &str) -> Result<RevokeReply> {
        let now = self.now();
        let since = parse_since(&request.since, now).map_err(Error::Invalid)?;
        if request.rig.is_empty() || request.reason.trim().is_empty() {
            return Err(Error::Invalid("a revocation needs a rig and a reason".into()));
        }
        let revocation = Revocation {
            rig: request.rig.clone(),
            since,
            revoked_at: now,
            reason: request.reason.clone(),
        };
        Ok(self.store.write(Durability::Machine, |ledger| {
            ledger.add_revocation(&revocation, revoker)?;
            let outputs = ledger.outputs_of_rig(&request.rig, since)?;
            let mut selections = BTreeMap::new();
            for output in &outputs {
                for row in ledger.selections_relying_on(output.id)? {
                    let past = PastSelection {
                        id: row.id.clone(),
                        product: row.product,
                        revision: non_empty(&row.revision),
                        selected_at: time::iso(row.selected_at),
                    };
                    selections.insert((row.selected_at, row.id), past);
                }
            }
            Ok(RevokeReply {
                since: time::iso(since),
                outputs: outputs.len(),
                without_rig: outputs.iter().filter(|output| output.origin.rig.is_empty()).count(),
                selections: selections.into_values().collect(),
            })
        })?)
    }

    /// Deletes history older than `keep`, but never a pass that some `max-age` still allows.
    pub fn prune(&self, keep: Period) -> anyhow::Result<Pruned> {
        self.store.write(Durability::Machine, |ledger| {
            let mut plans = ledger.plans_with_passes()?;
            for product in ledger.products()? {
                plans.extend(
                    ledger.latest_builds(&product)?.iter().map(|build| build.checkout.plan),
                );
            }
            let mut max_age = 0;
            for plan in plans {
                max_age = max_age.max(self.load::<LoadedPlan>(ledger, plan)?.plan.max_age);
            }
            ledger.prune(self.now().saturating_sub(keep.0.max(max_age)))
        })
    }
}

/// A date or time without an offset is read in the earliest time zone: withdrawing too much only
/// makes more tests run.
fn parse_since(text: &str, now: Micros) -> Result<Micros, String> {
    let text = text.trim();
    let exact = text.parse::<jiff::Timestamp>().ok().map(|time| time.as_microsecond());
    let civil = || {
        Some(TimeZone::UTC.to_timestamp(text.parse().ok()?).ok()?.as_microsecond() - EARLIEST_ZONE)
    };
    let period =
        || Some(now.saturating_sub(text.trim_end_matches("ago").parse::<Period>().ok()?.0));
    exact.or_else(civil).or_else(period).ok_or_else(|| format!("`{text}` is not a time; write 2027-01-31T08:00:00Z, 2027-01-31, or a period such as 36h"))
}
