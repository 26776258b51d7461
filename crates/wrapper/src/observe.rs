//! Unites dependency files, file-open events and earlier builds into the file coverage and the
//! fingerprint.

mod evidence;
mod reuse;
mod staleness;
mod strangers;
mod unlisted;
mod wrapped;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use anyhow::Result;
use evidence::Evidence;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
pub use reuse::Reuse;
use staleness::Staleness;
use testsieve_core::build::{
    Artifact, FileCoverage, Fingerprint, Output, PROBED_HEADER, Seen, Stamp, Use, WatchLevel,
};
use testsieve_core::compare::blame::PECULIAR;
use testsieve_core::file_list::{self, LINK_MARK};
use testsieve_core::image_parts::ImageParts;
use testsieve_core::patterns::Patterns;
use testsieve_core::{Digest, Fields, File, FileList, classify, path};
use testsieve_git::{Freshness, TreeListing};
use testsieve_system::disk::{self, RealPath};

use crate::depfiles::note;
use crate::ids::Ids;
use crate::memory::{EarlierBuild, Memory};
use crate::outputs::find::Search;
use crate::outputs::{self, Taken, Taking};
use crate::run::Finished;
use crate::{Job, artifacts, build_files, image_parts, mentions, recipe, stamps};

pub enum Subject<'a> {
    /// A build that ran inside the wrapper.
    Wrapped(&'a Finished),
    /// A finished build, by its dependency files. With no patterns, those configured or found.
    Collected(&'a Patterns),
}

pub struct Observation {
    pub fingerprint: Fingerprint,
    pub watch_level: WatchLevel,
    pub artifacts: Vec<Artifact>,
    pub outputs: Vec<Output>,
    pub symbol_tables: BTreeMap<String, Digest>,
    pub stamps: Vec<Stamp>,
    pub coverage: FileCoverage,
    pub recipe: FileList,
    pub image_parts: Option<ImageParts>,
    /// Only if the job asks for it.
    pub reuse: Option<Reuse>,
    pub warnings: Vec<String>,
}

pub fn observe(job: &Job, tree_listing: &TreeListing, subject: &Subject) -> Result<Observation> {
    let ids = Ids::new(job.repo, job.config, tree_listing);
    let mut evidence = match subject {
        Subject::Wrapped(run) => wrapped::evidence(job, &ids, run),
        Subject::Collected(patterns) => Evidence::of_depfiles(job, &ids, patterns)?,
    };
    let located = ids.with_build_folders(&evidence.tops);
    let explained: HashSet<&str> = evidence
        .steps
        .iter()
        .filter(|step| !step.stale)
        .filter_map(|step| step.target.as_deref())
        .collect();
    let orphans: BTreeSet<&str> = evidence
        .objects
        .iter()
        .map(String::as_str)
        .filter(|object| !explained.contains(object))
        .collect();
    let complete = evidence.watch_level == WatchLevel::Watched && !evidence.dropped_sources;
    if !complete {
        add_sources_named_like(&ids, &orphans, &mut evidence.files);
    }
    let is_known_not_to_probe = |file: &str| {
        let (memory, id) = (evidence.memory.as_ref(), ids.tracked(file).map(|it| &it.id));
        memory.is_some_and(|it| {
            id.is_some() && it.built.get(file) == id && !it.probing.contains(file)
        })
    };
    let (probed, probing) =
        mentions::follow(&ids, &mut evidence.files, complete, is_known_not_to_probe);
    add_links(&ids, &mut evidence.files);
    let is_input = |file: &str| {
        ids.is_tracked(file)
            || !(build_files::is_intermediate(file)
                || job.product.artifacts.matches_from_root(file))
    };
    let intermediates: Vec<_> = evidence.files.extract_if(|file, _| !is_input(file)).collect();

    let coverage = identify(&ids, &evidence.files);
    let by_sources = job.product.artifacts.is_empty();
    let build_files = coverage.iter().filter(|file| by_sources || file.role.tracked);
    let build_files = build_files.map(|file| file.path.as_str());
    let build_files = Vec::from_iter(build_files.filter(|file| classify::is_build_file(file)));
    let mut parts = vec![recipe::command(job, &located, &evidence.command)];
    let variables = recipe::variables(&located, &build_files, &evidence.command);
    // An image shows what a variable did, and a digest could give away a secret.
    let counted =
        if by_sources { variables.clone() } else { recipe::variables(&located, &[], &[]) };
    let has_further_variables = variables.len() > counted.len();
    parts.extend(counted);
    parts.extend(recipe::toolchain(&located, &evidence.command, &evidence.objects));
    let setting = setting_of(job, &coverage, &parts);
    let setting_parts = parts.clone();
    let run = match subject {
        Subject::Wrapped(run) => Some(*run),
        Subject::Collected(_) => None,
    };
    let unknown = Memory::default();
    let earlier = evidence.memory.as_ref().unwrap_or(&unknown);
    let build = image_parts::Build {
        job,
        ids: &located,
        run,
        command: &evidence.command,
        tops: &evidence.tops,
        watch_level: evidence.watch_level,
        steps: &evidence.steps,
        objects: &evidence.objects,
        libraries: &evidence.libraries.iter().map(String::as_str).collect::<Vec<_>>(),
        files: &evidence.files.clone().into_iter().chain(intermediates).collect(),
        setting: &setting_parts,
        was_building_at: &|time| {
            run.is_some_and(|run| time >= run.started) || earlier.build_at(time).is_some()
        },
    };
    let named = LazyLock::new(|| outputs::names_in_recipes(ids.root(), &evidence.files));
    let search = Search {
        is_named: &|name| named.contains(name),
        job,
        ids: &ids,
        tops: if by_sources && run.is_none() { &[] } else { &evidence.tops },
        started: run.map(|run| run.started),
        saw_all: evidence.watch_level == WatchLevel::Watched,
    };
    let found = search.find(|file| earlier.outputs.contains_key(file));
    drop(named);

    let has_unknown_sources = evidence.steps.is_empty() || !orphans.is_empty();
    let named = by_sources.then(|| unlisted::outside_files(&build, &found, has_unknown_sources));
    let outside = evidence.files.keys().filter(|file| disk::is_outside(file));
    let outside = outside.chain(named.iter().flatten()).map(String::as_str);
    let outside: Vec<&str> = outside.filter(|it| !job.config.stamp_files.matches(it)).collect();
    parts.extend(recipe::outside_files(&located, &outside));
    parts.extend(probed.iter().map(|name| File::new(format!("{PROBED_HEADER}{name}"), "", ())));
    if by_sources {
        let mut unexplained = unexplained(&evidence, setting);
        unexplained.extend(match evidence.watch_level {
            WatchLevel::Watched => unlisted::without_source(&build, &orphans),
            _ => orphans.iter().copied().collect(),
        });
        unexplained.extend(unlisted::unlinked(&build, &found, &outside));
        unexplained.retain(|file| !job.config.stamp_files.matches(file));
        parts.extend(recipe::unexplained(&located, &unexplained));
    } else if has_further_variables || !unexplained(&evidence, setting).is_empty() {
        parts.push(File::new(PECULIAR, "", ()));
    }

    let candidates = if by_sources { Vec::new() } else { outputs::candidates(&build, &found) };
    let stamps = stamps::of(&build, &candidates);
    let mut hashed = artifacts::hash(&build, &stamps);
    let taking = Taking {
        build: &build,
        stamps: &stamps,
        found: &found,
        candidates: &candidates,
        earlier: &earlier.outputs,
    };
    let taken = taking.take(&mut hashed.artifacts);
    parts.extend(taken.explanations());
    let recipe = FileList::from([parts, hashed.symbols].concat());

    let built = if by_sources { BTreeMap::new() } else { staleness::built(&build, &earlier.built) };
    let staleness =
        Staleness { build: &build, found: &found, earlier: &earlier.built, now: &built };
    let stale = staleness.doubt(&hashed.artifacts);
    let built = stale.is_none().then_some(built);
    let doubt = run.and_then(|run| changed_during(job, &ids, run, &evidence)).or(stale);
    let doubt = doubt.or_else(|| by_sources.then(|| blind_step(&evidence))?);
    let fingerprint = match doubt {
        Some(cause) => Fingerprint::Unknown(cause),
        None if !by_sources => taken.fingerprint(hashed.fingerprint, &hashed.artifacts, &stamps),
        None if evidence.watch_level == WatchLevel::Nothing || coverage.is_empty() => {
            Fingerprint::Unknown("no dependency files were found; compile with -MD, or configure `depfiles` or `artifacts`".into())
        }
        None => Fingerprint::of_sources(&coverage, &recipe, &job.config.stamp_files),
    };

    let reuse = reuse::of(&build, &evidence.listings, &orphans, variables);
    let opened_as = strangers::opened_as(&build, &earlier.opened_as);
    let coverage = strangers::with_doubts(&build, &coverage, &opened_as);

    let mut warnings = [evidence.warnings.clone(), hashed.warnings].concat();
    let blind = evidence.steps.iter().filter(|step| step.is_blind && by_sources);
    warnings
        .extend(blind.filter_map(|step| Some((&step.name, step.target.as_ref()?))).take(3).map(
        |(list, object)| {
            format!(
                "{list} names no file that is here, so {object} counts by its code; set `path-map`"
            )
        },
    ));
    warnings.extend(taken.report(job.name).filter(|_| fingerprint.digest().is_ok()));
    warnings.extend(taken.unrepeatable());
    let measured = job.product.coverage.as_ref().filter(|_| fingerprint.digest().is_ok());
    let image_parts = measured.and_then(|measured| {
        let (parts, warning) = image_parts::of(&build, &hashed.artifacts, &stamps, measured);
        warnings.extend(warning);
        parts
    });
    let Taken { outputs, symbol_tables, around_code, history, .. } = taken;
    let image_parts = image_parts
        .map(|own| ImageParts { rest: [&own.rest, &*around_code].concat().into(), ..own });
    if let (Subject::Wrapped(run), Some(mut memory)) = (subject, evidence.memory) {
        memory.files =
            evidence.files.into_iter().filter(|(_, seen)| *seen != Seen::Named).collect();
        (memory.opened_as, memory.outputs) = (opened_as, history);
        match built {
            Some(built) => (memory.built, memory.probing) = (built, probing),
            None => memory.probing.extend(probing),
        }
        memory.steps = evidence.steps.iter().map(|step| step.name.clone()).collect();
        memory.objects = evidence.objects.iter().cloned().collect();
        memory.builds.push(EarlierBuild {
            started: run.started,
            ended: run.ended,
            watched: run.opens.is_ok(),
            setting,
        });
        warnings.extend(
            memory
                .save(&job.memory_file)
                .err()
                .map(|error| format!("cannot remember this build: {error}")),
        );
    }
    Ok(Observation {
        fingerprint,
        watch_level: evidence.watch_level,
        artifacts: hashed.artifacts,
        outputs,
        symbol_tables,
        stamps,
        coverage,
        recipe,
        image_parts,
        reuse,
        warnings,
    })
}

/// The objects that may not be what today's sources and recipe would give.
fn unexplained(evidence: &Evidence, setting: Digest) -> BTreeSet<&str> {
    let stale = evidence.steps.iter().filter(|step| step.stale);
    // Make does not rebuild for a changed flag, so older objects may not match today's recipe.
    let outdated =
        evidence.reused_objects.iter().filter(|(_, made_with)| *made_with != Some(setting));
    stale
        .map(|step| step.target.as_deref().unwrap_or(&step.name))
        .chain(outdated.map(|(object, _)| object.as_str()))
        .collect()
}

/// Names a compile of which neither a source nor the object can be found. A dependency file that
/// has merely outlived its deleted source does not count.
fn blind_step(evidence: &Evidence) -> Option<String> {
    let step = evidence.steps.iter().find(|step| step.is_lost && step.target.is_none())?;
    Some(format!("{} names no file that is here, nor its object; set `path-map`", step.name))
}

fn identify(ids: &Ids, files: &HashMap<String, Seen>) -> FileCoverage {
    let inside: Vec<_> = files.iter().filter(|(file, _)| !disk::is_outside(file)).collect();
    let covered = inside.into_par_iter().filter_map(|(file, &seen)| {
        Some(File {
            path: file.clone(),
            id: ids.of(file)?,
            role: Use { seen, tracked: ids.is_tracked(file) },
        })
    });
    covered.collect::<Vec<_>>().into()
}

fn setting_of(job: &Job, coverage: &FileCoverage, parts: &[File]) -> Digest {
    let steering = coverage.iter().filter(|file| {
        file.role.seen == Seen::Opened
            && !classify::is_source(&file.path)
            && !job.config.stamp_files.matches(&file.path)
    });
    Fields::default()
        .digest(file_list::digest_of(steering))
        .digest(FileList::from(parts.to_vec()).digest())
        .finish()
}

/// An object without a dependency file was probably compiled from a source of its name.
fn add_sources_named_like(ids: &Ids, objects: &BTreeSet<&str>, files: &mut HashMap<String, Seen>) {
    let stems: HashSet<&str> = objects.iter().map(|object| path::stem(object)).collect();
    let sources = ids.tracked_below("").filter(|file| {
        !stems.is_empty() && stems.contains(path::stem(file)) && classify::is_compiled(file)
    });
    sources.for_each(|source| note(files, source.into(), Seen::Named));
}

/// Opening a link reports only its target, so each link to a covered file may have been used.
fn add_links(ids: &Ids, files: &mut HashMap<String, Seen>) {
    let links: Vec<_> =
        ids.tree_listing.files.iter().filter(|file| file.id.ends_with(LINK_MARK)).collect();
    if links.is_empty() {
        return;
    }
    let opened =
        files.iter().filter(|(_, seen)| **seen != Seen::Compiler).map(|(file, _)| file.as_str());
    let reached: HashSet<&str> =
        opened.flat_map(|file| path::ancestors(file).chain([file])).collect();
    let target = |link: &str| Some(disk::name_of(ids.root(), &ids.root().join(link).real().ok()?));
    let mut used = Vec::new();
    for link in links {
        let Some(target) = target(&link.path) else { continue };
        if reached.contains(target.as_str()) {
            used.push(link.path.clone());
        } else if files.contains_key(&link.path) && ids.is_tracked(&target) {
            used.push(target);
        }
    }
    used.into_iter().for_each(|file| note(files, file, Seen::Named));
}

fn changed_during(job: &Job, ids: &Ids, run: &Finished, evidence: &Evidence) -> Option<String> {
    let changed = run.before.par_iter().find_first(|(file, stat, freshness)| {
        let now = ids.tracked(file);
        if now.is_some_and(|now| now.stat == Some(*stat)) {
            return false;
        }
        // With artifacts, a file that was restored is harmless: the image shows what was compiled.
        let restored = *freshness != Freshness::Touched
            && now.is_some_and(|now| now.freshness != Freshness::Modified);
        let used = evidence.files.contains_key(file)
            || (evidence.watch_level != WatchLevel::Watched && classify::is_build_file(file))
            || (now.is_none() && classify::is_source(file));
        let harmless =
            (restored && !job.product.artifacts.is_empty()) || job.config.stamp_files.matches(file);
        used && !harmless
    });
    changed.map(|(file, ..)| format!("{file} changed during the build"))
}
