//! What shows whether a build was right to reuse the outputs of the one before.

use std::collections::{BTreeMap, BTreeSet};

use testsieve_core::build::FileCoverage;
use testsieve_core::{Digest, FileList, classify};

use crate::image_parts::Build;
use crate::recipe;

pub struct Reuse {
    /// How often each tracked file was opened, if the build was watched.
    pub opens: Option<BTreeMap<String, u32>>,
    /// A file that is newer than an object which was made from it, or what such an object is made of.
    pub overlooked: Option<String>,
    /// Of the environment variables that the build files name.
    pub variables: Digest,
}

/// `orphans` are the objects without a current dependency file.
pub fn of(build: &Build, coverage: &FileCoverage, orphans: &BTreeSet<&str>) -> Option<Reuse> {
    let (run, ids) = (build.run.filter(|_| build.job.judges_reuse)?, build.ids);
    let opens = run.opens.as_ref().ok().map(|opens| {
        let tracked = opens.iter().filter(|(file, _)| ids.is_tracked(file));
        tracked.map(|(file, count)| (file.clone(), *count)).collect()
    });
    let is_kept = |file: &str| !run.wrote(ids.root(), file);
    let mut behind = build.steps.iter().filter(|step| !step.newer.is_empty());
    let behind = behind.find(|step| is_kept(step.target.as_ref().unwrap_or(&step.name)));
    let unexplained = || orphans.iter().find(|object| opens.is_none() && is_kept(object));
    let overlooked = (behind.map(|step| step.newer[0].clone()))
        .or_else(|| Some(format!("the sources of {}", unexplained()?)));
    let files = coverage.iter().filter(|file| file.role.tracked).map(|file| file.path.as_str());
    let build_files = Vec::from_iter(files.filter(|file| classify::is_build_file(file)));
    let variables = FileList::from(recipe::variables(ids, &build_files, build.command)).digest();
    Some(Reuse { opens, overlooked, variables })
}
