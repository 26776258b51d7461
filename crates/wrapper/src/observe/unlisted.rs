//! What a fingerprint of sources needs beyond the files that the build was seen to read.

use std::collections::BTreeSet;

use foldhash::HashSet;
use testsieve_core::build::Seen;
use testsieve_core::{classify, path};
use testsieve_system::disk;

use crate::image_parts::Build;
use crate::outputs::find::Found;
use crate::outside::{self, Wanted};
use crate::{build_files, by_product, script};

/// The libraries, linker scripts and the like outside the repository. `has_unknown_sources`: some
/// compile left no dependency file.
pub fn outside_files(build: &Build, found: &Found, has_unknown_sources: bool) -> BTreeSet<String> {
    let used =
        build.files.iter().filter(|(_, seen)| **seen == Seen::Opened).map(|(it, _)| it.as_str());
    let unseen = build.unseen();
    // A map names all that was linked.
    let maps = found.all.iter().map(String::as_str).filter(|it| path::has_extension(it, &["map"]));
    let files = used.chain(unseen.filter(|file| classify::is_build_file(file))).chain(maps);
    let files: BTreeSet<&str> = files.filter(|file| !classify::is_source(file)).collect();
    let mut texts = build_files::texts(build.ids.root(), files.into_iter());
    texts.iter_mut().for_each(|(file, text)| *text = script::without_comments(file, text));
    outside::named_by(
        build,
        &texts,
        if has_unknown_sources { Wanted::Sources } else { Wanted::Nothing },
    )
}

/// Of the objects without a dependency file, those that no source in sight is named like.
pub fn without_source<'a>(build: &Build, orphans: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let sources = build.files.keys().filter(|file| classify::is_compiled(file));
    let stems: HashSet<&str> = sources.map(|file| path::stem(file)).collect();
    let is_probe = |object: &str| {
        object.contains("CMakeFiles/") && build_files::cmake_target_folder(object).is_none()
    };
    let is_explained = |object: &str| {
        // automake puts the program's name first.
        let stem = path::stem(object);
        stems.contains(stem) || stem.rsplit_once('-').is_some_and(|(_, stem)| stems.contains(stem))
    };
    orphans.iter().copied().filter(|it| !is_explained(it) && !is_probe(it)).collect()
}

/// The images, if all are older than an input of the link. Make does not relink for a library that
/// it does not know of, and a pass on such an image must not stand for the next image.
pub fn unlinked<'a>(build: &Build, found: &'a Found, outside: &[&str]) -> Vec<&'a str> {
    let modified = |file: &str| disk::modified(build.ids.root(), file);
    let is_image = |file: &&str| {
        let is_elf = || disk::head(build.ids.root(), file).starts_with(b"\x7fELF");
        !by_product::is_certainly_one(file)
            && (by_product::is_named_like_an_image(file) || is_elf())
    };
    let images: Vec<&str> = found.all.iter().map(String::as_str).filter(is_image).collect();
    let used =
        build.files.keys().chain(build.objects).map(String::as_str).chain(outside.iter().copied());
    let linked = used.filter(|it| {
        build_files::is_object(it) || build_files::is_library(it) || classify::is_for_linker(it)
    });
    let is_behind = !images.is_empty()
        && found.written.iter().all(|file| !is_image(&file.as_str()))
        && images.iter().filter_map(|it| modified(it)).max() < linked.filter_map(modified).max();
    if is_behind { images } else { Vec::new() }
}
