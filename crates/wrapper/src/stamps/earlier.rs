//! The stamps that a build took over with the files of earlier ones.
//!
//! Such a text counts only if a reused file holds it, and it names the time at which that file was
//! written or the commit that was checked out then. The previous commit's id in a new object is no
//! stamp.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use rayon::prelude::*;
use testsieve_core::build::Stamp;
use testsieve_git::ObjectId;

use super::times::Period;
use super::{Hit, LEAD, Recogniser, seconds};
use crate::image_parts::Build;

/// `known` are the stamps of this build itself.
pub fn find(
    build: &Build,
    outputs: &BTreeSet<String>,
    recogniser: &Recogniser,
    text: &str,
    known: &[Hit],
) -> Vec<Hit> {
    let reused = reused_files(build, outputs);
    let heads = if reused.is_empty() { Vec::new() } else { build.job.repo.past_heads() };
    let mut confirmed: BTreeSet<Stamp> = known.iter().map(|hit| hit.stamp.clone()).collect();
    let mut hits = Vec::new();
    // Files that were written in quick succession are taken for one build's.
    for files in reused.chunk_by(|(one, _), (next, _)| next - one <= LEAD) {
        let (first, last) = (files[0].0, files[files.len() - 1].0);
        let period = |to: i64| Period { from: first - LEAD, to: to + 1 };
        let mut found = recogniser.find(text, period(last), &heads_during(&heads, first, last));
        let unconfirmed: BTreeSet<Stamp> = found
            .iter()
            .map(|hit| &hit.stamp)
            .filter(|it| !confirmed.contains(it))
            .cloned()
            .collect();
        let held =
            files.par_iter().filter(|_| !unconfirmed.is_empty()).flat_map_iter(|&(at, file)| {
                let content = build.read(file);
                // Objects for link-time optimisation are compressed.
                let is_opaque =
                    content.starts_with(b"BC\xc0\xde") || content.contains_str(".gnu.lto_");
                let is_its_own = |stamp: &&Stamp| {
                    let unstamped =
                        || testsieve_image::unstamped(&content, &[], std::slice::from_ref(stamp));
                    (is_opaque || *unstamped() != *content)
                        && recogniser
                            .find(&stamp.text, period(at), &heads_during(&heads, at, at))
                            .iter()
                            .any(|hit| hit.stamp == **stamp)
                };
                unconfirmed.iter().filter(is_its_own).cloned().collect::<Vec<_>>()
            });
        confirmed.extend(held.collect::<Vec<_>>());
        found.retain(|hit| confirmed.contains(&hit.stamp));
        hits.extend(found);
    }
    hits
}

/// Each with the second in which it was written, oldest first.
fn reused_files<'a>(build: &'a Build, outputs: &'a BTreeSet<String>) -> Vec<(i64, &'a str)> {
    let all: BTreeSet<&String> = build.files.keys().chain(build.objects).chain(outputs).collect();
    let built = all.into_par_iter().filter(|file| {
        super::is_around(build, file) && (!build.ids.is_tracked(file) || outputs.contains(*file))
    });
    let reused = built.filter_map(|file| {
        let at = super::written_at(build, file)?;
        build.run.is_none_or(|run| at < run.started).then_some((seconds(at), file.as_str()))
    });
    let mut reused: Vec<_> = reused.collect();
    reused.sort_unstable();
    reused
}

fn heads_during(heads: &[(i64, ObjectId)], from: i64, to: i64) -> Vec<ObjectId> {
    let before = heads.iter().rfind(|(since, _)| *since < from);
    // The file system's clock lags by a tick.
    let during = heads.iter().filter(|(since, _)| (from..=to + 1).contains(since));
    let commits: BTreeSet<ObjectId> = before.into_iter().chain(during).map(|(_, id)| *id).collect();
    commits.into_iter().collect()
}
