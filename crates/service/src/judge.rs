//! Gathers what the ledger holds on one frame, and puts it to the rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use testsieve_api::SelectRequest;
use testsieve_core::build::{Build, Coverage};
use testsieve_core::checkout::CheckoutRef;
use testsieve_core::classify::Leftovers;
use testsieve_core::compare::{self, Side};
use testsieve_core::failures::LooseFailure;
use testsieve_core::frame::Frame;
use testsieve_core::plan::Unit;
use testsieve_core::proof::{Demands, Revocation, has_same_bytes};
use testsieve_core::rule::{self, Pass, Standing, Terms, Verdict};
use testsieve_core::selection::Proof;
use testsieve_core::time::{self, Micros};
use testsieve_core::{Digest, Reason, Why, reason};
use testsieve_store::{Ledger, OutputRow, TraceRow};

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

/// What is known so far against reusing passes on the frame that is being judged.
#[derive(Default)]
struct Objections {
    latest_robot_version: Option<String>,
    by_output: HashMap<i64, Vec<Reason>>,
    by_selection: HashMap<String, Vec<Reason>>,
}

/// Serves one request, and reads each earlier selection once.
pub struct Judge<'a, 'l> {
    pub service: &'a Service,
    pub ledger: &'a mut Ledger<'l>,
    pub request: &'a SelectRequest,
    pub now: Micros,
    pub audit: bool,
    revocations: Vec<Revocation>,
    frames: HashMap<String, Arc<Frame>>,
    outputs: HashMap<i64, Arc<OutputRow>>,
    objections: Objections,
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
            frames: HashMap::default(),
            outputs: HashMap::default(),
            objections: Objections::default(),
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

    /// The ledger's, with the failures that only the asker knows of.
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

    pub fn judge(&mut self, frame: &Frame) -> Result<Judgement> {
        let loaded = self.load::<LoadedPlan>(frame.checkout.plan)?;
        let key = frame.key(&loaded.plan.components);
        let mut by_function = HashMap::default();
        let verdicts = match &key {
            Ok(key) => {
                let max_age = self.max_age(&loaded);
                let since = self.now.saturating_sub(max_age);
                let standing = self.standing(&frame.product, *key, since)?;
                let latest_robot_version =
                    self.ledger.latest_robot_version(&frame.product, &frame.environment)?;
                self.objections = Objections { latest_robot_version, ..Objections::default() };
                // A pass may have been selected, on another sidecar, a moment after this request began.
                let terms = Terms { now: self.service.now(), max_age, audit: self.audit };
                let objections = |unit: &Unit, pass: &Pass| {
                    let mut objections = self.objections(pass.output, frame);
                    if objections.is_empty() && loaded.plan.reads_whole_image(unit) {
                        let then = self.frame_of_output(pass.output);
                        let is_same = then.is_ok_and(|then| has_same_bytes(&then, frame));
                        objections.extend((!is_same).then(|| Why::OtherImage.reason()));
                    }
                    objections
                };
                let mut verdicts =
                    rule::decide(&loaded.plan, &loaded.units, &standing, terms, objections);
                // An audit asks for a pass on this very image.
                if frame.has_anatomy() && !self.audit && verdicts.contains(&Verdict::Untested) {
                    by_function = by_function::carry_over(
                        self,
                        frame,
                        &loaded,
                        (terms, since),
                        &mut verdicts,
                    )?;
                }
                verdicts
            }
            Err(unknown) => vec![Verdict::Run(vec![unknown.clone()]); loaded.units.len()],
        };
        Ok(Judgement { loaded, key, verdicts, by_function })
    }

    /// Coverage is evidence like a pass: it needs the asker's trust, and a sound rig.
    pub fn accepts(&self, trace: &TraceRow) -> bool {
        let trusted = &self.request.trust;
        (trusted.is_empty() || trusted.contains(&trace.recorder))
            && !self
                .revocations
                .iter()
                .any(|own| own.withdraws_run(&trace.rig, trace.began_at, trace.traced_at))
    }

    pub fn objections(&mut self, output: i64, now: &Frame) -> Vec<Reason> {
        if !self.objections.by_output.contains_key(&output) {
            let unreadable = |error| vec![Why::NoEvidence.because(format!("{error:#}"))];
            let found = self.find_objections(output, now).unwrap_or_else(unreadable);
            self.objections.by_output.insert(output, found);
        }
        self.objections.by_output[&output].clone()
    }

    fn find_objections(&mut self, output: i64, now: &Frame) -> Result<Vec<Reason>> {
        let output = self.output(output)?;
        let then = self.frame_of(&output.selection)?;
        let demands = Demands {
            revocations: &self.revocations,
            trusted: &self.request.trust,
            exact: self.request.exact,
            latest_robot_version: self.objections.latest_robot_version.as_deref(),
        };
        if let Some(objection) = demands.objection(&output.origin, &then, now) {
            return Ok(vec![objection]);
        }
        if !self.objections.by_selection.contains_key(&output.selection) {
            let changed = self.changed_leftovers(&then, now)?;
            self.objections.by_selection.insert(output.selection.clone(), changed);
        }
        Ok(self.objections.by_selection[&output.selection].clone())
    }

    /// Compares each repository's leftovers with those of the pass.
    pub fn changed_leftovers(&mut self, then: &Frame, now: &Frame) -> Result<Vec<Reason>> {
        let of_builds = now.builds.iter().filter_map(|build| {
            Some((then.build_of(&build.facts.component)?.checkout, build.checkout))
        });
        let mut pairs: Vec<(CheckoutRef, CheckoutRef)> =
            of_builds.chain([(then.checkout, now.checkout)]).collect();
        pairs.retain(|(then, now)| then.leftovers != now.leftovers);
        pairs.dedup();
        let mut reasons = Vec::new();
        for (old, new) in pairs {
            let (old, new) = (self.repository(then, old)?, self.repository(now, new)?);
            let mut failure = None;
            let claims_on = |path: &str| {
                self.ledger
                    .claims_on(path)
                    .map_err(|error| failure = Some(error))
                    .unwrap_or_default()
            };
            reasons.extend(compare::counting_leftovers(&old.side(), &new.side(), claims_on));
            failure.map_or(Ok(()), Err)?;
        }
        Ok(reason::shortened(reasons, reason::MOST_PER_TEST))
    }

    fn repository(&mut self, frame: &Frame, checkout: CheckoutRef) -> Result<Repository> {
        let builds: Vec<&Build> = frame
            .builds
            .iter()
            .filter(|build| build.checkout.leftovers == checkout.leftovers)
            .collect();
        Ok(Repository {
            leftovers: self.load(checkout.leftovers)?,
            plan: self.load(checkout.plan)?,
            coverages: builds
                .iter()
                .map(|build| self.load(build.coverage))
                .collect::<Result<_>>()?,
            // In a repository of tests alone, a makefile can only serve the tests.
            sees_all: !builds.is_empty() && builds.iter().all(|build| build.facts.sees_all()),
        })
    }

    fn output(&mut self, id: i64) -> Result<Arc<OutputRow>> {
        if !self.outputs.contains_key(&id) {
            self.outputs.insert(
                id,
                self.ledger.output(id)?.context("the output of a pass is missing")?.into(),
            );
        }
        Ok(self.outputs[&id].clone())
    }

    pub fn frame_of_output(&mut self, output: i64) -> Result<Arc<Frame>> {
        let output = self.output(output)?;
        self.frame_of(&output.selection)
    }

    pub fn frame_of(&mut self, selection: &str) -> Result<Arc<Frame>> {
        if !self.frames.contains_key(selection) {
            let frame = self
                .ledger
                .selection(selection)?
                .and_then(|row| row.frame)
                .context("the selection of a pass is missing")?;
            self.frames.insert(selection.into(), frame.into());
        }
        Ok(self.frames[selection].clone())
    }

    pub fn proof(&mut self, output: i64) -> Result<Proof> {
        let output = self.output(output)?;
        let frame = self.frame_of(&output.selection)?;
        let builds = || frame.builds.iter().map(|build| &build.facts);
        let revisions: BTreeMap<_, _> = builds()
            .map(|facts| (facts.component.clone(), facts.revision().map(str::to_owned)))
            .collect();
        let name = |component: &str, path: &str| {
            if frame.builds.len() > 1 { format!("{component}: {path}") } else { path.into() }
        };
        let artifacts = builds().flat_map(|facts| {
            facts
                .artifacts
                .iter()
                .map(|artifact| (name(&facts.component, &artifact.path), artifact.sha256.clone()))
        });
        let one_repository = revisions.values().all(|revision| *revision == frame.revision);
        Ok(Proof {
            passed_at: time::iso(output.origin.selected_at),
            revision: frame.revision.as_deref().and_then(non_empty),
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

struct Repository {
    leftovers: Arc<Leftovers>,
    plan: Arc<LoadedPlan>,
    coverages: Vec<Arc<Coverage>>,
    sees_all: bool,
}

impl Repository {
    fn side(&self) -> Side<'_> {
        let coverages = self.coverages.iter().map(|coverage| &**coverage).collect();
        Side {
            leftovers: &self.leftovers,
            test_files: &self.plan.plan.files,
            coverages,
            sees_all: self.sees_all,
        }
    }
}
