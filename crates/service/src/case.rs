//! Reads from the ledger what the rule asks for while it judges one baseline.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::Digest;
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{Build, FileCoverage};
use testsieve_core::checkout::CheckoutRef;
use testsieve_core::classify::OtherFiles;
use testsieve_core::compare::{self, Claim, Side};
use testsieve_core::observation::Observation;
use testsieve_core::rule::evidence::{
    ChangedOtherFile, Evidence, LatestRobot, Listed, Need, Past, Present, Since,
};
use testsieve_core::rule::facts::{Facts, reporters};
use testsieve_store::Ledger;

use crate::Service;
use crate::documents::LoadedPlan;
use crate::judge::Judge;

pub struct Case {
    pub present: Arc<Present>,
    pub evidence: Evidence,
    /// By a digest of the earlier baseline.
    changes: HashMap<Digest, Arc<Since>>,
}

impl Service {
    pub(crate) fn listed(&self, ledger: &mut Ledger, baseline: &Baseline) -> Result<Listed> {
        let checkout = baseline.checkout;
        let plan = self.load::<LoadedPlan>(ledger, checkout.plan)?.plan.clone();
        let lists = (self.load(ledger, checkout.other_files)?, self.load(ledger, checkout.inputs)?);
        let coverages =
            builds_in(baseline, checkout).map(|build| self.load(ledger, build.coverage));
        Ok(Listed::new(baseline.clone(), plan, lists, coverages.collect::<Result<_>>()?))
    }
}

impl Case {
    pub fn open(judge: &mut Judge, baseline: &Baseline) -> Result<Self> {
        let (request, listed) = (judge.request, judge.service.listed(judge.ledger, baseline)?);
        let mut facts = Facts::default();
        for row in judge.ledger.reports(&baseline.product, &baseline.environment)? {
            facts.reports.entry(row.fact).or_default().push(row.report);
        }
        let here = request.surroundings.clone().unwrap_or_default();
        facts.own_host = reporters(&here.host, "").next();
        facts.seen = here.facts.into_iter().collect();
        let latest = judge.ledger.latest_robot_version(&baseline.product, &baseline.environment)?;
        let latest_robot = latest.map(|(ran, selection)| {
            let then = judge.baseline_of(&selection).ok();
            LatestRobot { ran, found: then.as_deref().unwrap_or(baseline).robot_version.clone() }
        });
        let present = Present {
            // A pass may have been selected, on another sidecar, a moment after this request began.
            now: judge.service.now(),
            max_age: request.max_age.map_or(listed.plan.max_age, |period| period.0),
            audit: judge.audit,
            revocations: judge.revocations.clone(),
            trusted: request.trust.clone(),
            exact: request.exact,
            latest_robot,
            facts,
            profile: here.profile,
            listed: listed.into(),
        };
        Ok(Self {
            present: present.into(),
            evidence: Evidence::default(),
            changes: HashMap::default(),
        })
    }

    /// Repeats `ask`, loading the evidence that it needs. A needed footprint is returned as the
    /// error.
    pub fn settle<T>(
        &mut self,
        judge: &mut Judge,
        mut ask: impl FnMut(&Evidence) -> Result<T, Need>,
    ) -> Result<T, (i64, Digest)> {
        let cause = |error: anyhow::Error| format!("{error:#}");
        loop {
            match ask(&self.evidence) {
                Ok(answer) => return Ok(answer),
                Err(Need::Footprint(output, unit)) => return Err((output, unit)),
                Err(Need::Group(digest)) => {
                    self.evidence.groups.insert(digest, judge.load(digest).map_err(cause));
                }
                Err(Need::Output(id)) => {
                    let past = self.past(judge, id).map_err(cause);
                    self.evidence.outputs.insert(id, past);
                }
            }
        }
    }

    fn past(&mut self, judge: &mut Judge, id: i64) -> Result<Past> {
        let output = judge.output(id)?;
        let then = judge.baseline_of(&output.selection)?;
        let has_order = self.present.listed.plan.sets.iter().any(|set| !set.after.is_empty());
        let beside = match has_order {
            true => judge.ledger.observations_of_selection(&output.selection)?,
            false => Vec::new(),
        };
        let own = judge.ledger.observation(id)?;
        let mut load = |digest| {
            let observation = judge.load::<Observation>(digest)?;
            anyhow::ensure!(observation.is_consistent(), "what it used is damaged");
            Ok(observation)
        };
        Ok(Past {
            origin: output.origin.clone(),
            observation: own.map(&mut load).transpose()?,
            beside: beside.into_iter().map(load).collect::<Result<_>>()?,
            since: self.since(judge, &then)?,
        })
    }

    pub fn since(&mut self, judge: &mut Judge, then: &Baseline) -> Result<Arc<Since>> {
        let key = Digest::of(&serde_json::to_vec(then)?);
        if !self.changes.contains_key(&key) {
            let other_files = self.changed_other_files(judge, then)?;
            let then = judge.service.listed(judge.ledger, then)?.into();
            self.changes.insert(key, Since::new(then, &self.present.listed, other_files).into());
        }
        Ok(self.changes[&key].clone())
    }

    /// Compares each repository's other files with those of an earlier baseline.
    fn changed_other_files(
        &self,
        judge: &mut Judge,
        then: &Baseline,
    ) -> Result<Vec<ChangedOtherFile>> {
        let now = &self.present.listed.baseline;
        let of_builds = now.builds.iter().filter_map(|build| {
            Some((then.build_of(&build.facts.component)?.checkout, build.checkout))
        });
        let mut pairs: Vec<(CheckoutRef, CheckoutRef)> =
            of_builds.chain([(then.checkout, now.checkout)]).collect();
        pairs.retain(|(then, now)| then.other_files != now.other_files);
        pairs.dedup();
        let mut changed = Vec::new();
        for (old, new) in pairs {
            let (old, new) =
                (Repository::load(judge, then, old)?, Repository::load(judge, now, new)?);
            let delta = old.other_files.delta(&new.other_files);
            let paths: Vec<&str> = delta.iter().map(|file| file.path).collect();
            let claims = paths.iter().map(|path| Ok((*path, judge.ledger.claims_on(path)?)));
            let claims: BTreeMap<&str, Vec<Claim>> = claims.collect::<Result<_>>()?;
            let since = judge.now.saturating_sub(self.present.max_age);
            let by_tests = judge.ledger.test_claims(&paths, since)?;
            changed.extend(compare::changed_other_files(
                &old.side(),
                &new.side(),
                &claims,
                &by_tests,
            ));
        }
        Ok(changed)
    }
}

fn builds_in(baseline: &Baseline, checkout: CheckoutRef) -> impl Iterator<Item = &Build> {
    baseline.builds.iter().filter(move |build| build.checkout.other_files == checkout.other_files)
}

struct Repository {
    other_files: Arc<OtherFiles>,
    coverages: Vec<Arc<FileCoverage>>,
    sees_all: bool,
}

impl Repository {
    fn load(judge: &mut Judge, baseline: &Baseline, checkout: CheckoutRef) -> Result<Self> {
        let builds: Vec<&Build> = builds_in(baseline, checkout).collect();
        Ok(Self {
            other_files: judge.load(checkout.other_files)?,
            coverages: builds
                .iter()
                .map(|build| judge.load(build.coverage))
                .collect::<Result<_>>()?,
            // In a repository of tests alone, a makefile can only serve the tests.
            sees_all: !builds.is_empty() && builds.iter().all(|build| build.facts.sees_all()),
        })
    }

    fn side(&self) -> Side<'_> {
        let coverages = self.coverages.iter().map(|coverage| &**coverage).collect();
        Side { other_files: &self.other_files, coverages, sees_all: self.sees_all }
    }
}
