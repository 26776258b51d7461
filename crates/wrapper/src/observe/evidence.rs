//! Which files a build used, and how much of the build that answer rests on.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::build::{Seen, WatchLevel};
use testsieve_core::patterns::Patterns;
use testsieve_core::{Digest, path};
use testsieve_system::{child, disk};

use crate::depfiles::{Step, note};
use crate::discover::{self, Discovered, Outputs};
use crate::ids::Ids;
use crate::memory::Memory;
use crate::{Job, build_files, run};

pub struct Evidence {
    pub files: HashMap<String, Seen>,
    pub listings: HashMap<String, u32>,
    pub steps: Vec<Step>,
    pub objects: BTreeSet<String>,
    /// Objects from earlier builds, with the setting of the build that made each, if that is known.
    pub reused_objects: Vec<(String, Option<Digest>)>,
    pub libraries: Vec<String>,
    pub command: Vec<OsString>,
    pub tops: Vec<String>,
    pub watch_level: WatchLevel,
    /// Sources that git may have opened were left to the dependency files to confirm.
    pub dropped_sources: bool,
    /// To be completed and saved.
    pub memory: Option<Memory>,
    pub warnings: Vec<String>,
}

impl Evidence {
    pub fn new(
        ids: &Ids,
        found: Discovered,
        outputs: &Outputs,
        command: Vec<OsString>,
        tops: Vec<String>,
    ) -> Self {
        let Discovered { listed, objects } = found;
        let mut files = listed.files;
        // Options given to CMake outside the wrapper show only in the files that it generated.
        let targets: BTreeSet<&str> = listed
            .steps
            .iter()
            .filter_map(|step| build_files::cmake_target_folder(&step.name))
            .collect();
        let of_targets = targets.iter().flat_map(|folder| {
            build_files::CMAKE_FLAG_FILES.map(|name| path::joined(folder, name))
        });
        let build_folders: BTreeSet<&str> =
            targets.iter().flat_map(|folder| path::ancestors(folder)).collect();
        for file in
            of_targets.chain(build_folders.iter().map(|folder| path::joined(folder, "build.ninja")))
        {
            if ids.root().join(&file).is_file() {
                note(&mut files, file, Seen::Opened);
            }
        }
        Self {
            watch_level: if listed.steps.is_empty() {
                WatchLevel::Nothing
            } else {
                WatchLevel::Depfiles
            },
            warnings: listed.bad.iter().take(3).map(ToString::to_string).collect(),
            libraries: outputs.libraries().into_iter().map(str::to_owned).collect(),
            listings: listed.listings,
            steps: listed.steps,
            reused_objects: Vec::new(),
            dropped_sources: false,
            memory: None,
            files,
            objects,
            command,
            tops,
        }
    }

    pub fn of_depfiles(job: &Job, ids: &Ids, given: &Patterns) -> Result<Self> {
        let command = job.product.build.as_deref().map(child::shell).unwrap_or_default();
        let mut tops = run::tops(job, &command);
        let patterns = if given.is_empty() { &job.product.depfiles } else { given };
        let wants_outputs = patterns.is_empty() || !job.product.artifacts.is_empty();
        let outputs = Outputs::below(ids, if wants_outputs { &tops } else { &[] });
        let found = if patterns.is_empty() {
            discover::all(job, ids, &outputs)
        } else {
            discover::by_patterns(job, ids, patterns)
        };
        if let Some(bad) = found.listed.bad.first().filter(|_| !patterns.is_empty()) {
            return Err(bad.clone().into());
        }
        tops.extend(
            patterns
                .iter()
                .map(|pattern| pattern.fixed_part())
                .filter(|(folder, whole)| !whole && disk::is_outside(folder))
                .map(|(folder, _)| folder.into()),
        );
        Ok(Self::new(ids, found, &outputs, command, tops))
    }
}
