//! What a build may have come to use since its file coverage was taken.

use foldhash::HashSet;
use testsieve_core::build::{Covers, WatchLevel};
use testsieve_core::{Change, classify, path};
use testsieve_workspace::packed::Packed;
use testsieve_wrapper::c_text;

use super::Files;
use testsieve_workspace::Pickup;

pub enum Drift {
    /// Only what these texts name: the sources that changed, and what they include.
    Within(Vec<String>),
    /// Any source or build file, for this cause.
    Unbounded(String),
}

impl Drift {
    /// `since` leads from the files that were built to the base of the change.
    pub fn of(
        coverage: &Packed,
        since: Option<&[Change]>,
        pickup: &Pickup,
        files: &impl Files,
    ) -> Self {
        let Some(since) = since else {
            return Self::Unbounded("its coverage is of a commit that is not here".into());
        };
        let mut sources = Vec::new();
        for change in since {
            let file = change.path.as_str();
            let reaches_anywhere = match coverage.id(file) {
                Some(built) if change.new.as_deref() == Some(built) => false,
                // Once a header is gone, the next of its name on the include path takes over.
                Some(_) if classify::is_source(file) => {
                    sources.push(file);
                    false
                }
                Some(_) => true,
                None if change.is_submodule() => coverage.use_of(file).is_some(),
                None if classify::is_build_file(file)
                    && coverage.header.watch_level != WatchLevel::Watched =>
                {
                    true
                }
                None => change.old.is_none() && pickup.could_pick_up(file),
            };
            if reaches_anywhere {
                return Self::Unbounded(format!("{file} changed after its coverage was taken"));
            }
        }
        Self::Within(texts_reached(sources, coverage, files))
    }

    pub fn reaches(&self, file: &str) -> Option<String> {
        match self {
            Self::Unbounded(cause) => {
                (classify::is_source(file) || classify::is_build_file(file)).then(|| cause.clone())
            }
            Self::Within(texts) => {
                let name = path::file_name(file);
                let named = |text: &String| {
                    text.match_indices(name).any(|(at, _)| text[..at].ends_with(['"', '<', '/']))
                };
                texts
                    .iter()
                    .any(named)
                    .then(|| "sources changed after its coverage was taken".into())
            }
        }
    }
}

/// The texts of `sources` and of the files that they include. A changed macro can turn on an
/// `#include` in a source that did not change, so then the whole file coverage is read.
fn texts_reached<'a>(
    sources: Vec<&'a str>,
    coverage: &'a Packed,
    files: &'a impl Files,
) -> Vec<String> {
    let mut pending = sources.clone();
    if sources.iter().any(|source| !classify::is_compiled(source)) {
        pending = coverage
            .files_below("")
            .map(|(file, _)| file)
            .filter(|file| classify::is_source(file))
            .collect();
    }
    let mut texts = Vec::new();
    let mut read: HashSet<&str> = pending.iter().copied().collect();
    while !pending.is_empty() {
        let first = texts.len();
        texts.extend(pending.iter().map(|file| {
            String::from_utf8_lossy(&files.read_new(file).unwrap_or_default()).into_owned()
        }));
        let names: HashSet<&str> = texts[first..]
            .iter()
            .flat_map(|text| c_text::mentions(text))
            .map(|mention| path::file_name(mention.name))
            .collect();
        let named =
            files.paths().iter().copied().filter(|file| names.contains(path::file_name(file)));
        pending = named.filter(|file| read.insert(file)).collect();
    }
    texts
}
