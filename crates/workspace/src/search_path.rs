//! Where the Python that runs Robot on this machine finds its packages.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use testsieve_core::Fields;

use crate::{Workspace, host_state, robot_version};

const NOTE: &str = "python.json";

/// What the listener has noted of the Python in which it ran.
#[derive(Deserialize)]
struct Python {
    bin: PathBuf,
    site: Vec<PathBuf>,
}

/// The name of the note that the listener writes when this command has started it.
pub fn python_note_of(robot: &[String]) -> String {
    format!(
        "python-{}",
        robot.iter().fold(&mut Fields::default(), |it, word| it.text(word)).finish()
    )
}

impl Workspace {
    /// `None` unless tests run here, by the command `robot`.
    pub fn search_path(&self, robot: &[String], is_about_to_run: bool) -> Option<Vec<PathBuf>> {
        let folder = host_state::of_workspace(&self.root).unwrap_or_default();
        let of_command = fs::read(folder.join(python_note_of(robot) + ".json")).ok();
        let of_command = of_command.and_then(|note| serde_json::from_slice::<Python>(&note).ok());
        let site = match robot_version::launcher(robot, &self.root) {
            None if of_command.is_some() && robot_version::is_wrapper(robot) => {
                of_command.map(|it| it.site)
            }
            Some(launcher) => self.of_launcher(&launcher, is_about_to_run),
            None if is_about_to_run && robot_version::is_wrapper(robot) => self.of_unknown_python(),
            None => self.own_note().map(|python| python.site),
        };
        let given = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let given = std::env::split_paths(&given).map(|folder| self.root.join(folder));
        Some(given.chain(site?).collect())
    }

    fn own_note(&self) -> Option<Python> {
        read_note(&host_state::of_workspace(&self.root)?)
    }

    /// Starting Python takes as long as a small selection, so the listener's notes are tried first,
    /// unless Robot is about to run anyway.
    fn of_launcher(&self, launcher: &Path, is_about_to_run: bool) -> Option<Vec<PathBuf>> {
        if is_about_to_run {
            return ask_python(launcher).or_else(|| self.of_unknown_python());
        }
        let (own, notes) = (self.own_note(), all_notes());
        // Robot may have been started by its full path, from an environment that is not active.
        let known = own.iter().find(|python| python.bin.exists());
        let known = known.or(notes.iter().find(|python| launcher.parent() == Some(&python.bin)));
        known.map(|python| python.site.clone()).or_else(|| {
            let asked = (!notes.is_empty()).then(|| ask_python(launcher))??;
            let is_it = |python: &Python| python.site.iter().all(|it| asked.contains(it));
            (own.is_some() || notes.iter().any(is_it)).then_some(asked)
        })
    }

    /// If a Robot that started from here has left no note, it runs elsewhere, as in a container.
    fn of_unknown_python(&self) -> Option<Vec<PathBuf>> {
        self.own_note().map(|python| python.site).or_else(|| {
            let folder = host_state::of_workspace(&self.root).unwrap_or_default();
            let is_first_start = !folder.exists();
            let _ = fs::create_dir_all(folder);
            is_first_start.then(|| all_notes().pop().map(|python| python.site).unwrap_or_default())
        })
    }
}

fn read_note(folder: &Path) -> Option<Python> {
    serde_json::from_slice(&fs::read(folder.join(NOTE)).ok()?).ok()
}

/// The newest last.
fn all_notes() -> Vec<Python> {
    let folders = host_state::workspaces().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let mut folders: Vec<PathBuf> = folders.map(|entry| entry.path()).collect();
    folders.sort_by_cached_key(|it| it.join(NOTE).metadata().and_then(|it| it.modified()).ok());
    folders.iter().filter_map(|folder| read_note(folder)).collect()
}

/// A launcher is Python, or names it in its first line, or is a shim that has one beside it.
fn ask_python(launcher: &Path) -> Option<Vec<PathBuf>> {
    let first_line = BufReader::new(fs::File::open(launcher).ok()?).lines().next()?;
    let named = first_line.ok().and_then(|line| Some(line.strip_prefix("#!")?.to_owned()));
    let python: Vec<PathBuf> = match named.filter(|line| line.contains("python")) {
        Some(line) => line.split_whitespace().map(Into::into).collect(),
        None if launcher.file_stem()? == "robot" => vec![python_beside(launcher)?],
        None => vec![launcher.into()],
    };
    let mut command = Command::new(&python[0]);
    command.args(&python[1..]).args([
        "-X",
        "utf8",
        "-c",
        "import sys; print(*sys.path[1:], sep='\\n')",
    ]);
    let answer = command.env_remove("PYTHONPATH").output().ok().filter(|it| it.status.success())?;
    let folders = String::from_utf8(answer.stdout).ok()?;
    let is_standard = |folder: &PathBuf| folder.join("os.py").exists();
    Some(folders.lines().map(PathBuf::from).filter(|folder| !is_standard(folder)).collect())
}

/// On Windows, only a virtual environment keeps its Python among its scripts.
fn python_beside(launcher: &Path) -> Option<PathBuf> {
    let places = ["python3", "python.exe", "../python.exe"].map(|it| launcher.with_file_name(it));
    places.into_iter().find(|python| python.exists())
}
