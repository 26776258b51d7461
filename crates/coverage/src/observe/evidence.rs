//! Which files a build used, and how much of the build that answer rests on.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::SystemTime;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::build::{Artifact, Seen, Sight};
use testsieve_core::config::Patterns;
use testsieve_core::opened::{self, Attribution, Candidate, Suspicion};
use testsieve_core::{Digest, classify, path};
use testsieve_git::Freshness;

use crate::depfiles::{Step, note};
use crate::discover::{self, Discovered, Outputs};
use crate::ids::Ids;
use crate::memory::Memory;
use crate::run::{self, Finished};
use crate::{Job, child, disk};

pub struct Evidence {
    pub files: HashMap<String, Seen>,
    pub steps: Vec<Step>,
    pub objects: BTreeSet<String>,
    /// Objects from earlier builds, with the setting of the build that made each, if that is known.
    pub reused_objects: Vec<(String, Option<Digest>)>,
    pub libraries: Vec<String>,
    pub command: Vec<OsString>,
    pub tops: Vec<String>,
    pub sight: Sight,
    /// Sources that git may have opened were left to the dependency files to confirm.
    pub dropped_sources: bool,
    /// To be completed and saved.
    pub memory: Option<Memory>,
    pub warnings: Vec<String>,
    newest_unbuilt: Option<(SystemTime, String)>,
}

impl Evidence {
    fn new(
        ids: &Ids,
        found: Discovered,
        outputs: &Outputs,
        command: Vec<OsString>,
        tops: Vec<String>,
    ) -> Self {
        let Discovered { listed, objects } = found;
        let mut files = listed.files;
        // Options given to CMake outside the wrapper show only in the files that it generated.
        let targets: BTreeSet<&str> =
            listed.steps.iter().filter_map(|step| disk::cmake_target_folder(&step.name)).collect();
        let of_targets = targets
            .iter()
            .flat_map(|folder| disk::CMAKE_FLAG_FILES.map(|name| disk::join(folder, name)));
        let build_folders: BTreeSet<&str> =
            targets.iter().flat_map(|folder| path::ancestors(folder)).collect();
        for file in
            of_targets.chain(build_folders.iter().map(|folder| disk::join(folder, "build.ninja")))
        {
            if ids.root().join(&file).is_file() {
                note(&mut files, file, Seen::Opened);
            }
        }
        Self {
            sight: if listed.steps.is_empty() { Sight::Nothing } else { Sight::Depfiles },
            warnings: listed.bad.iter().take(3).map(ToString::to_string).collect(),
            libraries: outputs.libraries().into_iter().map(str::to_owned).collect(),
            steps: listed.steps,
            newest_unbuilt: listed.newest_unbuilt,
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

    pub fn of_run(job: &Job, ids: &Ids, run: &Finished) -> Self {
        let earlier = Memory::load(&job.memory_file).unwrap_or_default();
        let outputs = Outputs::below(ids, &run.tops);
        let written_at = |file: &str| {
            std::fs::metadata(ids.root().join(file))
                .ok()
                .filter(|file| file.is_file())
                .map(|file| disk::changed_at(&file))
        };
        let is_old = |file: &str| written_at(file).is_some_and(|time| time < run.started);
        let opened = || run.opens.iter().flatten().map(|(file, _)| file.as_str());
        let mut reused: Vec<&str> = opened()
            .filter(|file| !ids.is_tracked(file) && !is_noise(job, file) && is_old(file))
            .collect();

        let fresh: Vec<&str> =
            outputs.0.par_iter().map(String::as_str).filter(|file| !is_old(file)).collect();
        let attribution = attribute(job, ids, run);
        let read_a_source = ids.snapshot.files.iter().zip(&attribution.seen).any(|(file, seen)| {
            let is_compiled =
                classify::is_compiled(&file.path) || path::extension(&file.path) == "rs";
            is_compiled && (*seen == Some(Seen::Opened) || (seen.is_some() && !fresh.is_empty()))
        });

        let found = if !job.product.depfiles.is_empty() {
            discover::by_patterns(job, ids, &job.product.depfiles)
        } else {
            let remembered = earlier.steps.iter().chain(&earlier.objects).map(String::as_str);
            let used: HashSet<&str> = fresh
                .iter()
                .copied()
                .chain(opened().map(|file| -> &str { file }))
                .chain(remembered)
                .collect();
            let libraries: Vec<&str> =
                reused.iter().copied().filter(|file| disk::is_library(file)).collect();
            let found =
                run.opens.is_ok().then(|| discover::by_use(job, ids, &outputs, &used, &libraries));
            let saw_something = |found: &Discovered| {
                !found.objects.is_empty()
                    || !found.listed.steps.is_empty()
                    || read_a_source
                    || earlier.saw_compiling
            };
            found.filter(saw_something).unwrap_or_else(|| discover::all(job, ids, &outputs))
        };
        let mut evidence = Self::new(ids, found, &outputs, run.command.clone(), run.tops.clone());
        for step in &mut evidence.steps {
            step.stale |= step
                .target
                .as_deref()
                .is_some_and(|target| disk::is_object(target) && !is_old(target))
                && is_old(&step.name);
        }
        let old_objects = evidence.objects.iter().filter_map(|object| {
            Some((object.clone(), written_at(object).filter(|time| *time < run.started)?))
        });
        evidence.reused_objects = old_objects
            .map(|(object, time)| (object, earlier.build_at(time).map(|build| build.setting)))
            .collect();
        let reused_objects: Vec<String> =
            evidence.reused_objects.iter().map(|(object, _)| object.clone()).collect();
        let artifacts: Vec<String> = job
            .product
            .artifacts
            .iter()
            .flat_map(|pattern| disk::expand(ids.root(), pattern))
            .collect();
        let old_artifacts = artifacts.iter().filter(|file| !ids.is_tracked(file) && is_old(file));
        reused.extend(reused_objects.iter().chain(old_artifacts).map(String::as_str));

        let opens = match &run.opens {
            Ok(opens) if opens.keys().any(|file| ids.is_tracked(file)) || !reused.is_empty() => {
                opens
            }
            unwatched => {
                let cause = unwatched.as_ref().map_or_else(
                    |error| format!("{error:#}"),
                    |_| "it opened no tracked file".into(),
                );
                evidence.warnings.push(format!("the build was not watched ({cause}); using dependency files and the cautious rules"));
                earlier
                    .files
                    .iter()
                    .for_each(|(file, seen)| note(&mut evidence.files, file.clone(), *seen));
                evidence.memory = Some(Memory { missed_something: true, ..earlier });
                return evidence;
            }
        };
        // A compiler cache may answer without opening the sources.
        let cached = evidence.files.iter().any(|(file, seen)| {
            *seen == Seen::Compiler
                && ids.is_tracked(file)
                && !is_link(ids, file)
                && !opens.contains_key(file)
        });
        evidence.add_opened(ids, attribution, run.ran_git);
        let was_watched = |file: &str| {
            written_at(file)
                .and_then(|time| earlier.build_at(time))
                .is_some_and(|build| build.watched)
        };
        let mut from_outside_the_watch = false;
        for file in reused.iter().filter(|file| !was_watched(file)) {
            note(&mut evidence.files, file.to_string(), Seen::Opened);
            // A source that is not committed yet is no output of an unseen step.
            from_outside_the_watch |= !(classify::is_source(file)
                && ids.tracked_below(path::parent(file)).next().is_some());
        }
        let compiled = read_a_source || (!artifacts.is_empty() && reused.is_empty());
        let is_clean = compiled
            && !cached
            && !reused.iter().any(|file| {
                disk::is_object(file)
                    || was_watched(file)
                    || artifacts.iter().any(|artifact| artifact == file)
            });
        let mut memory = if is_clean { Memory::default() } else { earlier };
        memory.files.iter().for_each(|(file, seen)| note(&mut evidence.files, file.clone(), *seen));
        memory.missed_something |=
            from_outside_the_watch || (cached && reused.is_empty() && !memory.saw_compiling);
        memory.saw_compiling |= compiled;
        memory.ran_git = run.ran_git;
        evidence.sight = match evidence.sight {
            _ if memory.saw_compiling && !memory.missed_something => Sight::Watched,
            // Without dependency files, a build that compiled everything it links still showed its sources.
            Sight::Nothing if !memory.saw_compiling => Sight::Nothing,
            _ => Sight::WatchedInPart,
        };
        evidence.memory = Some(memory);
        evidence
    }

    fn add_opened(&mut self, ids: &Ids, attribution: Attribution, ran_git: bool) {
        let files = &ids.snapshot.files;
        let confirmable = !self.steps.is_empty() && !attribution.read_everything;
        for (file, seen) in
            files.iter().zip(attribution.seen).filter_map(|(file, seen)| Some((file, seen?)))
        {
            if seen == Seen::Perhaps && confirmable && classify::is_source(&file.path) {
                self.dropped_sources |= !self.files.contains_key(&file.path);
            } else if file.stat.is_some()
                && !(ran_git && path::file_name(&file.path).starts_with(".git"))
            {
                note(&mut self.files, file.path.clone(), seen);
            }
        }
    }

    /// A source that is newer than every artifact has not been built.
    pub fn newer_than(&self, job: &Job, artifacts: &[Artifact]) -> Option<String> {
        let (changed, source) = self.newest_unbuilt.as_ref()?;
        let built = artifacts
            .iter()
            .filter_map(|artifact| {
                job.repo.root().join(&artifact.path).metadata().ok()?.modified().ok()
            })
            .max()?;
        (*changed > built).then(|| format!("{source} is newer than the artifacts; build again"))
    }
}

fn attribute(job: &Job, ids: &Ids, run: &Finished) -> Attribution {
    let files = &ids.snapshot.files;
    let candidates = files.iter().map(|file| Candidate {
        opens: run
            .opens
            .as_ref()
            .ok()
            .and_then(|opens| opens.get(&file.path))
            .copied()
            .unwrap_or(0),
        suspicion: match file.freshness {
            _ if file.stat.is_none() || is_link(ids, &file.path) => Suspicion::None,
            Freshness::Settled => Suspicion::None,
            Freshness::SameSecond | Freshness::SameTick if !file.in_submodule => Suspicion::Recent,
            Freshness::Touched if !file.in_submodule => Suspicion::Touched,
            _ => Suspicion::Modified,
        },
        bystander: path::has_extension(&file.path, &["robot", "resource"])
            || job.config.own_path.as_ref() == Some(&file.path),
    });
    opened::attribute(&candidates.collect::<Vec<_>>(), run.ran_git)
}

fn is_link(ids: &Ids, file: &str) -> bool {
    ids.snapshot
        .find(file)
        .is_some_and(|file| file.id.ends_with(testsieve_core::file_list::LINK_MARK))
}

/// Untracked files whose age says nothing about a build.
fn is_noise(job: &Job, file: &str) -> bool {
    path::file_name(file).starts_with(".git")
        || path::has_extension(file, &["log", "pyc", "lock", "robot", "resource"])
        || job.config.own_path.as_deref() == Some(file)
}
