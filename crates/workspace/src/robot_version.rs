//! The version of the `robot` on the path. Starting Python would take longer than a selection.

use std::path::Path;

pub fn find() -> Option<String> {
    let launcher = which::which("robot").ok()?.canonicalize().ok()?;
    let prefix = launcher.parent()?.parent()?;
    let pythons = std::fs::read_dir(prefix.join("lib"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let folders = pythons
        .chain([prefix.join("Lib")])
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    let mut versions: Vec<String> = folders.filter_map(|folder| version_in(&folder)).collect();
    versions.dedup();
    versions.pop().filter(|_| versions.is_empty())
}

/// `--parseinclude` came with Robot 6.1.
pub fn robot_can_parse_by_file() -> bool {
    let numbers = |version: String| -> Vec<u32> {
        version.split('.').map_while(|part| part.parse().ok()).collect()
    };
    find().is_some_and(|version| numbers(version) >= vec![6, 1])
}

fn version_in(packages: &Path) -> Option<String> {
    let source = std::fs::read_to_string(packages.join("robot/version.py")).ok()?;
    let assigned = source.lines().find_map(|line| line.strip_prefix("VERSION = "))?;
    Some(assigned.trim().trim_matches(['"', '\'']).into())
}
