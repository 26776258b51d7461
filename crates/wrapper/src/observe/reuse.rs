//! What shows whether a build was right to reuse the outputs of the one before.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use testsieve_core::{Digest, File, FileList, classify, path};
use testsieve_system::disk;

use crate::image_parts::Build;
use crate::{build_files, script};

pub struct Reuse {
    /// How often each tracked file was opened, if the build was watched.
    pub opens: Option<BTreeMap<String, u32>>,
    /// Those of `opens` that dependency files do not account for, so that other programs may read them.
    pub unlisted_opens: Option<BTreeMap<String, u32>>,
    /// A file that is newer than an object which was made from it, or what such an object is made of.
    pub overlooked: Option<String>,
    /// The names of the headers that a makefile or a script may read for itself.
    pub read_by_rules: BTreeSet<String>,
    /// What it is known to have used outside the checkout.
    pub outside: Vec<String>,
    /// Of the environment variables that the build files name.
    pub variables: Digest,
}

/// `orphans` are the objects without a current dependency file.
pub fn of(
    build: &Build,
    listings: &HashMap<String, u32>,
    orphans: &BTreeSet<&str>,
    variables: Vec<File>,
) -> Option<Reuse> {
    let (run, ids) = (build.run.filter(|_| build.job.judges_reuse)?, build.ids);
    let opens_beyond = |explained: &dyn Fn(&str) -> u32| {
        let opens = run.opens.as_ref().ok()?.iter();
        let tracked =
            opens.filter(|(file, count)| ids.is_tracked(file) && **count > explained(file));
        Some(tracked.map(|(file, count)| (file.clone(), *count)).collect())
    };
    let opens = opens_beyond(&|_| 0);
    let unlisted_opens = opens_beyond(&|file| listings.get(file).copied().unwrap_or(0));
    let is_kept = |file: &str| !run.wrote(ids.root(), file);
    let mut behind = build.steps.iter().filter(|step| !step.newer.is_empty());
    let behind = behind.find(|step| is_kept(step.target.as_ref().unwrap_or(&step.name)));
    let unexplained = || orphans.iter().find(|object| opens.is_none() && is_kept(object));
    let overlooked = (behind.map(|step| step.newer[0].clone()))
        .or_else(|| Some(format!("the sources of {}", unexplained()?)));
    let outside = build.files.keys().filter(|file| disk::is_outside(file)).cloned().collect();
    let variables = FileList::from(variables).digest();
    Some(Reuse {
        opens,
        unlisted_opens,
        overlooked,
        read_by_rules: read_by_rules(build),
        outside,
        variables,
    })
}

/// A line that lists a file beside sources or objects, or alone, only declares it.
fn read_by_rules(build: &Build) -> BTreeSet<String> {
    let is_rule = |file: &&str| build.ids.is_tracked(file) && !classify::is_source(file);
    let files = build.files.keys().map(String::as_str).filter(is_rule);
    let mut names = BTreeSet::new();
    for (file, text) in build_files::texts(build.ids.root(), files) {
        for line in script::without_comments(file, &text).lines() {
            let words = Vec::from_iter(script::paths(line));
            let is_built =
                |word: &&str| classify::is_compiled(word) || build_files::is_object(word);
            if words.len() > 1 && !words.iter().any(is_built) {
                let headers = words.into_iter().filter(|word| classify::is_source(word));
                names.extend(headers.map(|header| path::file_name(header).to_owned()));
            }
        }
    }
    names
}
