//! What steers the link or goes on the target, and does not show in the image's parts.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bstr::ByteSlice;
use testsieve_core::build::{Artifact, OUTSIDE_FILE, Stamp, name_without};
use testsieve_core::classify::{self, is_for_linker};
use testsieve_core::{Digest, Fields, File, path};
use testsieve_system::disk;

use super::Build;
use crate::{build_files, c_text, recipe};

pub fn entries(
    build: &Build,
    artifacts: &[Artifact],
    image: &Artifact,
    bytes: &[u8],
    stamps: &[Stamp],
) -> Vec<File> {
    let mut entries = build.setting.to_vec();
    let files = steering_files(build, &image.path);
    let (outside, inside): (Vec<&str>, Vec<&str>) =
        files.iter().map(String::as_str).partition(|file| disk::is_outside(file));
    entries.extend(
        inside
            .into_iter()
            .filter_map(|file| Some(File::new(file, id_of(build, file, stamps)?, ()))),
    );
    entries.extend(recipe::outside_files(build.ids, &outside));
    for other in artifacts.iter().filter(|other| other.path != image.path) {
        let Some(digest) = other.image else { continue };
        let encoding = if other.image == image.image {
            Some("a copy".into())
        } else {
            testsieve_image::encoding_of(bytes, &build.read(&other.path))
        };
        let id = encoding.map_or(digest, |encoding| Digest::of(encoding.as_bytes()));
        let name = if disk::is_outside(&other.path) {
            format!("{OUTSIDE_FILE}{}", path::file_name(&other.path))
        } else {
            other.path.clone()
        };
        entries.push(File::new(format!("artifact {}", name_without(stamps, &name)), id, ()));
    }
    entries
}

/// Of the linker scripts, without their comments, layout and the checkout's path.
pub fn placing(build: &Build, image: &str, stamps: &[Stamp]) -> Digest {
    let scripts = steering_files(build, image).into_iter().filter(|file| is_for_linker(file));
    let of_script = |file: String| {
        let text = build.read(&file);
        let text = c_text::without_comments(&text).unwrap_or(text);
        let text = testsieve_image::unstamped(&text, &[], stamps);
        Digest::of(&Vec::from_iter(build.ids.masked(text.into()).fields()).join(&b' '))
    };
    let digests: BTreeSet<Digest> = scripts.map(of_script).collect();
    digests.into_iter().fold(&mut Fields::default(), Fields::digest).finish()
}

/// CMake writes a stamp that is passed with `-D` into the files that it generates.
fn id_of(build: &Build, file: &str, stamps: &[Stamp]) -> Option<String> {
    let is_generated = !stamps.is_empty() && !build.ids.is_tracked(file);
    let content = if is_generated { build.ids.masked(build.read(file)) } else { Vec::new() };
    // `masked` puts NUL for the checkout's path, and a file with NUL is not shortened.
    let content = content.replace([0], "/");
    match testsieve_image::unstamped(&content, &[], stamps) {
        Cow::Owned(unstamped) => Some(Digest::of(&unstamped).to_string()),
        Cow::Borrowed(_) => build.ids.following_links(file),
    }
}

fn steering_files(build: &Build, image: &str) -> BTreeSet<String> {
    let steers = |file: &str| {
        let name = path::file_name(file);
        // Only some builds read generated makefiles. These files hold their link options too.
        let holds_options = build_files::CMAKE_FLAG_FILES.contains(&name) || name == "build.ninja";
        is_for_linker(file)
            || holds_options
            || (build.ids.is_tracked(file) && classify::is_build_file(file))
    };
    let used = build.files.keys().filter(|file| steers(file)).cloned();
    let mut files: BTreeSet<String> =
        used.chain(build.unseen().filter(|file| steers(file)).map(str::to_owned)).collect();
    // A script that the build generates is among its outputs, not among the files that it used.
    let outputs = build.objects.iter().map(String::as_str).chain([image]);
    for folder in outputs.map(path::parent).collect::<BTreeSet<_>>() {
        let scripts =
            disk::read_folder(build.ids.root(), folder, &is_for_linker).unwrap_or_default();
        files.extend(scripts.files.into_iter().filter(|file| !build.ids.is_tracked(file)));
    }
    files.retain(|file| !build.job.config.stamp_files.matches(file));
    files
}
