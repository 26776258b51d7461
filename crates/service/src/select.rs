//! Answers a request with a selection, and stores it so that results can answer it in turn.

mod after;
mod answer;
mod offline;
mod superseded;
mod totals;

use std::collections::BTreeMap;
use std::sync::Arc;

use answer::{Answer, answer};
use serde::{Deserialize, Serialize};
use testsieve_api::{Error, Result, SelectRequest};
use testsieve_config::check_name;
use testsieve_core::selection::Selection;
use testsieve_core::{Documents, Reason};
use testsieve_history::overview::Leniency;
use testsieve_store::{Durability, SelectionRow, Totals};
use testsieve_system::random_id;

use crate::judge::Judge;
use crate::uses::{self, Reporting};
use crate::{Service, accounts, documents, ranking};

const MOST_SETS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Select { notes_claims: bool },
    Audit,
}

/// A selection as it is stored: units by their index in the plan.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoredVerdicts {
    pub run: Vec<(Arc<[Reason]>, Vec<usize>)>,
    /// By the output that proves them.
    pub proved: BTreeMap<i64, Vec<usize>>,
    /// The proved units ran as well.
    pub full_run: bool,
    #[serde(default)]
    pub circumstances: ranking::Circumstances,
    #[serde(default, skip_serializing_if = "Leniency::is_usual")]
    pub leniency: Leniency,
}

impl Service {
    pub(crate) fn select(&self, request: &SelectRequest, purpose: Purpose) -> Result<Selection> {
        check(request).map_err(Error::Invalid)?;
        if let Some(baseline) = &request.baseline {
            self.take_documents(documents::of_baseline(baseline), &request.documents)?;
        }
        // Taken before anything is read, so that any failure that this selection missed is later.
        let now = self.now();
        let answer = self.store.read(|ledger| {
            let judge = &mut Judge::new(self, ledger, request, now, purpose == Purpose::Audit)?;
            match &request.offline {
                Some(offline) => offline::answer(judge, offline),
                None => answer(judge),
            }
        })?;
        let Answer {
            mut selection,
            baseline,
            baseline_key,
            mut verdicts,
            pending,
            left_out,
            totals,
        } = answer.map_err(Error::Invalid)?;
        if baseline.is_none()
            && selection.test_sets.is_empty()
            && request.test_sets.is_none()
            && purpose != Purpose::Audit
        {
            let cause = selection.fallback.unwrap_or_default();
            return Err(Error::Invalid(format!(
                "{cause}, nor are its test sets; name them in `test_sets`"
            )));
        }
        let (Purpose::Select { notes_claims }, false) = (purpose, request.preview) else {
            return Ok(selection);
        };
        let notes_claims = notes_claims && request.offline.is_none();

        if request.offline.is_none() {
            selection.id = random_id()?;
        }
        verdicts.leniency = request.leniency.clone();
        let mut documents = Documents::default();
        let digest = documents.add(&verdicts);
        let mut row = SelectionRow {
            id: selection.id.clone(),
            product: request.product.clone(),
            environment: baseline
                .as_ref()
                .map_or(&request.environment, |baseline| &baseline.environment)
                .clone(),
            revision: baseline
                .as_ref()
                .map_or(&request.revision, |baseline| &baseline.revision)
                .clone()
                .unwrap_or_default(),
            branch: request.branch.clone().unwrap_or_default(),
            selected_at: now - request.offline.as_ref().map_or(0, |it| it.age.clamp(0, now)),
            baseline_key,
            totals: Totals::default(),
            baseline,
            verdicts: Some(digest),
        };
        self.store.write(Durability::Process, |ledger| {
            let trusted_baseline =
                request.baseline.iter().filter(|baseline| notes_claims && baseline.doubt.is_none());
            trusted_baseline
                .flat_map(|baseline| &baseline.builds)
                .try_for_each(|build| self.note_claims(ledger, build))?;
            ledger.add_document(digest, documents.get(digest).unwrap_or_default(), now)?;
            // Deferrals count when results come, but a pipeline starts no job for these sets, and
            // its other jobs answer selections of their own.
            ledger.count_deferrals((&row.product, &row.environment), &left_out, now)?;
            row.totals = ledger.count_once(&totals, now)?;
            if let Some(here) =
                request.surroundings.as_ref().filter(|it| it.is_report && notes_claims)
            {
                let facts =
                    here.facts.iter().map(|(fact, value)| (fact.clone(), (&**value, false)));
                let (product, environment) = (&row.product, &row.environment);
                let (host, rig, facts) = (&here.host, &here.rig, facts.collect());
                uses::report(
                    ledger,
                    &Reporting { product, environment, host, rig, at: now, facts },
                )?;
            }
            request.commit.iter().try_for_each(|commit| ledger.add_commit(commit))?;
            accounts::note_selection(ledger, &row, &selection, &pending)?;
            // Its tests have run already, and nobody is to start them again.
            if request.offline.is_none() {
                self.announce_selection(ledger, &row, &selection)?;
            }
            ledger
                .add_selection(&row, verdicts.proved.keys().copied().filter(|_| !verdicts.full_run))
        })?;
        Ok(selection)
    }
}

fn check(request: &SelectRequest) -> Result<(), String> {
    check_name(&request.product).map_err(|cause| format!("`product`: {cause}"))?;
    if request.test_sets.as_ref().is_some_and(|sets| sets.len() > MOST_SETS)
        || request.revisions.len() > MOST_SETS
    {
        return Err(format!("a request names at most {MOST_SETS} test sets or revisions"));
    }
    match &request.baseline {
        None if request.revision.is_none() && request.revisions.is_empty() => {
            Err("give `revision`, or `revisions` with one for each component".into())
        }
        Some(baseline)
            if baseline.product != request.product
                || baseline.builds.iter().any(|build| build.facts.product != request.product) =>
        {
            Err(format!("the baseline holds a build of another product than {}", request.product))
        }
        _ => Ok(()),
    }
}
