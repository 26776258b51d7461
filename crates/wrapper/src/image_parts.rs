//! Takes a product's image apart, with the objects and libraries that can be found around it.

mod rest;
mod sources;
mod toolchain;

use std::collections::BTreeSet;
use std::ffi::OsString;

use foldhash::HashMap;
use rayon::prelude::*;
use sources::Sources;
use testsieve_config::FunctionCoverage;
use testsieve_core::build::{Artifact, Seen, Stamp, WatchLevel};
use testsieve_core::image_parts::ImageParts;
use testsieve_core::{Digest, Fields, File, classify, path};
use testsieve_image::image_parts::{
    Dissection, ObjectFile, Obstacle, has_relocations, is_executable, parts_by_symbols,
};
use testsieve_system::disk;

use crate::depfiles::Step;
use crate::discover::Outputs;
use crate::ids::Ids;
use crate::run::Finished;
use crate::{Job, build_files, c_text};

/// What is known of the build that made the image.
pub struct Build<'a, 'ids> {
    pub job: &'a Job<'a>,
    pub ids: &'a Ids<'ids>,
    /// `None` for `collect`.
    pub run: Option<&'a Finished>,
    pub command: &'a [OsString],
    pub tops: &'a [String],
    pub watch_level: WatchLevel,
    pub steps: &'a [Step],
    pub objects: &'a BTreeSet<String>,
    /// The untracked shared libraries around it.
    pub libraries: &'a [&'a str],
    /// Everything that it used, intermediate files too.
    pub files: &'a HashMap<String, Seen>,
    /// Its command, variables and compilers.
    pub setting: &'a [File],
    /// Whether this build, or an earlier one of the product, was running at that time.
    pub was_building_at: &'a (dyn Fn(std::time::SystemTime) -> bool + Sync),
}

/// Also returns a warning for the user, unless the image could be taken apart in full.
pub fn of(
    build: &Build,
    artifacts: &[Artifact],
    stamps: &[Stamp],
    coverage: &FunctionCoverage,
) -> (Option<ImageParts>, Option<String>) {
    let name = build.job.name;
    let whole = |cause| (None, Some(format!("{name} is selected whole, not by function: {cause}")));
    let (artifact, image) = match choose_image(build, artifacts, coverage) {
        Ok(chosen) => chosen,
        Err(cause) => return whole(cause),
    };
    let is_relocated = has_relocations(&image);
    let mut warning = None;
    let found = dissect(build, &image, stamps, |_| true).and_then(Dissection::finish);
    let found = found.or_else(|cause| {
        // Counters miss the calls that a compiler adds, and only relocations show those.
        if !is_relocated && !coverage.is_from_traces() {
            return Err(cause);
        }
        warning = (!is_relocated).then(|| {
            format!("in {}, code that only moves counts as changed: {cause}", artifact.path)
        });
        let sources = build
            .files
            .iter()
            .filter(|(file, _)| !disk::is_outside(file) && classify::is_source(file));
        let are_strings_whole =
            !sources.par_bridge().any(|(it, _)| c_text::has_inner_nul(&build.read(it)));
        parts_by_symbols(&image, &build.job.config.stamp_symbols, stamps, are_strings_whole)
    });
    match found {
        Ok(found) => {
            let around = rest::entries(build, artifacts, artifact, &image, stamps);
            let rest = found.rest.iter().cloned().chain(around).collect();
            (Some(ImageParts { rest, ..found }), warning)
        }
        Err(cause) => whole(format!("{}: {cause}", artifact.path)),
    }
}

/// The digest of an image's parts, if it can be taken apart. The linker scripts count too: where a
/// stamp moves things, an image does not show all they ask for, such as a closing `ALIGN`.
pub fn digest(build: &Build, file: &str, image: &[u8], stamps: &[Stamp]) -> Option<Digest> {
    let is_hopeful = |it: &Dissection| !build.objects.is_empty() && !it.saw_intermediate_code();
    let parts = dissect(build, image, stamps, is_hopeful).and_then(Dissection::digest).ok()?;
    Some(Fields::default().digest(parts).digest(rest::placing(build, file, stamps)).finish())
}

fn choose_image<'a>(
    build: &Build,
    artifacts: &'a [Artifact],
    coverage: &FunctionCoverage,
) -> Result<(&'a Artifact, Vec<u8>), String> {
    let is_named = !coverage.image.is_empty();
    let candidates = artifacts.iter().filter(|artifact| {
        artifact.image.is_some() && (!is_named || coverage.image.matches_from_root(&artifact.path))
    });
    let read = candidates.map(|artifact| (artifact, build.read(&artifact.path)));
    let mut images: Vec<_> = read.filter(|(_, bytes)| is_named || is_executable(bytes)).collect();
    if let [(first, _), (second, _), ..] = &images[..] {
        let (first, second) = (&first.path, &second.path);
        return Err(format!("its image may be {first} or {second}; name one in `coverage.image`"));
    }
    images.pop().ok_or_else(|| {
        if is_named {
            "`coverage.image` matches no artifact; list that file in `artifacts`".into()
        } else {
            "no artifact is an ELF executable; list the linker's output in `artifacts`".into()
        }
    })
}

/// Looks among the build's own files first, and further afield only for what they leave open.
fn dissect<'a>(
    build: &Build,
    image: &'a [u8],
    stamps: &'a [Stamp],
    is_hopeful: impl Fn(&Dissection) -> bool,
) -> Result<Dissection<'a>, Obstacle> {
    let mut dissection = Dissection::new(image, &build.job.config.stamp_symbols, stamps)?;
    let sources = Sources::new(build);
    let mut tried = BTreeSet::new();
    let mut offer = |dissection: &mut Dissection, mut files: Vec<&str>| {
        files.retain(|file| is_linkable(file) && tried.insert(file.to_string()));
        files.sort_unstable();
        let (objects, archives): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|it| build_files::is_object(it));
        let read = |file: &&str| objects_in(file, &build.read(file), &sources);
        dissection.offer(objects.par_iter().flat_map_iter(read).collect());
        for archive in archives {
            if !dissection.wanted().is_empty() {
                dissection.offer(read(&archive));
            }
        }
    };
    offer(&mut dissection, build.objects.iter().map(String::as_str).collect());
    let (outside, inside): (Vec<&str>, Vec<&str>) =
        build.files.keys().map(String::as_str).partition(|file| disk::is_outside(file));
    offer(&mut dissection, inside);
    if !is_hopeful(&dissection) {
        return Ok(dissection);
    }
    toolchain::offer_libraries(build, &outside, &mut dissection);
    if dissection.lacks_definitions() {
        let outputs = Outputs::below(build.ids, build.tops);
        let mut around: Vec<&str> = build.ids.tracked_below("").collect();
        around.extend(outputs.0.iter().map(String::as_str));
        offer(&mut dissection, around);
    }
    Ok(dissection)
}

fn is_linkable(file: &str) -> bool {
    build_files::is_object(file) || is_archive(file)
}

fn is_archive(file: &str) -> bool {
    path::has_extension(file, &["a", "lib"])
}

fn objects_in(file: &str, bytes: &[u8], sources: &Sources) -> Vec<ObjectFile> {
    let parse = |name: &str, bytes| {
        let mut object = ObjectFile::parse(bytes)?;
        object.origin = sources.origin(name, object.compiled_from.as_deref());
        Some(object)
    };
    if build_files::is_object(file) {
        return Vec::from_iter(parse(file, bytes));
    }
    let members = testsieve_image::archive_members(bytes);
    members.iter().filter_map(|(name, bytes)| parse(&format!("{file}({name})"), bytes)).collect()
}

impl Build<'_, '_> {
    /// The tracked files that it may have used unnoticed: without a complete watch, all.
    pub fn unseen(&self) -> impl Iterator<Item = &str> {
        let files =
            self.ids.tree_listing.files.iter().filter(|_| self.watch_level != WatchLevel::Watched);
        files.map(|file| file.path.as_str())
    }

    /// A file that cannot be read explains nothing, as an empty one does.
    pub fn read(&self, file: &str) -> Vec<u8> {
        let file = Some(self.ids.root().join(file)).filter(|file| file.is_file());
        file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default()
    }
}
