//! What changed between the baseline of a pass and today's.

pub mod blame;
mod test_code;

use std::collections::BTreeMap;

use crate::build::{Build, Covers, FileCoverage, Fingerprint, SYMBOL, Seen};
use crate::classify::{self, OtherFile, OtherFiles};
use crate::file_list::{Difference, SUBMODULE_MARK};
use crate::rule::evidence::ChangedOtherFile;
use crate::{FileList, Reason, Why, reason};
use blame::{Suspects, Witness};
pub use test_code::{set_input_changes, test_changes};

pub const NO_SOURCE_CHANGED: &str = "no source did; `testsieve doctor` looks for stamps";

/// A record that some build used one of the other files, with the content `id`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub id: String,
    pub seen: Seen,
    /// That build is the latest of its product.
    pub current: bool,
}

/// One repository at one time.
pub struct Side<'a> {
    pub other_files: &'a OtherFiles,
    /// The file coverage of each of the product's builds from this repository.
    pub coverages: Vec<&'a FileCoverage>,
    pub sees_all: bool,
}

/// The other files that changed between two equal fingerprints and still count for the product.
pub fn counting_other_files(
    then: &Side,
    now: &Side,
    claims: &BTreeMap<&str, Vec<Claim>>,
) -> Vec<Reason> {
    let sees_all = then.sees_all && now.sees_all;
    let counts = |difference: Difference<OtherFile>| {
        let path = difference.path;
        let file = difference.new.or(difference.old)?;
        // A submodule may hold build files, which dependency files do not show.
        if file.id.ends_with(SUBMODULE_MARK) && !sees_all {
            return Some(Why::Unclaimed.at(path));
        }
        let user = if difference.new.is_some() { now } else { then };
        let use_in = |side: &Side| {
            let uses = side.coverages.iter().filter_map(|coverage| coverage.use_of(path));
            uses.min().filter(|seen| *seen != Seen::Perhaps)
        };
        // Any process may have opened the file during one build, so an edited file that was only
        // opened must have been used by both builds.
        let is_edit = file.role == OtherFile::Unclaimed && difference.old.is_some();
        if use_in(user).is_some_and(|it| it != Seen::Opened || !is_edit || use_in(then).is_some()) {
            return None;
        }
        let claim = (file.role == OtherFile::Unclaimed)
            .then(|| firmest_claim(&difference, claims.get(path)?))
            .flatten();
        classify::other_file_counts(file.role, sees_all, claim).map(|why| why.at(path))
    };
    then.other_files.delta(now.other_files).into_iter().filter_map(counts).collect()
}

/// [`counting_other_files`], each with whether a test or a build may have used it. `by_tests` holds
/// the paths and ids of the files that tests have used.
pub fn changed_other_files(
    then: &Side,
    now: &Side,
    claims: &BTreeMap<&str, Vec<Claim>>,
    by_tests: &[(String, String)],
) -> Vec<ChangedOtherFile> {
    let has =
        |side: &Side, path, id: &str| side.other_files.find(path).is_some_and(|it| it.id == id);
    let by_tests = by_tests.iter().filter(|(path, id)| has(then, path, id) || has(now, path, id));
    let by_tests: foldhash::HashSet<&str> = by_tests.map(|(path, _)| path.as_str()).collect();
    let has_no_build = then.coverages.is_empty() && now.coverages.is_empty();
    let changed = |reason: Reason| ChangedOtherFile {
        is_used_by_tests: reason.kind == Why::Unclaimed
            && reason.path.as_deref().is_some_and(|path| by_tests.contains(path)),
        is_clear_of_builds: has_no_build || then.sees_all && now.sees_all,
        reason,
    };
    counting_other_files(then, now, claims).into_iter().map(changed).collect()
}

/// Matching the content keeps out a file of the same name in another repository.
fn firmest_claim(difference: &Difference<OtherFile>, claims: &[Claim]) -> Option<Seen> {
    let still_used = difference.new.is_none() || claims.iter().any(|claim| claim.current);
    let has = |claim: &&Claim| {
        let newer =
            difference.new.filter(|_| claim.seen != Seen::Opened || difference.old.is_none());
        difference.old.iter().chain(&newer).any(|file| file.id == claim.id)
    };
    claims.iter().filter(has).map(|claim| claim.seen).min().filter(|_| still_used)
}

/// What lies behind a fingerprint that moved: sources first, then the recipe, then the artifacts.
pub fn build_changes(
    then: (&Build, &FileCoverage, &FileList),
    now: (&Build, &FileCoverage, &FileList),
    witnesses: &[Witness],
) -> Vec<Reason> {
    let by_image = matches!(now.0.facts.fingerprint, Fingerprint::Image(_));
    let suspects = Suspects::between(then.1, (now.1, now.2), by_image, witnesses);
    let at = |files: &[&str]| Vec::from_iter(files.iter().map(|it| Why::ProductChanged.at(*it)));
    let recipe = then.2.delta(now.2);
    let parts = recipe.iter().filter(|part| !blame::only_explains(part.path));
    let parts = Vec::from_iter(parts.map(|part| Why::ProductChanged.because(part.path)));
    let likeliest_first = if suspects.commented.is_empty() {
        [at(&suspects.tracked), at(&suspects.generated), parts]
    } else {
        [at(&suspects.tracked), parts, at(&suspects.commented)]
    };
    let mut reasons = likeliest_first.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    if reasons.is_empty() && by_image {
        let before = &then.0.facts.artifacts;
        let moved = now
            .0
            .facts
            .artifacts
            .iter()
            .filter(|new| before.iter().all(|old| old.image != new.image));
        reasons.extend(
            moved.map(|artifact| Why::ProductChanged.at(&artifact.path).with(NO_SOURCE_CHANGED)),
        );
    }
    if reasons.is_empty() {
        reasons.push(Why::ProductChanged.reason());
    }
    let mut reasons = reason::shortened(reasons, reason::MOST_PER_TEST);
    reasons.extend(differing_symbols(&recipe).map(|symbols| Why::ProductChanged.because(symbols)));
    reasons
}

/// Code that merely moved has other bytes too, so symbols that came or went are named first.
fn differing_symbols(recipe: &[Difference<()>]) -> Option<String> {
    const MOST_NAMED: usize = 8;
    let mut symbols: Vec<_> = recipe
        .iter()
        .filter_map(|part| {
            Some((part.old.is_some() && part.new.is_some(), part.path.strip_prefix(SYMBOL)?))
        })
        .collect();
    symbols.sort_unstable();
    let named: Vec<&str> = symbols.iter().take(MOST_NAMED).map(|(_, name)| *name).collect();
    let rest = if symbols.len() > MOST_NAMED {
        format!(" and {} more", symbols.len() - MOST_NAMED)
    } else {
        String::new()
    };
    (!named.is_empty()).then(|| format!("symbols that differ: {}{rest}", named.join(", ")))
}

pub fn input_changes(then: &FileList, now: &FileList) -> Vec<Reason> {
    reason::shortened(
        then.delta(now).iter().map(|input| Why::ProductChanged.at(input.path)).collect(),
        reason::MOST_PER_TEST,
    )
}
