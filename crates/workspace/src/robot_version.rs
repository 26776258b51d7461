//! The version of the `robot` on the path. Starting Python would take longer than a selection.

use std::path::Path;

pub fn find() -> Option<String> {
    beside(&which::which("robot").ok()?.canonicalize().ok()?)
}

/// Of the Robot that is installed with this program.
fn beside(launcher: &Path) -> Option<String> {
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

/// `--parseinclude` came with Robot 6.1. Without it each start of `command` reads every suite.
pub fn robot_can_parse_by_file(command: &[String], root: &Path) -> bool {
    let locate = |program| which::which_in(program, std::env::var_os("PATH"), root).ok();
    let launcher = match command {
        [program] if testsieve_core::path::stem(program) == "robot" => {
            locate(program).and_then(|file| file.canonicalize().ok())
        }
        // A virtual environment's Python is a link that leads out of it.
        [python, flag, module] if flag == "-m" && module == "robot" => locate(python),
        _ => None,
    };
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
