//! Asks Robot which files its options make it parse. Only Python can tell for a custom parser.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use testsieve_config::ParseOptions;

use crate::process::last_words;

const MODIFIER: &str = include_str!("../python/testsieve_parsing.py");

/// Starts `robot` with `options` on an empty folder inside `scratch`.
pub fn ask_robot_what_it_parses(
    robot: &[String],
    options: &[String],
    root: &Path,
    scratch: &Path,
) -> Result<ParseOptions> {
    let (modifier, log) = (scratch.join("testsieve_parsing.py"), scratch.join("parsing.txt"));
    let no_suites = scratch.join("no-suites");
    fs::write(&modifier, MODIFIER)?;
    fs::create_dir(&no_suites)?;
    let console = fs::File::create(&log)?;
    let mut command = testsieve_system::child::command(robot, root);
    command.arg("--prerunmodifier").arg(&modifier).args(options);
    command.args(["--runemptysuite", "--output", "NONE", "--log", "NONE", "--report", "NONE"]);
    command.arg(testsieve_robot::literal_glob(&no_suites)).current_dir(root);
    command.env_remove("ROBOT_OPTIONS").env_remove("TESTSIEVE_TOKEN");
    command.stdin(Stdio::null()).stdout(console.try_clone()?).stderr(console);
    let status = command.status().with_context(|| format!("cannot run `{}`", robot[0]))?;
    let answer = fs::read(modifier.with_extension("json")).ok();
    let answer = answer.with_context(|| format!("it ended with {status}{}", complaint(&log)))?;
    Ok(serde_json::from_slice(&answer)?)
}

/// Robot's error comes first, and a traceback and the search path follow it.
fn complaint(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let error = text.lines().find(|line| line.starts_with("[ ERROR ]"));
    error.map_or_else(|| last_words(log), |line| format!("\n  {line}"))
}
