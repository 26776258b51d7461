//! The version of the `robot` on the path. Starting Python would take longer than a selection.

use std::path::{Path, PathBuf};

use testsieve_core::path;
use testsieve_observe::site_folders;
use testsieve_system::disk::RealPath;

pub fn find() -> Option<String> {
    beside(&which::which("robot").ok()?.real().ok()?)
}

/// Of the Robot that is installed with this program.
fn beside(launcher: &Path) -> Option<String> {
    let mut versions: Vec<String> =
        site_folders(launcher).filter_map(|folder| version_in(&folder)).collect();
    versions.dedup();
    versions.pop().filter(|_| versions.is_empty())
}

pub fn is_wrapper(command: &[String]) -> bool {
    match command {
        [program] => path::stem(path::program_name(program)) != "robot",
        [_, flag, module] => flag != "-m" || module != "robot",
        _ => true,
    }
}

/// The program that `command` starts, unless that is a wrapper of the user's.
pub fn launcher(command: &[String], root: &Path) -> Option<PathBuf> {
    let locate = |program| which::which_in(program, std::env::var_os("PATH"), root).ok();
    match command {
        _ if is_wrapper(command) => None,
        [program] => locate(program).and_then(|file| file.real().ok()),
        // A virtual environment's Python is a link that leads out of it.
        _ => locate(&command[0]),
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
