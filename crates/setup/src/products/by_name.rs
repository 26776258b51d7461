//! Products that only the names of files and folders suggest.

use std::collections::{BTreeMap, BTreeSet};

use testsieve_core::path;

use super::{Definition, Findings, shell_word};
use crate::outputs::after_build_prefix;

const PRODUCT_FOLDERS: [&str; 5] = ["products", "product", "boards", "board", "targets"];
const NO_PRODUCTS: &[&str] =
    &["common", "shared", "include", "template", "base", "rules", "debug", "release", "bin", "obj"];

fn may_be_product(name: &str) -> bool {
    !name.starts_with(['.', '_']) && !NO_PRODUCTS.contains(&name.to_lowercase().as_str())
}

/// There is no command unless the files lie where Kbuild looks for them.
pub fn defconfigs(found: &Findings, has_makefile: bool) -> Vec<Definition> {
    let with_command = |file: &String| {
        let target = path::file_name(file);
        let is_kbuild = has_makefile && path::file_name(path::parent(file)) == "configs";
        let command = is_kbuild.then(|| format!("make {} && make", shell_word(target)));
        Some(Definition { command, ..Definition::named(target.strip_suffix("_defconfig")?.into()) })
    };
    found.files.iter().filter_map(with_command).collect()
}

pub fn of_product_folders(found: &Findings) -> Vec<String> {
    let in_folder = |folder: &&str| -> Vec<String> {
        let inside = found.files.iter().filter_map(|file| path::below(file, folder));
        let names = inside.filter_map(|file| match file.split_once('/') {
            Some((child, _)) => Some(child),
            None => file.strip_suffix(".mk").or(file.strip_suffix(".cmake")),
        });
        names.filter(|name| may_be_product(name)).map(String::from).collect()
    };
    PRODUCT_FOLDERS.iter().map(in_folder).find(|names| !names.is_empty()).unwrap_or_else(|| {
        let platforms = found.files.iter().filter(|file| path::file_name(file) == "platform.mk");
        platforms.map(|file| path::file_name(path::parent(file)).into()).collect()
    })
}

/// `out/a/fw.elf` and `out/b/fw.elf` are two products. `out/app/app.elf` and `out/boot/boot.elf`
/// may be parts of one, and as two products each would miss the other's changes.
pub fn of_output_folders(found: &Findings) -> Vec<String> {
    let mut by_image: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let mut names = Vec::new();
    for image in found.outputs.iter().filter(|output| output.is_image()) {
        let parts: Vec<&str> = path::parent(&image.path).split('/').collect();
        let named = after_build_prefix(parts[0]).map(|name| (name, parts[0].to_owned()));
        let named = named.or_else(|| Some((*parts.get(1)?, parts[..2].join("/"))));
        let Some((name, folder)) = named.filter(|(name, _)| may_be_product(name)) else { continue };
        match found.cmake_folders.iter().find(|cmake| path::is_within(&image.path, cmake)) {
            Some(cmake) => names.extend((*cmake == folder).then_some(name)),
            None => drop(by_image.entry(path::file_name(&image.path)).or_default().insert(name)),
        }
    }
    names.extend(by_image.into_values().filter(|folders| folders.len() > 1).flatten());
    names.into_iter().map(String::from).collect()
}
