//! Gathers what the ledger holds on one baseline, and puts it to the rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use testsieve_api::SelectRequest;
use testsieve_core::baseline::Baseline;
use testsieve_core::failures::LooseFailure;
use testsieve_core::rule::evidence::Revocation;
use testsieve_core::rule::{Basis, Ruling, Standing, Verdict};
use testsieve_core::selection::Proof;
use testsieve_core::time::{self, Micros};
use testsieve_core::{Digest, Reason};
use testsieve_store::{Ledger, MeasurementRow, OutputRow};

use crate::case::Case;
use crate::documents::LoadedPlan;
use crate::{Service, by_function, non_empty};

pub struct Judgement {
    pub loaded: Arc<LoadedPlan>,
    pub key: Result<Digest, Reason>,
    /// One for each unit.
    pub verdicts: Vec<Verdict>,
    /// By untested unit, what function coverage has to say.
    pub by_function: HashMap<usize, Vec<Reason>>,
}

/// Serves one request, and reads each earlier selection once.
pub struct Judge<'a, 'l> {
    pub service: &'a Service,
    pub ledger: &'a mut Ledger<'l>,
    pub request: &'a SelectRequest,
    pub now: Micros,
    pub audit: bool,
    pub revocations: Vec<Revocation>,
    baselines: HashMap<String, Arc<Baseline>>,
    outputs: HashMap<i64, Arc<OutputRow>>,
}

impl<'a, 'l> Judge<'a, 'l> {
    pub fn new(
        service: &'a Service,
        ledger: &'a mut Ledger<'l>,
        request: &'a SelectRequest,
        now: Micros,
        audit: bool,
    ) -> Result<Self> {
        let revocations = ledger.revocations()?;
        Ok(Self {
            service,
            ledger,
            request,
            now,
            audit,
            revocations,
            baselines: HashMap::default(),
            outputs: HashMap::default(),
        })
    }

    pub fn load<T: serde::de::DeserializeOwned + Send + Sync + 'static>(
        &mut self,
        digest: Digest,
    ) -> Result<Arc<T>> {
        self.service.load(self.ledger, digest)
    }

    pub fn max_age(&self, loaded: &LoadedPlan) -> Micros {
        self.request.max_age.map_or(loaded.plan.max_age, |period| period.0)
    }

    /// The ledger's standing, plus the failures that only the asker knows of.
    pub fn standing(&mut self, product: &str, key: Digest, since: Micros) -> Result<Standing> {
        let mut standing = self.ledger.standing(product, key, since)?;
        standing.loose_failures.extend(self.request.unrecorded_failures.iter().map(|failure| {
            LooseFailure {
                failed_at: self.now.saturating_add(failure.failed_at),
                ..failure.clone()
            }
        }));
        Ok(standing)
    }

    pub fn judge(&mut self, baseline: &Baseline) -> Result<Judgement> {
        let loaded = self.load::<LoadedPlan>(baseline.checkout.plan)?;
        let key = baseline.key(&loaded.plan.components);
        let mut by_function = HashMap::default();
        let verdicts = match &key {
            Ok(key) => {
                let mut case = Case::open(self, baseline)?;
                let present = case.present.clone();
                let since = self.now.saturating_sub(present.max_age);
                let standing = self.standing(&baseline.product, *key, since)?;
                let mut ruling = Ruling::new(&present, &standing, Basis::ThisImage);
                let judge_unit =
                    |unit| case.settle(self, |evidence| ruling.verdict(unit, evidence));
                let verdicts = loaded.units.iter().map(judge_unit);
                let mut verdicts =
                    Vec::from_iter(verdicts.map(|it| it.unwrap_or(Verdict::Untested)));
                // An audit asks for a pass on this very image.
                if baseline.has_image_parts()
                    && !self.audit
                    && verdicts.contains(&Verdict::Untested)
                {
                    by_function = by_function::carry_over(self, &mut case, &loaded, &mut verdicts)?;
                }
                verdicts
            }
            Err(unknown) => vec![Verdict::Run(vec![unknown.clone()]); loaded.units.len()],
        };
        Ok(Judgement { loaded, key, verdicts, by_function })
    }

    /// Function coverage is evidence like a pass: it needs the asker's trust, and an unrevoked rig.
    pub fn accepts(&self, measurement: &MeasurementRow) -> bool {
        let trusted = &self.request.trust;
        (trusted.is_empty() || trusted.contains(&measurement.recorder))
            && !self.revocations.iter().any(|own| {
                own.withdraws_run(&measurement.rig, measurement.began_at, measurement.measured_at)
            })
    }

    pub fn output(&mut self, id: i64) -> Result<Arc<OutputRow>> {
        if !self.outputs.contains_key(&id) {
            self.outputs.insert(
                id,
                self.ledger.output(id)?.context("the output of a pass is missing")?.into(),
            );
        }
        Ok(self.outputs[&id].clone())
    }

    pub fn baseline_of_output(&mut self, output: i64) -> Result<Arc<Baseline>> {
        let output = self.output(output)?;
        self.baseline_of(&output.selection)
    }

    pub fn baseline_of(&mut self, selection: &str) -> Result<Arc<Baseline>> {
        if !self.baselines.contains_key(selection) {
            let baseline = self
                .ledger
                .selection(selection)?
                .and_then(|row| row.baseline)
                .context("the selection of a pass is missing")?;
            self.baselines.insert(selection.into(), baseline.into());
        }
        Ok(self.baselines[selection].clone())
    }

    pub fn proof(&mut self, output: i64) -> Result<Proof> {
        let output = self.output(output)?;
        let baseline = self.baseline_of(&output.selection)?;
        let builds = || baseline.builds.iter().map(|build| &build.facts);
        let revisions: BTreeMap<_, _> = builds()
            .map(|facts| (facts.component.clone(), facts.revision().map(str::to_owned)))
            .collect();
        let name = |component: &str, path: &str| {
            if baseline.builds.len() > 1 { format!("{component}: {path}") } else { path.into() }
        };
        let artifacts = builds().flat_map(|facts| {
            facts
                .artifacts
                .iter()
                .map(|artifact| (name(&facts.component, &artifact.path), artifact.sha256.clone()))
        });
        let one_repository = revisions.values().all(|revision| *revision == baseline.revision);
        Ok(Proof {
            passed_at: time::iso(output.origin.selected_at),
            revision: baseline.revision.as_deref().and_then(non_empty),
            selection: output.selection.clone(),
            rig: output.origin.rig.clone(),
            job_url: output.job_url.clone(),
            recorded_by: output.origin.recorder.clone(),
            sha256: artifacts.filter(|_| self.audit).collect(),
            revisions: if self.audit || !one_repository { revisions } else { BTreeMap::new() },
            ..Proof::default()
        })
    }
}
