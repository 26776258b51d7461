//! Whether an incremental build gives what a clean one would, and whether two builds differ only by
//! their sources. Each doubt costs a further build.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use testsieve_config::Classifier;
use testsieve_core::build::{Covers, OUTPUT, OUTSIDE_FILE, PROBED_HEADER, Seen, WatchLevel};
use testsieve_core::compare::blame::{PECULIAR, only_explains};
use testsieve_core::file_list::LINK_MARK;
use testsieve_core::{Change, File, classify, path};
use testsieve_workspace::Modules;
use testsieve_wrapper::Reuse;

use super::records::Made;

/// What is known of the outputs that a product's last build has left.
#[derive(Serialize, Deserialize)]
pub struct Outputs {
    pub commit: String,
    pub made: Made,
    pub read_by_rules: BTreeSet<String>,
    /// How often a clean build opens each tracked file, if dependency files do not account for that.
    /// `None` if it was not watched.
    pub opens: Option<BTreeMap<String, u32>>,
}

/// Build systems track sources, and seldom their own rules, a generator's data, or which files exist.
pub fn doubt_before(
    last: &Outputs,
    changes: &[Change],
    classifier: &Classifier,
    could_pick_up: impl Fn(&str) -> bool,
) -> Option<String> {
    let is_watched = last.opens.is_some() && last.made.facts.watch_level == WatchLevel::Watched;
    let is_doubtful = |change: &&Change| {
        let path = change.path.as_str();
        let is_link =
            [&change.old, &change.new].into_iter().flatten().any(|id| id.ends_with(LINK_MARK));
        match last.made.coverage.use_of(path) {
            Some(_) if !change.is_edit() || change.is_submodule() || is_link => true,
            Some(_) if last.read_by_rules.contains(path::file_name(path)) => true,
            Some(Seen::Compiler) => false,
            Some(Seen::Opened) => !(is_watched && classify::is_source(path)),
            Some(Seen::Named | Seen::Perhaps) => true,
            None if change.old.is_none() && could_pick_up(path) => true,
            None => !is_watched && classifier.other_file(path, false).is_some(),
        }
    };
    changes.iter().find(is_doubtful).map(|change| format!("{} changed", change.path))
}

/// Every program that read a changed file in the clean build must have read it again.
pub fn doubt_after(
    last: &Outputs,
    changes: &[Change],
    (made, reuse): (&Made, &Reuse),
    modules: &Modules,
) -> Option<String> {
    let was_overlooked = |change: &&Change| {
        let now = reuse.opens.as_ref().and_then(|opens| opens.get(&change.path));
        now < last.opens.as_ref().and_then(|opens| opens.get(&change.path))
    };
    let overlooked = changes.iter().find(was_overlooked).map(|change| &change.path);
    let overlooked = overlooked.or(reuse.overlooked.as_ref());
    None.or_else(|| overlooked.map(|file| format!("the build does not follow {file}")))
        .or_else(|| other_setting(&last.made, made, modules).map(|it| format!("{it} changed")))
}

/// Whether `before` shows what this checkout and these tools would have made before the change.
pub fn can_stand_in(before: &Made, after: &Made, modules: &Modules) -> bool {
    // A stamp of another length moves what follows it.
    let stamps = |made: &'_ Made| {
        let stamps = made.facts.stamps.iter().map(|stamp| (stamp.form.clone(), stamp.text.len()));
        BTreeSet::from_iter(stamps)
    };
    let untracked = |made: &'_ Made| {
        let files = made.coverage.iter().filter(|file| !file.role.tracked);
        Vec::from_iter(files.map(|file| file.path.clone()))
    };
    other_setting(before, after, modules).is_none()
        && (before.facts.fingerprint == after.facts.fingerprint
            || stamps(before) == stamps(after) && untracked(before) == untracked(after))
}

/// Names something beside the repository's files that differs between two builds.
fn other_setting<'a>(one: &'a Made, other: &'a Made, modules: &Modules) -> Option<&'a str> {
    let has_same_variables = match one.variables {
        Some(_) => one.variables == other.variables,
        None => [one, other].iter().all(|made| made.recipe.find(PECULIAR).is_none()),
    };
    if !has_same_variables {
        return Some("a variable");
    }
    let follows_sources = |name: &str| {
        only_explains(name) || name.starts_with(OUTPUT) || name.starts_with(PROBED_HEADER)
    };
    let is_edit = |old: Option<&File>, new: Option<&File>| old.is_some() && new.is_some();
    let mut recipe = one.recipe.delta(&other.recipe).into_iter().filter(|it| {
        !follows_sources(it.path) && (!it.path.starts_with(OUTSIDE_FILE) || is_edit(it.old, it.new))
    });
    let in_modules = || {
        let mut files = one.coverage.delta(&other.coverage).into_iter();
        files.find(|it| it.old.is_some() && it.new.is_some() && modules.hold(it.path))
    };
    recipe.next().map(|it| it.path).or_else(|| Some(in_modules()?.path))
}
