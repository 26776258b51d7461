//! What a build leaves in its folders, told by name, and the texts that steer it.

use std::path::Path;

use rayon::prelude::*;
use testsieve_core::path;
use testsieve_system::disk::{head, read_with_time};

use crate::by_product;

/// Far above any makefile or script.
const MOST_TEXT_BYTES: u64 = 32 << 20;

pub fn is_object(file: &str) -> bool {
    path::has_extension(file, &["o", "obj", "lo", "rel", "r90"])
}

pub fn is_library(file: &str) -> bool {
    path::has_extension(file, &["a", "lib", "so", "rlib"]) || path::file_name(file).contains(".so.")
}

pub const NINJA_LOG: &str = ".ninja_deps";

pub fn is_depfile(file: &str) -> bool {
    let name = path::file_name(file);
    name == NINJA_LOG
        || (testsieve_depfile::has_depfile_name(name) && name != "compiler_depend.internal")
}

/// What a build makes on the way, and its notes to itself.
pub fn is_intermediate(file: &str) -> bool {
    let name = path::file_name(file);
    is_object(file)
        || is_depfile(file)
        || path::has_extension(
            file,
            &["gch", "pch", "pyc", "log", "map", "lst", "su", "gcno", "gcda", "lock", "stamp"],
        )
        || name.starts_with(".ninja_")
        || (file.split('/').any(|part| part == "CMakeFiles")
            && !CMAKE_FLAG_FILES.contains(&name)
            && !testsieve_core::classify::is_source(file))
}

/// Where CMake writes the options of a target, beside its objects.
pub const CMAKE_FLAG_FILES: [&str; 2] = ["flags.make", "link.txt"];

/// CMake's folder for the target that `file` belongs to.
pub fn cmake_target_folder(file: &str) -> Option<&str> {
    path::ancestors(file).find(|folder| {
        folder.ends_with(".dir") && path::file_name(path::parent(folder)) == "CMakeFiles"
    })
}

/// Those of `files` that hold text, each with it.
pub fn texts<'a>(root: &Path, files: impl Iterator<Item = &'a str>) -> Vec<(&'a str, String)> {
    let text_of = |file: &'a str| {
        by_product::as_text(&head(root, file)).filter(|head| !head.is_empty())?;
        let (content, _) = read_with_time(&root.join(file), MOST_TEXT_BYTES).ok()?;
        Some((file, by_product::as_text(&content)?.into_owned()))
    };
    files.collect::<Vec<_>>().into_par_iter().filter_map(text_of).collect()
}
