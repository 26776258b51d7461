//! `cargo xtask lint`: every formatter and linter, each run even when another has failed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::platform::Platform;
use crate::process::Run;
use crate::python::Environment;
use crate::{conda, fuzz, packages, project};

const PYTHON_LINTERS: &[&str] = &["ruff==0.17.8", "mypy==2.5.0"];

pub fn run() -> Result<()> {
    packages::require(&[("git", "git"), ("shellcheck", "shellcheck")])?;
    let linters = Environment::with("linters", PYTHON_LINTERS)?;
    let files = project::tracked_files(project::root())?;
    let python: Vec<&String> =
        files.iter().filter(|file| is_script(file, ".py", &["python", "python3"])).collect();
    let shell = files.iter().filter(|file| is_script(file, ".sh", &["sh", "bash", "dash"]));

    let mut failed = Vec::new();
    let mut check = |name: &str, command: &mut Command| {
        eprintln!("Checking with {name}");
        if let Err(error) = command.show() {
            eprintln!("{error:#}");
            failed.push(name.to_owned());
        }
    };
    let linter = |name: &str| project::command(linters.bin.join(name));

    check("rustfmt", project::cargo().args(["fmt", "--all", "--check"]));
    check("ruff check", linter("ruff").args(["check", "--no-cache"]).args(&python));
    check("ruff format", linter("ruff").args(["format", "--no-cache", "--diff"]).args(&python));
    // One run a folder, since mypy refuses two modules of the same name.
    for (folder, files) in
        by_folder(python.iter().map(|file| file.as_str()).filter(|file| !is_test(file)))
    {
        let cache = project::tools_folder().join("mypy-cache");
        check(
            &format!("mypy in {folder}"),
            linter("mypy").args(["--strict", "--cache-dir"]).arg(cache).args(files),
        );
    }
    check("shellcheck", project::command("shellcheck").args(shell));
    let clippy = ["clippy", "--workspace", "--all-targets", "--locked", "--", "--deny", "warnings"];
    check("clippy", project::cargo().args(clippy));
    if conda::is_available() {
        let mut for_windows = project::cargo();
        Platform::Windows.aim(for_windows.args([
            "clippy",
            "--package",
            "testsieve",
            "--locked",
        ]))?;
        check("clippy for Windows", for_windows.args(["--", "--deny", "warnings"]));
        let actionlint =
            conda::folder_with("actionlint", &["actionlint=1.7"])?.join("bin/actionlint");
        let is_workflow = |file: &&String| {
            file.starts_with(".github/workflows/") || file.ends_with("/github-actions.yml")
        };
        let workflows = files.iter().filter(is_workflow);
        check("actionlint", project::command(actionlint).args(workflows));
    } else {
        eprintln!(
            "warning: Windows's code and the workflows go unchecked, since micromamba is missing"
        );
    }

    let fuzz_crate = fuzz::prepare_crate()?;
    let in_fuzz_crate = |arguments: &[&str]| {
        let mut cargo = project::cargo();
        cargo.current_dir(&fuzz_crate).args(arguments);
        cargo
    };
    check("rustfmt in tests/fuzz", &mut in_fuzz_crate(&["fmt", "--check"]));
    // The default features compile libFuzzer.
    let clippy = ["clippy", "--no-default-features", "--", "--deny", "warnings"];
    check("clippy in tests/fuzz", &mut in_fuzz_crate(&clippy));

    ensure!(failed.is_empty(), "these checks failed: {}", failed.join(", "));
    Ok(())
}

/// Git hooks have no extension, so the first line counts too.
fn is_script(file: &str, extension: &str, interpreters: &[&str]) -> bool {
    let first_line =
        || BufReader::new(File::open(project::root().join(file)).ok()?).lines().next()?.ok();
    let names_interpreter = |line: String| {
        line.starts_with("#!") && line.split(['/', ' ']).any(|word| interpreters.contains(&word))
    };
    file.ends_with(extension) || first_line().is_some_and(names_interpreter)
}

/// The example's keyword library is code for people to copy, not a test of this project.
fn is_test(file: &str) -> bool {
    !file.starts_with("docs/")
        && file.split('/').any(|part| part == "tests" || part.starts_with("test_"))
}

fn by_folder<'a>(files: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut folders: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        folders
            .entry(file.rsplit_once('/').map_or(".", |(folder, _)| folder))
            .or_default()
            .push(file);
    }
    folders
}
