//! Notices an image that is older than what it was made from. A command such as `make | tee log`
//! hides a failed build, and leaves the last good image in place.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use foldhash::HashSet;
use rayon::prelude::*;
use testsieve_core::build::{Artifact, Seen};
use testsieve_core::{Digest, classify, path};
use testsieve_image::Original;
use testsieve_system::disk;

use crate::image_parts::Build;
use crate::outputs::find::Found;
use crate::{build_files, by_product};

/// The ids of the tracked files and objects that the images were last up to date with. Some build
/// systems go by content, so a file that is merely newer proves nothing.
pub type Built = BTreeMap<String, String>;

pub struct Staleness<'a, 'ids> {
    pub build: &'a Build<'a, 'ids>,
    pub found: &'a Found,
    pub earlier: &'a Built,
    pub now: &'a Built,
}

pub fn built(build: &Build, earlier: &Built) -> Built {
    let (ids, Some(run)) = (build.ids, build.run) else { return Built::new() };
    let of_object = |object: &String| {
        let kept = earlier.get(object).filter(|_| !run.wrote(ids.root(), object)).cloned();
        let read = || Some(Digest::of(&std::fs::read(ids.root().join(object)).ok()?).to_string());
        Some((object.clone(), kept.or_else(read)?))
    };
    let objects =
        build.objects.par_iter().filter(|it| build_files::is_object(it)).filter_map(of_object);
    let tracked =
        build.files.keys().filter_map(|it| Some((it.clone(), ids.tracked(it)?.id.clone())));
    objects.collect::<Vec<_>>().into_iter().chain(tracked).collect()
}

impl Staleness<'_, '_> {
    pub fn doubt(&self, artifacts: &[Artifact]) -> Option<String> {
        let images = artifacts.iter().filter(|it| it.image.is_some()).map(|it| it.path.as_str());
        let images: Vec<&str> = images.filter(|it| !self.build.ids.is_tracked(it)).collect();
        let elves: Vec<&str> = images.iter().copied().filter(|it| self.is_elf(it)).collect();
        // A file system that is packed in every build says nothing of the code.
        let images = if elves.is_empty() { &images } else { &elves };
        let newest = images.iter().filter_map(|image| self.modified(image)).max()?;
        let is_relinked = images.iter().any(|image| self.wrote(image));
        let source = None
            .or_else(|| self.failed_to_compile())
            .or_else(|| self.missing_from(&elves))
            .or_else(|| (!is_relinked).then(|| self.newer_than(newest))?)?;
        Some(format!("{source} is newer than the artifacts; build again"))
    }

    fn is_elf(&self, file: &str) -> bool {
        disk::head(self.build.ids.root(), file).starts_with(b"\x7fELF")
    }

    fn modified(&self, file: &str) -> Option<SystemTime> {
        disk::modified(self.build.ids.root(), file)
    }

    fn wrote(&self, file: &str) -> bool {
        self.build.run.is_some_and(|run| run.wrote(self.build.ids.root(), file))
    }

    fn opened(&self, file: &str) -> bool {
        self.build.run.is_some_and(|run| run.opens.as_ref().is_ok_and(|it| it.contains_key(file)))
    }

    fn has_changed(&self, file: &str) -> bool {
        let is_same = self.earlier.get(file).is_some_and(|id| self.now.get(file) == Some(id));
        !is_same && !self.build.job.config.stamp_files.matches(file)
    }

    /// The compiler was started on a source, and left its old object.
    fn failed_to_compile(&self) -> Option<&str> {
        let mut failed = self.build.steps.iter().filter(|step| {
            step.compiled.first().is_some_and(|it| self.opened(it))
                && step
                    .target
                    .as_ref()
                    .is_some_and(|it| build_files::is_object(it) && !self.wrote(it))
        });
        failed.find_map(|step| {
            let built = self.modified(step.target.as_ref()?);
            let mut newer = step.newer.iter().filter(|file| self.modified(file) > built);
            newer.find(|file| self.has_changed(file)).map(String::as_str)
        })
    }

    /// Without dependency files, an ELF file's own list of sources tells which image lags behind.
    fn missing_from(&self, elves: &[&str]) -> Option<&str> {
        let files = self.build.files.iter().filter(|(file, seen)| {
            **seen == Seen::Opened && classify::is_compiled(file) && self.has_changed(file)
        });
        let changed: BTreeSet<&str> = files.map(|(file, _)| file.as_str()).collect();
        let (fresh, old): (Vec<&str>, Vec<&str>) = elves.iter().partition(|elf| self.wrote(elf));
        if changed.is_empty() || fresh.is_empty() || old.is_empty() {
            return None;
        }
        let sources_of = |elf: &&str| -> HashSet<String> {
            let content = std::fs::read(self.build.ids.root().join(elf)).unwrap_or_default();
            let original = Original::parse(&content);
            original.into_iter().flat_map(|it| it.sources).map(str::to_owned).collect()
        };
        let in_fresh: HashSet<String> = fresh.iter().flat_map(sources_of).collect();
        old.iter().find_map(|elf| {
            let (own, linked) = (sources_of(elf), self.modified(elf));
            changed.iter().copied().find(|file| {
                let name = path::file_name(file);
                own.contains(name) && !in_fresh.contains(name) && self.modified(file) > linked
            })
        })
    }

    fn newer_than(&self, linked: SystemTime) -> Option<&str> {
        let (build, linked) = (self.build, Some(linked));
        let is_newer = |file: &&str| self.has_changed(file) && self.modified(file) > linked;
        let listed = build.steps.iter().flat_map(|step| &step.newer).map(String::as_str);
        let uncompiled = listed.filter(|file| build.ids.is_tracked(file)).filter(is_newer).min();
        // If the build has linked a host tool, the other changed files may have been for that tool.
        let written = || self.found.written.iter();
        if uncompiled.is_some() || build.run.is_none() || written().any(|it| self.is_elf(it)) {
            return uncompiled;
        }
        if !self.now.keys().any(|file| is_newer(&file.as_str())) {
            return None;
        }
        let last_compile = build.objects.iter().filter_map(|object| self.modified(object)).max();
        // A generator that fails leaves its output old or missing, and then nothing is compiled.
        let generated = build.files.iter().filter(|(file, seen)| {
            **seen == Seen::Compiler && !build.ids.is_tracked(file) && !disk::is_outside(file)
        });
        let unbuilt: HashSet<&String> = build.steps.iter().flat_map(|step| &step.newer).collect();
        let is_idle = written().all(|file| {
            by_product::is_log(file)
                || by_product::is_named_like_an_image(file)
                || unbuilt.contains(file)
        }) && !build.objects.iter().any(|object| self.wrote(object));
        let oldest_generated = generated
            .map(|(file, _)| self.modified(file).filter(|_| !unbuilt.contains(file)))
            .min()
            .filter(|_| is_idle);
        let was_left_undone = |file: &&str| match build.files.get(*file) {
            None => build_files::is_object(file) && self.earlier.contains_key(*file),
            Some(_) if build_files::is_object(file) || classify::is_for_linker(file) => {
                self.opened(file)
            }
            Some(Seen::Opened) if classify::is_source(file) => self.modified(file) > last_compile,
            Some(Seen::Opened) => {
                oldest_generated.is_some_and(|generated| generated < self.modified(file))
                    && self.opened(file)
                    && !classify::is_build_file(file)
                    && self.earlier.contains_key(*file)
            }
            Some(_) => false,
        };
        self.now.keys().map(String::as_str).filter(is_newer).find(was_left_undone)
    }
}
