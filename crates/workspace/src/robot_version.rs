//! The version of the `robot` on the path. Starting Python would take longer than a selection.

use std::path::{Path, PathBuf};

pub fn find() -> Option<String> {
    beside(&which::which("robot").ok()?.canonicalize().ok()?)
}

/// The folders in which the Python of this program may have its packages.
pub fn site_folders(launcher: &Path) -> impl Iterator<Item = PathBuf> {
    let prefix = launcher.ancestors().nth(2).unwrap_or(launcher);
    let pythons = std::fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    let pythons = pythons.map(|entry| entry.path()).chain([prefix.join("Lib")]);
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
}

/// Of the Robot that is installed with this program.
fn beside(launcher: &Path) -> Option<String> {
    let mut versions: Vec<String> =
        site_folders(launcher).filter_map(|folder| version_in(&folder)).collect();
    versions.dedup();
    versions.pop().filter(|_| versions.is_empty())
}

/// The program that `command` starts, unless that is a wrapper of the user's.
pub fn launcher(command: &[String], root: &Path) -> Option<PathBuf> {
    let locate = |program| which::which_in(program, std::env::var_os("PATH"), root).ok();
    match command {
        [program] if testsieve_core::path::stem(program) == "robot" => {
            locate(program).and_then(|file| file.canonicalize().ok())
        }
        // A virtual environment's Python is a link that leads out of it.
        [python, flag, module] if flag == "-m" && module == "robot" => locate(python),
        _ => None,
    }
}

/// `--parseinclude` came with Robot 6.1. Without it each start of `command` reads every suite.
pub fn robot_can_parse_by_file(command: &[String], root: &Path) -> bool {
    let launcher = launcher(command, root);
    let numbers = |version: String| -> Vec<u32> {
        version.split('.').map_while(|part| part.parse().ok()).collect()
    };
    launcher.and_then(|file| beside(&file)).is_some_and(|version| numbers(version) >= vec![6, 1])
}

fn version_in(packages: &Path) -> Option<String> {
    let source = std::fs::read_to_string(packages.join("robot/version.py")).ok()?;
    let assigned = source.lines().find_map(|line| line.strip_prefix("VERSION = "))?;
    Some(assigned.trim().trim_matches(['"', '\'']).into())
}
