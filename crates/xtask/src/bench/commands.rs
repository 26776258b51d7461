//! Each command that has no job of its own, beside a ledger with a few full runs.

use anyhow::{Result, ensure};

use super::Bench;
use super::inputs::suites;
use super::measure::{Comparison, Contender, compare};

const RUNS: usize = 5;

/// A command, and what it must print.
type Line = (&'static str, &'static str);

const COMMANDS: &[(Line, Option<Line>)] = &[
    (
        ("testsieve delta HEAD~ HEAD", "suite_000"),
        Some(("git diff --name-only HEAD~ HEAD", "suite_000")),
    ),
    (("testsieve affected --format json", "board"), Some(("git status --short --branch", "main"))),
    (
        ("testsieve junit ../output.xml", "</testsuites>"),
        Some(("rebot --log NONE --report NONE --xunit ../xunit.xml ../output.xml", "xunit.xml")),
    ),
    (("testsieve init --stdout", "[products."), None),
    (("testsieve doctor --no-build --format json", "findings"), None),
    (("testsieve explain board", "run 0"), None),
    (("testsieve verify --product board", "Passed at"), None),
    (("testsieve run --product board -d ../results", "skipped with proof"), None),
    (("testsieve report", "board"), None),
    (("testsieve report --format html", "</html>"), None),
    (("testsieve history export", "Handles Case"), None),
    (("testsieve history status --product board --format json", "board"), None),
    (("testsieve history evaluate --format json", "ranking"), None),
    (("testsieve history recommend --format json", "tests"), None),
    (("testsieve upload ../dep.xml", "board"), None),
    (("testsieve ledger check", "sound"), None),
    (("testsieve schema", "max-age"), None),
];

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let tests = bench.count(200, 10_000);
    let sandbox = bench.sandbox()?;
    sandbox.run("git commit --quiet --allow-empty --message Start")?;
    suites::generate(&sandbox, tests, "suite")?;
    for _ in 1..RUNS {
        suites::pretend_to_pass(&sandbox, |_| true)?;
        sandbox.run(suites::RECORD)?;
    }
    sandbox.write(
        "../selection.args",
        sandbox.run("testsieve select -p board --all --format robot")?,
    )?;
    suites::run_argument_file(&sandbox)?;
    sandbox.run(suites::RECORD)?;

    let contender = |&(line, expected): &Line| {
        let name = format!("`{}`", line.trim_start_matches("testsieve "));
        Contender::new(&name, sandbox.command(line), move |answer| {
            ensure!(answer.contains(expected), "it did not print `{expected}`");
            Ok(())
        })
    };
    let input = format!("{tests} tests, {RUNS} runs");
    let time = |(own, peer): &(Line, Option<Line>)| {
        compare(&sandbox, &input, contender(own), peer.as_ref().map(contender))
    };
    COMMANDS.iter().map(time).collect()
}
