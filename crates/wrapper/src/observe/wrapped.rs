//! The evidence of a build that ran inside the wrapper: what it opened, and what it took over from
//! earlier builds.

use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::build::{Seen, WatchLevel};
use testsieve_core::file_list::LINK_MARK;
use testsieve_core::{classify, path};
use testsieve_git::Freshness;
use testsieve_system::disk;

use super::evidence::Evidence;
use crate::depfiles::note;
use crate::discover::{self, Discovered, Outputs};
use crate::ids::Ids;
use crate::memory::Memory;
use crate::opened::{self, Attribution, Candidate, Suspicion};
use crate::run::Finished;
use crate::{Job, build_files};

struct Wrapped<'a, 'ids> {
    job: &'a Job<'a>,
    ids: &'a Ids<'ids>,
    run: &'a Finished,
    earlier: Memory,
    /// The untracked files that it used and did not write.
    reused: Vec<String>,
    read_a_source: bool,
    /// When each object and dependency file was written, which is asked several times.
    times: HashMap<&'a str, Option<SystemTime>>,
}

pub fn evidence(job: &Job, ids: &Ids, run: &Finished) -> Evidence {
    let load = || Memory::load(&job.memory_file).unwrap_or_default();
    let (earlier, outputs) = rayon::join(load, || Outputs::below(ids, &run.tops));
    let times = outputs.0.par_iter().map(|file| (file.as_str(), written_at(ids, file)));
    let times = times.collect::<Vec<_>>().into_iter().collect();
    let mut build =
        Wrapped { job, ids, run, earlier, reused: Vec::new(), read_a_source: false, times };
    let is_reused =
        |file: &&str| !ids.is_tracked(file) && !is_noise(job, file) && build.is_old(file);
    build.reused = build.opened().filter(is_reused).map(str::to_owned).collect();
    let fresh: Vec<&str> =
        outputs.0.par_iter().map(String::as_str).filter(|file| !build.is_old(file)).collect();
    let attribution = attribute(job, ids, run);
    build.read_a_source =
        ids.tree_listing.files.iter().zip(&attribution.seen).any(|(file, seen)| {
            let is_compiled =
                classify::is_compiled(&file.path) || path::extension(&file.path) == "rs";
            is_compiled && (*seen == Some(Seen::Opened) || (seen.is_some() && !fresh.is_empty()))
        });

    let found = build.discover(&outputs, &fresh);
    let mut evidence = Evidence::new(ids, found, &outputs, run.command.clone(), run.tops.clone());
    build.date_objects(&mut evidence);
    let artifacts: Vec<String> = job
        .product
        .artifacts
        .iter()
        .flat_map(|pattern| disk::expand(ids.root(), pattern))
        .collect();
    let old_artifacts: Vec<&String> =
        artifacts.iter().filter(|file| !ids.is_tracked(file) && build.is_old(file)).collect();
    build.reused.extend(
        evidence.reused_objects.iter().map(|(object, _)| object).chain(old_artifacts).cloned(),
    );

    match &run.opens {
        Ok(opens) if opens.keys().any(|file| ids.is_tracked(file)) || !build.reused.is_empty() => {
            let cached = build.skipped_a_listed_file(&evidence, opens);
            evidence.add_opened(ids, attribution, run.ran_git);
            build.continue_memory(&mut evidence, &artifacts, cached);
        }
        unwatched => {
            let cause = unwatched
                .as_ref()
                .map_or_else(|error| format!("{error:#}"), |_| "it opened no tracked file".into());
            evidence.warnings.push(format!(
                "the build was not watched ({cause}); using dependency files and the cautious rules"
            ));
            evidence.remember(Memory { missed_something: true, ..build.earlier });
        }
    }
    evidence
}

impl Wrapped<'_, '_> {
    fn opened(&self) -> impl Iterator<Item = &str> {
        self.run.opens.iter().flatten().map(|(file, _)| file.as_str())
    }

    fn written_at(&self, file: &str) -> Option<SystemTime> {
        self.times.get(file).copied().unwrap_or_else(|| written_at(self.ids, file))
    }

    fn is_old(&self, file: &str) -> bool {
        self.written_at(file).is_some_and(|time| time < self.run.started)
    }

    fn was_made_under_watch(&self, file: &str) -> bool {
        self.written_at(file)
            .and_then(|time| self.earlier.build_at(time))
            .is_some_and(|build| build.watched)
    }

    fn discover(&self, outputs: &Outputs, fresh: &[&str]) -> Discovered {
        let (job, ids, earlier) = (self.job, self.ids, &self.earlier);
        if !job.product.depfiles.is_empty() {
            return discover::by_patterns(job, ids, &job.product.depfiles);
        }
        let remembered = earlier.steps.iter().chain(&earlier.objects).map(String::as_str);
        let used: HashSet<&str> =
            fresh.iter().copied().chain(self.opened()).chain(remembered).collect();
        let libraries: Vec<&str> = self
            .reused
            .iter()
            .map(String::as_str)
            .filter(|file| build_files::is_library(file))
            .collect();
        let found =
            self.run.opens.is_ok().then(|| discover::by_use(job, ids, outputs, &used, &libraries));
        // An idle first build may touch nothing that tells its outputs from the others.
        let is_telling = |found: &Discovered| {
            !found.objects.is_empty()
                || !found.listed.steps.is_empty()
                || self.read_a_source
                || earlier.saw_compiling
        };
        found.filter(is_telling).unwrap_or_else(|| discover::all(job, ids, outputs))
    }

    /// Notes the objects that are newer than their dependency file, and those from earlier builds.
    fn date_objects(&self, evidence: &mut Evidence) {
        evidence.steps.par_iter_mut().for_each(|step| {
            let rebuilt = step
                .target
                .as_deref()
                .is_some_and(|target| build_files::is_object(target) && !self.is_old(target));
            step.stale |= rebuilt && self.is_old(&step.name);
        });
        let reused = |object: &String| {
            let time = self.written_at(object).filter(|time| *time < self.run.started)?;
            Some((object.clone(), self.earlier.build_at(time).map(|build| build.setting)))
        };
        evidence.reused_objects = evidence.objects.par_iter().filter_map(reused).collect();
    }

    /// A compiler cache may answer without opening the sources.
    fn skipped_a_listed_file(&self, evidence: &Evidence, opens: &HashMap<String, u32>) -> bool {
        let mut listed = evidence.files.iter().filter(|(_, seen)| **seen == Seen::Compiler);
        listed.any(|(file, _)| {
            self.ids.is_tracked(file) && !is_link(self.ids, file) && !opens.contains_key(file)
        })
    }

    /// A clean build starts the memory afresh. Any other adds to it, and is complete only if
    /// everything that it reused was made under watch.
    fn continue_memory(self, evidence: &mut Evidence, artifacts: &[String], cached: bool) {
        let (made_under_watch, found_there): (Vec<&String>, Vec<&String>) =
            self.reused.iter().partition(|file| self.was_made_under_watch(file));
        found_there
            .iter()
            .for_each(|file| note(&mut evidence.files, file.to_string(), Seen::Opened));
        // A source that is not committed yet is no output of an unseen step.
        let is_new_source = |file: &str| {
            classify::is_source(file) && self.ids.tracked_below(path::parent(file)).next().is_some()
        };
        let missed_a_step = !found_there.iter().all(|file| is_new_source(file));
        let compiled = self.read_a_source || (!artifacts.is_empty() && self.reused.is_empty());
        let reused_output = !made_under_watch.is_empty()
            || found_there
                .iter()
                .any(|file| build_files::is_object(file) || artifacts.contains(file));

        let mut memory = self.earlier;
        if compiled && !cached && !reused_output {
            memory = Memory {
                outputs: memory.outputs,
                built: memory.built,
                probing: memory.probing,
                ..Memory::default()
            };
        }
        memory.missed_something |=
            missed_a_step || (cached && self.reused.is_empty() && !memory.saw_compiling);
        memory.saw_compiling |= compiled;
        memory.ran_git = self.run.ran_git;
        evidence.watch_level = match evidence.watch_level {
            _ if memory.saw_compiling && !memory.missed_something => WatchLevel::Watched,
            WatchLevel::Nothing if !memory.saw_compiling => WatchLevel::Nothing,
            _ => WatchLevel::WatchedInPart,
        };
        evidence.remember(memory);
    }
}

impl Evidence {
    fn remember(&mut self, memory: Memory) {
        memory.files.iter().for_each(|(file, seen)| note(&mut self.files, file.clone(), *seen));
        self.memory = Some(memory);
    }

    fn add_opened(&mut self, ids: &Ids, attribution: Attribution, ran_git: bool) {
        let files = &ids.tree_listing.files;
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
}

fn attribute(job: &Job, ids: &Ids, run: &Finished) -> Attribution {
    let files = &ids.tree_listing.files;
    let candidates = files.par_iter().with_min_len(1024).map(|file| Candidate {
        opens: run
            .opens
            .as_ref()
            .ok()
            .and_then(|opens| opens.get(&file.path))
            .copied()
            .unwrap_or(0),
        suspicion: match file.freshness {
            _ if file.stat.is_none() || file.id.ends_with(LINK_MARK) => Suspicion::None,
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

fn written_at(ids: &Ids, file: &str) -> Option<SystemTime> {
    let metadata = std::fs::metadata(ids.root().join(file)).ok();
    metadata.filter(|file| file.is_file()).map(|file| disk::changed_at(&file))
}

fn is_link(ids: &Ids, file: &str) -> bool {
    ids.tracked(file).is_some_and(|file| file.id.ends_with(LINK_MARK))
}

/// Untracked files whose age says nothing about a build.
fn is_noise(job: &Job, file: &str) -> bool {
    path::file_name(file).starts_with(".git")
        || path::has_extension(file, &["log", "pyc", "lock", "robot", "resource"])
        || job.config.own_path.as_deref() == Some(file)
}
