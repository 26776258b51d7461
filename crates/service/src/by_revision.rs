//! Finds the baselines that a request by revision could mean, and those that came after one.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_config::TESTS_COMPONENT;
use testsieve_core::Digest;
use testsieve_core::baseline::Baseline;
use testsieve_core::build::Build;
use testsieve_core::checkout::CheckoutRef;

use crate::documents::LoadedPlan;
use crate::judge::Judge;

const MOST_BASELINES: usize = 64;
const MOST_LATER_OUTPUTS: i64 = 500;

/// Each way to combine the distinct builds of the requested revisions, the newest first, or why
/// there is none.
pub fn baselines(judge: &mut Judge) -> Result<Result<Vec<Baseline>, String>> {
    let request = judge.request;
    let mut by_component: BTreeMap<String, Vec<Build>> = BTreeMap::new();
    let named = request.revisions.iter().map(|(component, revision)| (Some(component), revision));
    for (component, revision) in
        named.chain(request.revision.iter().map(|revision| (None, revision)))
    {
        let revision = revision.trim().to_lowercase();
        let builds = if revision.len() >= 7 {
            judge.ledger.builds_at(&request.product, &revision)?
        } else {
            Vec::new()
        };
        let is_meant = |build: &Build| match component {
            Some(component) => build.facts.component == *component,
            None => !request.revisions.contains_key(&build.facts.component),
        };
        for build in builds.into_iter().filter(is_meant) {
            let known = by_component.entry(build.facts.component.clone()).or_default();
            let is_alike = |other: &Build| {
                (&other.facts.fingerprint, other.checkout, other.facts.sees_all())
                    == (&build.facts.fingerprint, build.checkout, build.facts.sees_all())
                    && (!request.exact || other.facts.artifacts == build.facts.artifacts)
            };
            if !known.iter().any(is_alike) {
                known.push(build);
            }
        }
    }
    if let Some(revision) = request
        .revisions
        .get(TESTS_COMPONENT)
        .filter(|_| !by_component.contains_key(TESTS_COMPONENT))
    {
        return Ok(Err(format!("the tests of revision {revision} were not published")));
    }
    if by_component.is_empty() {
        return Ok(Err(format!("no build of {} is known for this revision", request.product)));
    }
    if by_component.values().map(Vec::len).fold(1, usize::saturating_mul) > MOST_BASELINES {
        return Ok(Err("these revisions have too many different builds".into()));
    }
    let combinations =
        by_component.values().fold(vec![Vec::new()], |combinations: Vec<Vec<Build>>, builds| {
            let with_each = |chosen: &Vec<Build>| {
                builds
                    .iter()
                    .map(|build| [&chosen[..], std::slice::from_ref(build)].concat())
                    .collect::<Vec<_>>()
            };
            combinations.iter().flat_map(with_each).collect()
        });
    let mut baselines = Vec::new();
    for mut builds in combinations {
        let mut with_tests =
            builds.iter().find(|build| build.facts.component == TESTS_COMPONENT).cloned();
        for build in &builds {
            if with_tests.is_none()
                && !judge.load::<LoadedPlan>(build.checkout.plan)?.plan.suites.is_empty()
            {
                with_tests = Some(build.clone());
            }
        }
        let Some(tests) = with_tests else {
            return Ok(Err(
                "these revisions hold no tests; give the test repository's as `revisions.tests`"
                    .into(),
            ));
        };
        builds.retain(|build| build.facts.component != TESTS_COMPONENT);
        baselines.push(Baseline {
            environment: request.environment.clone(),
            variables: request
                .variables
                .iter()
                .map(|(name, value)| {
                    // Only the machines that run tests have the key for a secret's digest.
                    let value =
                        if testsieve_core::secret::is_named_as_one(name) { "" } else { value };
                    (name.clone(), Digest::of(value.as_bytes()))
                })
                .collect(),
            builds,
            ..Baseline::of_build(tests)
        });
    }
    Ok(Ok(baselines))
}

/// Tested baselines in which each repository is at its revision in `baseline`, or a later one.
pub fn descendants(judge: &mut Judge, baseline: &Baseline, since: i64) -> Result<Vec<Baseline>> {
    let mut later: Vec<Baseline> = Vec::new();
    for row in judge.ledger.answered_selections(
        &baseline.product,
        &baseline.environment,
        since,
        MOST_LATER_OUTPUTS,
    )? {
        let Some(other) = row
            .baseline
            .filter(|other| other.variables == baseline.variables && !later.contains(other))
        else {
            continue;
        };
        let of_builds = baseline
            .builds
            .iter()
            .map(|build| Some((build.checkout, other.build_of(&build.facts.component)?.checkout)));
        let Some(pairs) = of_builds
            .chain([Some((baseline.checkout, other.checkout))])
            .collect::<Option<Vec<(CheckoutRef, CheckoutRef)>>>()
        else {
            continue;
        };
        let mut distances = Vec::new();
        for (ours, theirs) in pairs {
            let (ours, theirs) = (
                judge.load::<Vec<String>>(ours.history)?,
                judge.load::<Vec<String>>(theirs.history)?,
            );
            distances.push(
                ours.first()
                    .and_then(|commit| theirs.iter().position(|ancestor| ancestor == commit)),
            );
        }
        if distances.iter().all(Option::is_some)
            && distances.iter().any(|distance| *distance > Some(0))
        {
            later.push(other);
        }
    }
    Ok(later)
}
