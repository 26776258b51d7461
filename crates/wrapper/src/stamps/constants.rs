//! Tells stamps from constants. A text that somebody wrote into a source is never a stamp.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use rayon::prelude::*;
use testsieve_core::build::{Stamp, WatchLevel};
use testsieve_core::{classify, path};
use testsieve_system::disk;

use crate::c_text;
use crate::image_parts::Build;

/// Of a file that the build was not seen to use.
const MOST_BYTES: u64 = 1 << 20;
/// A year. Shorter strings, such as "0", are in most programs, and would unmask every other stamp.
const SHORTEST_TAIL: usize = 4;

pub fn leave_out(build: &Build, outputs: &BTreeSet<String>, stamps: BTreeSet<Stamp>) -> Vec<Stamp> {
    if stamps.is_empty() {
        return Vec::new();
    }
    let written: BTreeSet<(&Stamp, &str)> = sources(build)
        .into_par_iter()
        .filter(|(file, _)| !outputs.contains(*file) && !build.job.config.stamp_files.matches(file))
        .flat_map_iter(|(file, most_bytes)| {
            let path = build.ids.root().join(file);
            let read = path.is_file().then(|| disk::read_with_time(&path, most_bytes).ok());
            let content = read.flatten().map(|(content, _)| content).unwrap_or_default();
            let ends =
                stamps.iter().filter_map(|it| Some((it, written_end(file, &content, &it.text)?)));
            let ends: Vec<_> = ends.collect();
            if ends.is_empty() || is_generated(build, file) { Vec::new() } else { ends }
        })
        .collect();
    let kept = stamps.iter().filter_map(|stamp| {
        let ends = written.iter().filter(|(other, _)| *other == stamp).map(|(_, end)| *end);
        match ends.max_by_key(|end| end.len()) {
            None => Some(stamp.clone()),
            Some(end) if end == stamp.text => None,
            Some(end) => Some(Stamp {
                form: format!("{} ending in {end}", stamp.form),
                text: stamp.text.clone(),
            }),
        }
    });
    kept.collect()
}

/// The files whose text may have reached the image, each with the size up to which it is read.
fn sources<'a>(build: &'a Build) -> Vec<(&'a str, u64)> {
    let used =
        build.files.keys().filter(|file| build.ids.is_tracked(file) || classify::is_source(file));
    let may_be_used = |file: &&str| match build.watch_level {
        WatchLevel::Watched => false,
        _ if classify::is_source(file) => build.watch_level == WatchLevel::Nothing,
        _ => !path::has_extension(file, &["md", "rst", "adoc", "html", "robot", "resource"]),
    };
    let unseen = build.ids.tracked_below("").filter(may_be_used).map(|file| (file, MOST_BYTES));
    used.map(|file| (file.as_str(), u64::MAX)).chain(unseen).collect()
}

fn is_generated(build: &Build, file: &str) -> bool {
    let is_fresh =
        || build.run.zip(super::written_at(build, file)).is_some_and(|(run, at)| at >= run.started);
    match disk::is_outside(file) {
        true => super::is_around(build, file) || is_fresh(),
        false => !build.ids.is_tracked(file) && (is_fresh() || build.job.repo.is_ignored(file)),
    }
}

/// All of `text`, if `content` holds it outside comments. Else its end, if that is a whole string
/// there: a linker keeps such a string in the stamp's last bytes.
fn written_end<'a>(file: &str, content: &[u8], text: &'a str) -> Option<&'a str> {
    content.find(text.get(text.len().checked_sub(SHORTEST_TAIL)?..)?)?;
    let holds = |part: &str| {
        let is_comment = || c_text::differ_only_in_comments(content, &content.replace(part, "x"));
        content.contains_str(part) && !(classify::is_source(file) && is_comment())
    };
    let mut ends = (1..=text.len() - SHORTEST_TAIL).filter_map(|start| text.get(start..));
    if holds(text) { Some(text) } else { ends.find(|end| holds(&format!("\"{end}\""))) }
}
