//! Which of the files that differ between two builds changed the image. This affects only the
//! wording of a reason, never the decision.

use crate::build::{Build, FileCoverage, Fingerprint, SYMBOL, Seen};
use crate::{Digest, File, FileList};

/// Starts a recipe entry which says that a source differs from an earlier one only in comments.
const COMMENTED: &str = "comments since ";
/// A recipe entry which says that the build reused objects of another setting, or had variables set
/// that its build files name. A clean build of its commit may then give another image.
pub const PECULIAR: &str = "not like a plain clean build";
/// Each witness costs reading one build's file coverage.
const MOST_WITNESSES: usize = 16;

/// The fingerprint and the file coverage of some build of the product.
pub type Witness<'a> = (Digest, &'a FileCoverage);

/// The recipe entry for a source that had the same code when its id was `old`.
pub fn comment_change(file: &str, old: &str) -> File {
    File::new(format!("{COMMENTED}{old} {file}"), "", ())
}

/// Whether a recipe entry is no ingredient of the build.
pub fn only_explains(entry: &str) -> bool {
    entry.starts_with(SYMBOL) || entry.starts_with(COMMENTED) || entry == PECULIAR
}

/// The builds that share their image with another build, as digests of fingerprint and file
/// coverage. They are taken from `then`, `now` and `recent`, which is newest first.
pub fn witnesses(then: &Build, now: &Build, recent: &[Build]) -> Vec<(Digest, Digest)> {
    let since = recent.iter().filter(|build| build.facts.built_at >= then.facts.built_at);
    let mut known: Vec<(Digest, Digest)> = Vec::new();
    for build in [then, now].into_iter().chain(since) {
        if let Fingerprint::Image(image) = build.facts.fingerprint
            && !known.contains(&(image, build.coverage))
        {
            known.push((image, build.coverage));
        }
    }
    let shares_its_image = |(image, _): &&(Digest, Digest)| {
        known.iter().filter(|(other, _)| other == image).count() > 1
    };
    known.iter().filter(shares_its_image).take(MOST_WITNESSES).copied().collect()
}

/// The changed files that no build has shown to leave the image as it was.
#[derive(Default)]
pub struct Suspects<'a> {
    pub tracked: Vec<&'a str>,
    /// Changed only in comments, which moves an image through `__LINE__` at most.
    pub commented: Vec<&'a str>,
    pub generated: Vec<&'a str>,
}

impl<'a> Suspects<'a> {
    pub fn between(
        then: &'a FileCoverage,
        (now, recipe): (&'a FileCoverage, &FileList),
        by_image: bool,
        witnesses: &[Witness],
    ) -> Self {
        let mut suspects = Self::default();
        let mut delta = then.delta(now);
        // Edits first: a file can join or leave the file coverage without having changed.
        delta.sort_by_key(|difference| difference.old.is_none() || difference.new.is_none());
        for difference in delta {
            let path = difference.path;
            // Git's reads come and go between builds, and an image does not move with them.
            let mut sides = difference.new.into_iter().chain(difference.old);
            let Some(file) = sides.find(|it| !by_image || it.role.seen != Seen::Perhaps) else {
                continue;
            };
            let [old, new] = [difference.old, difference.new].map(|it| it.map(|it| &*it.id));
            let harmless = harmless_versions(path, old, witnesses);
            let is_commented = |old: &&str| recipe.find(&comment_change(path, old).path).is_some();
            if harmless.contains(&new) {
                continue;
            }
            if !file.role.tracked {
                suspects.generated.push(path);
            } else if harmless.iter().flatten().any(is_commented) {
                suspects.commented.push(path);
            } else {
                suspects.tracked.push(path);
            }
        }
        suspects
    }
}

/// `start`, and each version of the file that was reached from it without changing an image.
fn harmless_versions<'a>(
    file: &str,
    start: Option<&'a str>,
    witnesses: &[Witness<'a>],
) -> Vec<Option<&'a str>> {
    let id_in = |(image, coverage): &Witness<'a>| (*image, coverage.find(file).map(|it| &*it.id));
    let mut unreached: Vec<_> = witnesses.iter().map(id_in).collect();
    let mut versions = vec![start];
    while let Some(&(image, _)) = unreached.iter().find(|(_, id)| versions.contains(id)) {
        versions.extend(unreached.extract_if(.., |(other, _)| *other == image).map(|(_, id)| id));
    }
    versions
}
