//! Reads dependency files: which files each compile used, and whether the list can be believed.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::build::Seen;
use testsieve_core::path;
use testsieve_depfile::{Format, Rule};
use testsieve_system::disk;

use crate::ids::Ids;
use crate::resolve::{Base, Resolver, is_absolute};
use crate::{Job, build_files, ide};

/// Far above any compiler's output.
const MOST_BYTES: u64 = 256 << 20;
/// An object that is this much younger than its dependency file was compiled without writing one.
const LONGEST_COMPILE: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadDepfile {
    pub file: String,
    pub cause: String,
}

impl std::fmt::Display for BadDepfile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} is not a dependency file: {}", self.file, self.cause)
    }
}

impl std::error::Error for BadDepfile {}

/// One compile or link.
pub struct Step {
    /// Its dependency file or, in Ninja's log, its object.
    pub name: String,
    pub target: Option<String>,
    /// The compiled file, and then any others that it includes.
    pub compiled: Vec<String>,
    /// The list may not describe the target: a file in it is newer, or gone.
    pub stale: bool,
    /// The listed files that are newer than the target or the list.
    pub newer: Vec<String>,
    /// None of the listed files is here.
    pub is_blind: bool,
    /// Blind, and its first file lay outside the repository and resembles no tracked file.
    pub is_lost: bool,
}

#[derive(Default)]
pub struct Listed {
    pub files: HashMap<String, Seen>,
    /// How many steps list each file. Only for a job that judges reuse.
    pub listings: HashMap<String, u32>,
    pub steps: Vec<Step>,
    pub bad: Vec<BadDepfile>,
}

/// `in_ninja_log` chooses among the objects of Ninja's logs.
pub fn read(
    job: &Job,
    ids: &Ids,
    depfiles: &[String],
    in_ninja_log: &(impl Fn(&str) -> bool + Sync),
) -> Listed {
    let project_folders = &ide::project_folders(ids);
    let read_some = |depfiles: &[String]| {
        let resolver = Resolver::new(ids, &job.product.path_map);
        let mut reader = Reader {
            job,
            ids,
            resolver,
            used: Vec::new(),
            guessed: HashSet::default(),
            last_base: None,
            project_folders,
            listed: Listed::default(),
        };
        for depfile in depfiles {
            if let Err(cause) = reader.read(depfile, in_ninja_log) {
                reader.listed.bad.push(BadDepfile { file: depfile.clone(), cause });
            }
        }
        reader.finish()
    };
    let chunk = depfiles.len().div_ceil(rayon::current_num_threads()).max(64);
    depfiles.par_chunks(chunk).map(read_some).reduce_with(Listed::merge).unwrap_or_default()
}

impl Listed {
    fn merge(mut self, mut other: Self) -> Self {
        other.files.into_iter().for_each(|(file, seen)| note(&mut self.files, file, seen));
        for (file, count) in other.listings {
            *self.listings.entry(file).or_default() += count;
        }
        self.steps.append(&mut other.steps);
        self.bad.append(&mut other.bad);
        self
    }
}

/// Keeps the firmest evidence.
pub fn note(files: &mut HashMap<String, Seen>, file: String, seen: Seen) {
    files.entry(file).and_modify(|known| *known = seen.min(*known)).or_insert(seen);
}

/// A rule's prerequisites, if the compiler ran in this folder.
#[derive(Clone)]
struct Reading {
    base: Base,
    files: Vec<Option<usize>>,
    missing: usize,
}

struct Reader<'a, 'ids> {
    job: &'a Job<'a>,
    ids: &'a Ids<'ids>,
    resolver: Resolver<'a, 'ids>,
    /// How often each of the resolver's finds is listed.
    used: Vec<u32>,
    guessed: HashSet<String>,
    /// Most compiles of a build run in one folder.
    last_base: Option<Base>,
    project_folders: &'a [PathBuf],
    listed: Listed,
}

impl Reader<'_, '_> {
    fn read(&mut self, depfile: &str, in_ninja_log: &impl Fn(&str) -> bool) -> Result<(), String> {
        let file = self.job.repo.root().join(depfile);
        let folder = file.parent().unwrap_or(&file);
        if path::file_name(depfile) == build_files::NINJA_LOG {
            return self.read_ninja_log(depfile, in_ninja_log);
        }
        let (bytes, written) =
            disk::read_with_time(&file, MOST_BYTES).map_err(|error| error.to_string())?;
        let text = bytes.to_str_lossy();
        let mut parsed =
            testsieve_depfile::parse(depfile, &text).map_err(|error| error.to_string())?;
        ide::keep_built_configurations(&mut parsed.rules, |rule| {
            let base = self.resolver.base(folder);
            let target = rule.targets.first().and_then(|it| self.resolver.resolve(base, it));
            target.is_some_and(|target| in_ninja_log(&self.resolver.found[target].name))
        });
        for rule in &parsed.rules {
            let (target, readings) = self.locate(rule, folder);
            self.take(depfile.into(), rule, parsed.format, target, &readings, Some(written));
        }
        Ok(())
    }

    /// Only Ninja knows which targets its build still has. Without it, the whole log counts.
    fn read_ninja_log(&mut self, log: &str, wanted: &impl Fn(&str) -> bool) -> Result<(), String> {
        let file = self.job.repo.root().join(log);
        let folder = file.parent().unwrap_or(&file);
        let (printed, raw);
        let (parsed, written) = if let Some(text) = ninja_deps(folder) {
            printed = text;
            (testsieve_depfile::parse_ninja_deps(&printed), None)
        } else {
            raw = disk::read_with_time(&file, MOST_BYTES).map_err(|error| error.to_string())?;
            (testsieve_depfile::parse_ninja_log(&raw.0), Some(raw.1))
        };
        let base = self.resolver.base(folder);
        for mut rule in parsed.map_err(|error| error.to_string())?.rules {
            let named = rule.targets.first().map_or("", |target| target);
            let (in_folder, target) =
                (path::joined(path::parent(log), named), self.resolver.resolve(base, named));
            let object = match target.filter(|_| is_absolute(named)) {
                Some(target) => self.resolver.found[target].name.clone(),
                None => in_folder.clone(),
            };
            if wanted(&object) || wanted(&in_folder) {
                rule.stale |= target.is_none();
                let reading = self.reading(base, &rule);
                self.take(object, &rule, Format::NinjaLog, target, &[reading], written);
            }
        }
        Ok(())
    }

    /// The rule's target, and each folder that the compiler may have run in.
    fn locate(&mut self, rule: &Rule, folder: &Path) -> (Option<usize>, Vec<Reading>) {
        let written = rule
            .targets
            .iter()
            .find(|target| !build_files::is_depfile(target))
            .map(|target| &**target);
        // Where the target and all files are found, the folder is the right one. A bare name is not
        // enough for that: the last folder may have an object of the same name.
        let confirms = written.filter(|target| !is_absolute(target));
        if let (Some(base), Some(target)) = (self.last_base, confirms)
            && let Some(found) = self.resolver.resolve(base, target)
            && self.job.repo.root().join(path::parent(&self.resolver.found[found].name)) == folder
            && let reading @ Reading { missing: 0, .. } = self.reading(base, rule)
        {
            return (Some(found), vec![reading]);
        }
        let root = self.job.repo.root();
        let around = folder
            .ancestors()
            .take_while(|folder| folder.starts_with(root) || !root.starts_with(folder));
        let projects = self.project_folders.iter().map(PathBuf::as_path);
        let beside =
            projects.filter(|it| it.parent().is_some_and(|above| folder.starts_with(above)));
        let folders = around.chain(beside).chain([self.job.cwd, root]);
        let mut bases: Vec<Base> = folders.map(|folder| self.resolver.base(folder)).collect();
        let target = written.and_then(|target| {
            bases.iter().find_map(|base| Some((*base, self.resolver.resolve(*base, target)?)))
        });
        if let Some((base, found)) = target.filter(|_| confirms.is_some())
            && let reading @ Reading { missing: 0, .. } = self.reading(base, rule)
        {
            self.last_base = Some(base);
            return (Some(found), vec![reading]);
        }
        let Some(first) = rule.prerequisites.iter().find(|file| !is_absolute(file)) else {
            return (target.map(|(_, found)| found), vec![self.reading(bases[0], rule)]);
        };
        // Recursive make compiles in the sources' folder, wherever the objects go.
        let source_folders =
            self.ids.tracked_named(first).filter(|file| path::ends_with(file, first));
        bases.extend(
            source_folders
                .map(|file| self.resolver.base(&root.join(&file[..file.len() - first.len()]))),
        );
        bases.retain(|base| self.resolver.resolve(*base, first).is_some());
        bases.dedup();
        let mut readings: Vec<_> = bases.iter().map(|base| self.reading(*base, rule)).collect();
        let fewest = readings.iter().map(|reading| reading.missing).min();
        readings.retain(|reading| Some(reading.missing) == fewest);
        let mut with_target = readings.clone();
        with_target.retain(|reading| {
            confirms.is_some_and(|target| self.resolver.resolve(reading.base, target).is_some())
        });
        let at_root = self.resolver.base(root);
        let readings = [with_target, readings]
            .into_iter()
            .find(|readings| !readings.is_empty())
            .unwrap_or_else(|| vec![self.reading(at_root, rule)]);
        let in_first = || self.resolver.resolve(readings[0].base, written?);
        (target.map(|(_, found)| found).or_else(in_first), readings)
    }

    /// The parser also offers each line as one path with bare spaces, as some compilers write it.
    fn is_several_files(&mut self, base: Base, written: &str) -> bool {
        let mut is_file = |word| {
            self.resolver
                .resolve(base, word)
                .is_some_and(|found| !self.resolver.found[found].is_folder)
        };
        memchr::memchr(b' ', written.as_bytes()).is_some_and(|end| is_file(&written[..end]))
    }

    fn reading(&mut self, base: Base, rule: &Rule) -> Reading {
        let written = rule.prerequisites.iter();
        let files: Vec<_> = written.clone().map(|file| self.resolver.resolve(base, file)).collect();
        let missing =
            written.zip(&files).filter(|(file, found)| found.is_none() && !file.contains(' '));
        Reading { base, missing: missing.count(), files }
    }

    fn take(
        &mut self,
        name: String,
        rule: &Rule,
        format: Format,
        target: Option<usize>,
        readings: &[Reading],
        written: Option<SystemTime>,
    ) {
        let built = target.map(|target| self.resolver.found[target].modified);
        let as_of = [built, written].into_iter().flatten().min();
        let mut stale = rule.stale
            || built.zip(written).is_some_and(|(built, written)| built > written + LONGEST_COMPILE);
        let (mut compiled, mut newer, mut is_blind) = (Vec::new(), Vec::new(), true);
        self.used.resize(self.resolver.found.len(), 0);
        for (at, file) in rule.prerequisites.iter().enumerate() {
            if readings.iter().any(|reading| self.is_several_files(reading.base, file)) {
                continue;
            }
            let mut exists = false;
            for index in readings.iter().filter_map(|reading| reading.files[at]) {
                (exists, is_blind) = (true, false);
                self.used[index] += 1;
                let found = &self.resolver.found[index];
                if found.is_compiled && !compiled.contains(&found.name) {
                    compiled.push(found.name.clone());
                }
                if as_of.is_some_and(|as_of| found.modified > as_of)
                    && !self.job.config.stamp_files.matches(&found.name)
                {
                    stale = true;
                    newer.push(found.name.clone());
                }
            }
            if !exists && !is_expected_to_be_missing(file, rule, format) {
                // Built elsewhere, or moved. Any tracked file that it might be stands in for it.
                stale |= !file.contains(' ');
                if !self.guessed.contains(&**file) {
                    self.guessed.insert(file.to_string());
                }
            }
        }
        let target = target.map(|target| self.resolver.found[target].name.clone());
        // A list that was written elsewhere names no target here either.
        let target = target.or_else(|| self.object_beside(&name, rule));
        stale |= is_blind;
        let is_unknown = |file: &Cow<str>| {
            is_absolute(file)
                && !Path::new(&**file).starts_with(self.job.repo.root())
                && self.ids.likeliest_tracked(file).is_empty()
        };
        let is_lost = is_blind && rule.prerequisites.first().is_some_and(is_unknown);
        self.listed.steps.push(Step { name, target, compiled, stale, newer, is_blind, is_lost });
    }

    fn object_beside(&self, depfile: &str, rule: &Rule) -> Option<String> {
        let written = rule.targets.iter().map(|it| path::file_name(&path::tidy(it)).to_owned());
        let own = path::file_name(depfile).rsplit_once('.').map_or("", |(stem, _)| stem);
        let names = written.chain(["", ".o", ".obj"].map(|extension| format!("{own}{extension}")));
        let mut objects = names.map(|name| path::joined(path::parent(depfile), &name));
        objects.find(|it| build_files::is_object(it) && self.job.repo.root().join(it).is_file())
    }

    fn finish(mut self) -> Listed {
        let files = &mut self.listed.files;
        for (found, count) in self.resolver.found.into_iter().zip(self.used).filter(|it| it.1 > 0) {
            if self.job.judges_reuse {
                *self.listed.listings.entry(found.name.clone()).or_default() += count;
            }
            found.links.into_iter().for_each(|link| note(files, link, Seen::Compiler));
            if found.is_folder {
                self.ids
                    .tracked_below(&found.name)
                    .for_each(|file| note(files, file.into(), Seen::Named));
            } else {
                note(files, found.name, Seen::Compiler);
            }
        }
        for file in self.guessed.iter().flat_map(|written| self.ids.likeliest_tracked(written)) {
            note(files, file.into(), Seen::Named);
        }
        self.listed
    }
}

/// Kbuild's configuration markers, GCC's temporary files, and the words of a path with spaces.
fn is_expected_to_be_missing(file: &str, rule: &Rule, format: Format) -> bool {
    let is_word_of = |other: &Cow<str>| {
        format != Format::Make
            && other.len() > file.len()
            && other.split(' ').any(|word| word == file)
    };
    (format == Format::Kbuild && file.contains("include/config/"))
        || (is_absolute(file)
            && path::stem(file).len() == 8
            && path::stem(file).starts_with("cc")
            && path::has_extension(file, &["s", "o"]))
        || rule.prerequisites.iter().any(is_word_of)
}

/// Ninja deletes each dependency file once it is in its log.
fn ninja_deps(folder: &Path) -> Option<String> {
    let run = |program| Command::new(program).args(["-t", "deps"]).current_dir(folder).output();
    let output = run("ninja").or_else(|_| run("ninja-build")).ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
