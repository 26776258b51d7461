//! Chooses a build's dependency files and objects among all that lie around.

use std::collections::BTreeSet;

use foldhash::HashSet;
use testsieve_core::path;
use testsieve_core::patterns::Patterns;
use testsieve_system::disk;

use crate::depfiles::{self, Listed};
use crate::ids::Ids;
use crate::{Job, build_files};

/// The untracked dependency files, objects and libraries in some folders.
pub struct Outputs(pub Vec<String>);

impl Outputs {
    pub fn below(ids: &Ids, tops: &[String]) -> Self {
        let wanted = |name: &str| {
            build_files::is_depfile(name)
                || build_files::is_object(name)
                || build_files::is_library(name)
        };
        Self(ids.untracked_named(tops, wanted))
    }

    pub fn libraries(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).filter(|file| build_files::is_library(file)).collect()
    }
}

pub struct Discovered {
    pub listed: Listed,
    /// The build's objects, with or without a dependency file.
    pub objects: BTreeSet<String>,
}

/// An object and its dependency file share this: `main.o`, `main.d`, `main.c.o.d`, `.main.o.cmd`.
fn unit(file: &str) -> (&str, &str) {
    (path::parent(file), path::stem(path::file_name(file).trim_start_matches('.')))
}

/// The files that `patterns` name, and Ninja's log where it has swallowed them.
pub fn by_patterns(job: &Job, ids: &Ids, patterns: &Patterns) -> Discovered {
    let root = ids.root();
    let (mut depfiles, mut folders) = (BTreeSet::new(), BTreeSet::new());
    let mut whole_logs = Vec::new();
    for pattern in patterns.iter() {
        let file = root.join(pattern.as_str());
        if file.is_file() {
            depfiles.insert(pattern.as_str().to_owned());
            whole_logs.extend(
                (path::file_name(pattern.as_str()) == build_files::NINJA_LOG)
                    .then(|| path::parent(pattern.as_str())),
            );
            folders.insert(path::parent(pattern.as_str()));
        } else {
            folders.insert(pattern.fixed_part().0);
        }
    }
    let has_wildcards = depfiles.len() < patterns.iter().len();
    let mut nearby = Vec::new();
    for folder in folders
        .iter()
        .filter(|folder| !path::ancestors(folder).any(|above| folders.contains(above)))
    {
        if has_wildcards || !folder.is_empty() {
            nearby.extend(disk::walk(root, folder, &|_| true).files);
        } else {
            nearby.extend(
                folders
                    .iter()
                    .filter_map(|folder| disk::read_folder(root, folder, &|_| true))
                    .flat_map(|content| content.files),
            );
        }
        let logs = path::ancestors(folder).map(|above| path::joined(above, build_files::NINJA_LOG));
        nearby.extend(logs.filter(|log| root.join(log).is_file()));
    }
    // A folder stands for the dependency files in it; a glob may name files of any kind.
    let is_named = |file: &str| {
        has_wildcards
            && (patterns.matches_itself(file)
                || (build_files::is_depfile(file) && patterns.matches_from_root(file)))
    };
    let is_log = |file: &str| path::file_name(file) == build_files::NINJA_LOG;
    whole_logs.extend(
        nearby.iter().filter(|file| is_log(file) && is_named(file)).map(|log| path::parent(log)),
    );
    depfiles.extend(
        nearby.iter().filter(|file| is_named(file) || (has_wildcards && is_log(file))).cloned(),
    );
    let in_log = |object: &str| {
        let beside = [
            format!("{object}.d"),
            format!("{}.d", object.rsplit_once('.').map_or(object, |(rest, _)| rest)),
        ];
        whole_logs.iter().any(|folder| path::is_within(object, folder))
            || beside.iter().any(|depfile| is_named(depfile))
    };
    let depfiles = Vec::from_iter(depfiles);
    let listed = depfiles::read(job, ids, &depfiles, &in_log);

    let in_other_log = |object: &str| {
        depfiles
            .iter()
            .filter(|log| is_log(log))
            .any(|log| path::is_within(object, path::parent(log)))
            && !in_log(object)
    };
    let described: HashSet<_> = nearby
        .iter()
        .filter(|file| {
            build_files::is_depfile(file) && !listed.bad.iter().any(|bad| bad.file == **file)
        })
        .map(|file| unit(file))
        .collect();
    let orphans = nearby.iter().filter(|file| {
        build_files::is_object(file) && !described.contains(&unit(file)) && !ids.is_tracked(file)
    });
    let mut objects: BTreeSet<String> =
        orphans.filter(|object| !in_other_log(object)).cloned().collect();
    objects.extend(listed.steps.iter().filter_map(|step| step.target.clone()));
    Discovered { listed, objects }
}

/// The outputs that this build, or an earlier one of this product, wrote or opened.
pub fn by_use(
    job: &Job,
    ids: &Ids,
    outputs: &Outputs,
    used: &HashSet<&str>,
    reused_libraries: &[&str],
) -> Discovered {
    let units: HashSet<_> =
        used.iter().filter(|file| build_files::is_object(file)).map(|file| unit(file)).collect();
    let targets: HashSet<&str> = used
        .iter()
        .filter(|file| file.ends_with("/flags.make"))
        .filter_map(|file| build_files::cmake_target_folder(file))
        .collect();
    choose(job, ids, outputs, |file| {
        used.contains(file)
            || units.contains(&unit(file))
            || build_files::cmake_target_folder(file).is_some_and(|folder| targets.contains(folder))
            // Nothing opens the members of a library that is up to date.
            || reused_libraries.iter().any(|library| path::is_within(file, path::parent(library)))
    })
}

/// All outputs, since nothing tells which product they belong to. With artifacts, file coverage
/// only advises the hook, so there the folder names may decide.
pub fn all(job: &Job, ids: &Ids, outputs: &Outputs) -> Discovered {
    let names = |file: &str, product: &str| file.split('/').any(|part| part == product);
    let is_anothers = |file: &str| {
        !names(file, job.name) && job.config.products.keys().any(|product| names(file, product))
    };
    choose(job, ids, outputs, |file| job.product.artifacts.is_empty() || !is_anothers(file))
}

fn choose(
    job: &Job,
    ids: &Ids,
    outputs: &Outputs,
    chosen: impl Fn(&str) -> bool + Sync,
) -> Discovered {
    let objects: BTreeSet<String> = outputs
        .0
        .iter()
        .filter(|file| build_files::is_object(file) && chosen(file))
        .cloned()
        .collect();
    let has_objects =
        |log: &str| objects.iter().any(|object| path::is_within(object, path::parent(log)));
    let is_chosen = |file: &&String| {
        if path::file_name(file) == build_files::NINJA_LOG {
            // IAR's log has no build.ninja, and its objects may lie anywhere.
            let is_alone = || !ids.root().join(file).with_file_name("build.ninja").exists();
            has_objects(file) || (chosen(file) && is_alone())
        } else {
            build_files::is_depfile(file) && chosen(file)
        }
    };
    let depfiles: Vec<String> = outputs.0.iter().filter(is_chosen).cloned().collect();
    let listed = depfiles::read(job, ids, &depfiles, &chosen);
    let targets = listed.steps.iter().filter_map(|step| step.target.clone());
    Discovered { objects: objects.iter().cloned().chain(targets).collect(), listed }
}
