//! Gathers the builds that tell which changed files moved an image.

use std::sync::Arc;

use anyhow::Result;
use testsieve_core::build::{Build, FileCoverage, Fingerprint};
use testsieve_core::compare::blame::{self, Suspects, Witness};
use testsieve_core::{Digest, FileList, Reason, compare};

use crate::judge::Judge;

const MOST_RECENT_BUILDS: i64 = 100;

/// Why the fingerprint of `new` is not that of `old`.
pub fn reasons(judge: &mut Judge, old: &Build, new: &Build) -> Result<Vec<Reason>> {
    let coverages = [judge.load::<FileCoverage>(old.coverage)?, judge.load(new.coverage)?];
    let recipes = [judge.load::<FileList>(old.recipe)?, judge.load(new.recipe)?];
    Ok(compare::build_changes(
        (old, &coverages[0], &recipes[0]),
        (new, &coverages[1], &recipes[1]),
        &borrowed(&witnesses(judge, old, new)?),
    ))
}

/// The tracked files that may have made `new` differ from `old`.
pub fn tracked_files(judge: &mut Judge, old: &Build, new: &Build) -> Result<Vec<String>> {
    let [then, now] = [judge.load::<FileCoverage>(old.coverage)?, judge.load(new.coverage)?];
    let (recipe, witnesses) = (judge.load::<FileList>(new.recipe)?, witnesses(judge, old, new)?);
    let by_image = matches!(new.facts.fingerprint, Fingerprint::Image(_));
    let Suspects { tracked, commented, .. } =
        Suspects::between(&then, (&now, &recipe), by_image, &borrowed(&witnesses));
    let files = if tracked.is_empty() { commented } else { tracked };
    Ok(files.into_iter().map(String::from).collect())
}

fn witnesses(
    judge: &mut Judge,
    old: &Build,
    new: &Build,
) -> Result<Vec<(Digest, Arc<FileCoverage>)>> {
    let (product, component) = (&new.facts.product, &new.facts.component);
    let recent = judge.ledger.recent_builds(product, component, MOST_RECENT_BUILDS)?;
    let load = |(image, coverage)| Some((image, judge.load(coverage).ok()?));
    Ok(blame::witnesses(old, new, &recent).into_iter().filter_map(load).collect())
}

fn borrowed(witnesses: &[(Digest, Arc<FileCoverage>)]) -> Vec<Witness<'_>> {
    witnesses.iter().map(|(image, coverage)| (*image, &**coverage)).collect()
}
