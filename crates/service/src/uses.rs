//! Keeps what tests were seen to use, and what hosts report of the things outside the checkout.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use testsieve_api::{UsesQuery, UsesReply};
use testsieve_core::Documents;
use testsieve_core::observation::{Fact, Kind, LastUses, Observation, Use};
use testsieve_core::rule::facts::{Report, reporters};
use testsieve_core::suite::RobotOutput;
use testsieve_core::time::Micros;
use testsieve_store::{Ledger, OutputRow, ReportRow};

use crate::Service;
use crate::lessons::Answered;

/// A run of many suites leaves one for each.
const MOST_OBSERVATIONS: i64 = 2000;
/// A fact that was different in so many runs in a row is taken to be so in every run.
const NEW_VALUES_OF_A_VOLATILE_FACT: i64 = 2;

/// What one host says of some facts at one time.
pub struct Reporting<'a> {
    pub product: &'a str,
    pub environment: &'a str,
    pub host: &'a str,
    pub rig: &'a str,
    pub at: Micros,
    /// Each with its value, and with whether a test has just used it.
    pub facts: BTreeMap<Fact, (&'a str, bool)>,
}

impl Service {
    /// Returns the names of the inputs that void every pass.
    pub(crate) fn add_observation(
        &self,
        ledger: &mut Ledger,
        (row, content): (&OutputRow, &RobotOutput),
        answered: &Answered,
    ) -> Result<Vec<String>> {
        let mut documents = Documents::default();
        let planned = Some((&*answered.loaded.plan, &answered.reconciled));
        let observation = Observation::of(content, planned, &mut documents);
        let Some((observation, observed)) = observation.zip(content.observed.as_ref()) else {
            return Ok(Vec::new());
        };
        let (document, now) = (documents.add(&observation), row.origin.received_at);
        for digest in observation.groups.iter().chain([&document]) {
            if !ledger.has_document(*digest)? {
                ledger.add_document(*digest, documents.get(*digest).unwrap_or_default(), now)?;
            }
        }
        ledger.add_observation(row.id, &row.product, document)?;

        let listed = self.listed(ledger, answered.baseline)?;
        let uses = || observed.groups.iter().flatten();
        ledger.add_test_claims(&uses().filter_map(|it| listed.claimed_by(it)).collect(), now)?;
        let reported = observed.report.iter().map(|it| (it.fact(), (it.value(), false)));
        let used = uses().filter(|it| listed.is_fact(it)).map(|it| (it.fact(), (it.value(), true)));
        let unknown = uses().filter(|it| listed.is_unknown_to_the_selection(it));
        let reporting = Reporting {
            product: &row.product,
            environment: &row.environment,
            host: &observation.host,
            rig: &row.origin.rig,
            at: answered.selection.selected_at,
            facts: reported.chain(used).chain(unknown.map(|it| (it.fact(), ("", true)))).collect(),
        };
        Ok(volatile_names(&report(ledger, &reporting)?)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect())
    }

    pub(crate) fn uses(&self, query: &UsesQuery) -> Result<UsesReply> {
        self.store.read(|ledger| {
            let reports = ledger.reports(&query.product, &query.environment)?;
            let facts: BTreeSet<&Fact> = reports.iter().map(|row| &row.fact).collect();
            let volatile: BTreeSet<String> = volatile_names(&reports).collect();
            Ok(UsesReply {
                facts: facts.into_iter().cloned().collect(),
                volatile: volatile.into_iter().collect(),
                last: if query.last {
                    self.last_uses(ledger, &query.product)?
                } else {
                    LastUses::default()
                },
            })
        })
    }

    fn last_uses(&self, ledger: &mut Ledger, product: &str) -> Result<LastUses> {
        let mut last = LastUses::default();
        for document in ledger.latest_observations(product, MOST_OBSERVATIONS)?.into_iter().rev() {
            last.update(&*self.load::<Observation>(ledger, document)?);
        }
        for digest in last.missing_groups() {
            last.groups.insert(digest, self.load::<Vec<Use>>(ledger, digest)?.to_vec());
        }
        last.tidy();
        Ok(last)
    }
}

/// Returns the rows of the facts that tests have just used. An older report changes nothing.
pub fn report(ledger: &mut Ledger, reporting: &Reporting) -> Result<Vec<ReportRow>> {
    let Reporting { product, environment, at, .. } = *reporting;
    if reporting.facts.is_empty() {
        return Ok(Vec::new());
    }
    let mut known: BTreeMap<Fact, Vec<ReportRow>> = BTreeMap::new();
    for row in ledger.reports(product, environment)? {
        known.entry(row.fact.clone()).or_default().push(row);
    }
    let mut rows = Vec::new();
    for (fact, &(value, is_used)) in &reporting.facts {
        let others = known.get(fact).map_or(&[][..], Vec::as_slice);
        for reporter in reporters(reporting.host, reporting.rig) {
            let own = others.iter().find(|row| row.report.reporter == reporter).cloned();
            let mut row = own.unwrap_or_else(|| ReportRow {
                fact: fact.clone(),
                report: Report { reporter, value: value.into(), changed_at: 0 },
                reported_at: 0,
                used: (others.iter().map(|row| row.used.0).max().unwrap_or(at), value.into()),
                new_values: 0,
            });
            if at >= row.reported_at && row.report.value != value {
                (row.report.value, row.report.changed_at) = (value.into(), at);
            }
            if is_used && at >= row.used.0 {
                row.new_values = match (row.used.1 == value, at == row.used.0) {
                    (true, true) => row.new_values,
                    (true, false) => 0,
                    (false, _) => row.new_values + 1,
                };
                row.used = (at, value.into());
            }
            row.reported_at = row.reported_at.max(at);
            rows.push(row);
        }
    }
    ledger.save_reports(product, environment, &rows)?;
    rows.retain(|row| reporting.facts[&row.fact].1);
    Ok(rows)
}

/// As `volatile` in the configuration would name them.
fn volatile_names(rows: &[ReportRow]) -> impl Iterator<Item = String> {
    let voids_all = |row: &&ReportRow| match row.fact.0 {
        Kind::Given => true,
        Kind::Package | Kind::Tool => false,
        _ => row.new_values >= NEW_VALUES_OF_A_VOLATILE_FACT,
    };
    rows.iter()
        .filter(voids_all)
        .map(|row| row.fact.1.trim_start_matches("--prerunmodifier ").into())
}
