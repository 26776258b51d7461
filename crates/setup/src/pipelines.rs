//! The files that a CI pipeline names. It may use them on a rig, where no listener sees it.

use std::collections::BTreeSet;

use testsieve_core::path;

use super::{Read, read_text};

const FOLDERS: &[&str] = &[
    ".github/workflows",
    ".github/actions",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    "zuul.d",
];
const YAML_NAMES: &[&str] =
    &["gitlab-ci", "azure-pipelines", "bitbucket-pipelines", ".drone", ".travis", ".woodpecker"];

pub fn is_pipeline(file: &str) -> bool {
    let name = path::file_name(file).to_lowercase();
    let is_of_yaml = || {
        FOLDERS.iter().any(|folder| path::is_within(file, folder))
            || YAML_NAMES.iter().any(|known| name.contains(known))
    };
    name.contains("jenkinsfile")
        || path::has_extension(file, &["groovy"])
        || path::has_extension(file, &["yml", "yaml"]) && is_of_yaml()
}

/// The `files` that the pipeline names, even without their path, since it may change folder first,
/// or whose folder it names. The test root does not count: it is named to run Robot.
pub fn named_by<'a>(
    pipeline: &str,
    read: Read,
    files: &'a BTreeSet<String>,
    test_root: &str,
) -> Vec<&'a str> {
    let text = read_text(read, pipeline).replace('\\', "/");
    let words = text.split(|it: char| !it.is_alphanumeric() && !"/._-+".contains(it));
    let words: BTreeSet<&str> = words.collect();
    let names: BTreeSet<&str> = words.iter().map(|word| path::file_name(word)).collect();
    let paths = words.iter().filter(|word| word.contains('/'));
    let folders = paths.map(|word| word.trim_start_matches("./").trim_matches('/'));
    let folders: BTreeSet<&str> = folders.filter(|it| !it.is_empty() && *it != test_root).collect();
    let is_named = |file: &&str| {
        names.contains(path::file_name(file))
            || path::ancestors(file).any(|it| folders.contains(it))
    };
    files.iter().map(String::as_str).filter(|file| !is_pipeline(file)).filter(is_named).collect()
}
