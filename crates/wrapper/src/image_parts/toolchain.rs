//! Finds the start files and libraries that a compiler driver adds to a link.
//!
//! Nothing tells which compiler and which of its variants were used, so all that may fit are tried.
//! Only what the image confirms is kept.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use testsieve_core::path;
use testsieve_image::image_parts::{Dissection, ObjectFile, Origin};
use testsieve_system::disk::{self, RealPath};

use super::{Build, is_archive, is_linkable};
use crate::recipe;

/// A library of which this many members differ, and none fits, is probably another variant.
const MOST_MISSES: usize = 6;

/// `outside` are the files that the build used outside the repository.
pub fn offer_libraries(build: &Build, outside: &[&str], dissection: &mut Dissection) {
    let named: BTreeSet<&str> = outside.iter().copied().filter(|file| is_linkable(file)).collect();
    offer(named.into_iter().map(str::to_owned).collect(), dissection);
    let mut searched = BTreeSet::new();
    for compiler in compilers(build, outside, dissection.architecture()) {
        if dissection.wanted().is_empty() {
            return;
        }
        let folders =
            library_folders(&compiler).into_iter().filter(|it| searched.insert(it.clone()));
        let files = folders.filter_map(|folder| {
            let mut files = disk::read_folder(&folder, "", &is_linkable)?.files;
            files.sort_unstable();
            Some(files.into_iter().map(move |file| disk::text_of(&folder.join(file))))
        });
        offer(files.flatten().collect(), dissection);
        if !dissection.lacks_definitions() {
            return;
        }
    }
}

fn offer(files: Vec<String>, dissection: &mut Dissection) {
    let (archives, objects): (Vec<_>, Vec<_>) = files.into_iter().partition(|it| is_archive(it));
    let read = |file: &String| library_object(path::file_name(file), &fs::read(file).ok()?);
    dissection.offer_variants(objects.iter().filter_map(read).collect());
    offer_members(&archives, MOST_MISSES, Dissection::wanted, dissection);
    if dissection.lacks_definitions() {
        offer_members(&archives, usize::MAX, Dissection::wanted_with_variables, dissection);
    }
}

fn offer_members<'a>(
    archives: &[String],
    most_misses: usize,
    find_wanted: fn(&Dissection<'a>) -> HashSet<&'a [u8]>,
    dissection: &mut Dissection<'a>,
) {
    let mut wanted = find_wanted(dissection);
    for archive in archives {
        if wanted.is_empty() {
            return;
        }
        let Ok(archive) = fs::File::open(archive) else { continue };
        let (mut fits, mut tries) = (0, 0);
        testsieve_image::members_defining(archive, &wanted, |name, bytes| {
            fits += dissection.offer_variants(Vec::from_iter(library_object(&name, bytes)));
            tries += 1;
            fits > 0 || tries < most_misses
        });
        if fits > 0 {
            wanted = find_wanted(dissection);
        }
    }
}

/// Named without its archive, since several hold equal copies.
fn library_object(name: &str, bytes: &[u8]) -> Option<ObjectFile> {
    let mut object = ObjectFile::parse(bytes)?;
    object.origin = Origin { source: format!("(toolchain) {name}"), is_unmeasurable: false };
    Some(object)
}

/// Those that the build names, those whose headers it used, and those on the search path.
fn compilers(build: &Build, outside: &[&str], architecture: &str) -> Vec<PathBuf> {
    let is_driver =
        |name: &str| ["cc", "++", "clang"].iter().any(|word| path::file_name(name).contains(word));
    let named = recipe::programs(build.command)
        .into_iter()
        .filter(|name| is_driver(name) && !name.ends_with("ccache"));
    // Such as PREFIX/lib/gcc/TARGET/VERSION/include/stddef.h.
    let prefixes = outside.iter().filter_map(|file| Some(file.split_once("/lib/gcc")?.0));
    let beside_headers: BTreeSet<PathBuf> = prefixes.map(|it| Path::new(it).join("bin")).collect();
    let on_path = env::var_os("PATH").unwrap_or_default();
    let is_for_target = |name: &str| name.starts_with(architecture) && name.ends_with("-gcc");
    let cross = beside_headers.into_iter().chain(env::split_paths(&on_path)).flat_map(|folder| {
        let names = disk::read_folder(&folder, "", &is_for_target).unwrap_or_default().files;
        BTreeSet::from_iter(names).into_iter().map(move |name| folder.join(name))
    });
    let find = |name: String| which::which(name).ok();
    let native = ["gcc", "clang"].map(String::from).into_iter().filter_map(find);
    let mut seen = BTreeSet::new();
    let all = named.filter_map(find).chain(cross).chain(native);
    all.filter(|program| program.real().is_ok_and(|real| seen.insert(real) || program.is_symlink()))
        .collect()
}

fn library_folders(compiler: &Path) -> Vec<PathBuf> {
    let ask = |option| {
        let mut command = Command::new(compiler);
        let output = command.arg(option).env("LC_ALL", "C").stdin(Stdio::null()).output();
        String::from_utf8_lossy(&output.map(|it| it.stdout).unwrap_or_default()).into_owned()
    };
    let (folders, variants) = (ask("-print-search-dirs"), ask("-print-multi-lib"));
    let folders = folders.lines().find_map(|line| line.strip_prefix("libraries: ="));
    let folders: Vec<PathBuf> = folders.into_iter().flat_map(env::split_paths).collect();
    // Clang keeps its own run-time libraries in lib/linux or lib/baremetal.
    let variants = variants.lines().filter_map(|line| line.split(';').next());
    let variants = ["."].into_iter().chain(variants).chain(["lib/linux", "lib/baremetal"]);
    let all = variants.flat_map(|variant| folders.iter().map(move |folder| folder.join(variant)));
    all.filter_map(|folder| folder.real().ok()).collect()
}
