//! Launchers that take suite files and no argument file, such as `renode-test`.
//!
//! They build each suite themselves, and hand it to Robot inside their own Python. A module that
//! Python loads as it starts adds our options at that moment, and copies the results out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testsieve_core::path;

use crate::Run;
use crate::schedule::Task;

const MODULE: &str = include_str!("../python/testsieve_launched.py");
const SUITES: &str = "{suites}";
const RESULTS: &str = "{results}";

/// The words of `robot` with their placeholders, if it is such a launcher.
pub fn words(robot: &[String], root: &Path) -> Option<Vec<String>> {
    let is_renodes = |word: &String| {
        path::stem(path::program_name(word)) == "renode-test"
            || (path::file_name(word) == "run_tests.py"
                && root.join(word).with_file_name("renode-keywords.robot").is_file())
    };
    if robot.iter().any(|word| word == SUITES) {
        return Some(robot.to_vec());
    }
    let added = ["--results-dir", RESULTS, SUITES].map(String::from);
    robot.iter().any(is_renodes).then(|| [robot, &added].concat())
}

/// The files of one start.
pub struct Start<'a> {
    pub tasks: &'a [&'a Task],
    pub argument_file: &'a Path,
    pub output: &'a Path,
    /// For the launcher's own results.
    pub results: PathBuf,
}

pub fn command(run: &Run, words: &[String], start: &Start) -> Result<Command> {
    let folder = start.argument_file.with_file_name("python");
    let planned = start.tasks.iter().map(|task| (&task.path, &run.plan.suites[task.suite].name));
    let orders = json!({
        "options": run.options.robot,
        "argument_file": start.argument_file,
        "output": start.output,
        "repository": run.root,
        "test_root": run.plan.root,
        "names": serde_json::Map::from_iter(planned.map(|(path, name)| (path.clone(), json!(name)))),
    });
    fs::create_dir_all(&folder)?;
    fs::create_dir_all(&start.results)?;
    fs::write(
        folder.join("sitecustomize.py"),
        testsieve_observe::with_plan(MODULE, &orders.to_string()),
    )?;

    let mut command = testsieve_system::child::command(&words[..1], run.root);
    for word in &words[1..] {
        match word.as_str() {
            SUITES => command.args(start.tasks.iter().map(|task| run.root.join(&task.path))),
            _ => command.arg(word.replace(RESULTS, &start.results.to_string_lossy())),
        };
    }
    let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
    let inherited = std::env::split_paths(&inherited).filter(|it| !it.as_os_str().is_empty());
    command.env("PYTHONPATH", std::env::join_paths([folder.clone()].into_iter().chain(inherited))?);
    // By this, the listener knows the programs that the launcher has started before it.
    command.env("TESTSIEVE_LAUNCH", folder);
    Ok(command)
}
