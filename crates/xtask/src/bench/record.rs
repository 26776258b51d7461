//! Recording a large output.xml.

use anyhow::{Context, Result};

use super::Bench;
use super::inputs::suites;
use super::measure::{Comparison, Contender, compare, prints_count};

const READ_WITH_ROBOT: &str = "\
from robot.api import ExecutionResult
print(ExecutionResult('../output.xml', include_keywords=False).statistics.total.passed)";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let (tests, megabytes) = (bench.count(100, 10_000), bench.count(1, 100));
    let sandbox = bench.sandbox()?;
    suites::generate(&sandbox, tests, "suite")?;
    suites::run_selection(&sandbox)?;
    let output = inflate(&sandbox.read("../output.xml")?, megabytes * 1_000_000)?;
    sandbox.write("../output.xml", &output)?;

    // A ledger that already has these results has less to do, so each run gets one that has not.
    sandbox.run("cp -a .git ../git-before")?;
    let forget_results = || {
        std::fs::remove_dir_all(sandbox.repository().join(".git"))?;
        sandbox.run("cp -a ../git-before .git").map(drop)
    };
    let all_are_recorded =
        |_: &str| suites::check_selection(&sandbox.run(suites::SELECT)?, 0, tests);
    let testsieve = Contender::new("`record`", sandbox.command(suites::RECORD), all_are_recorded)
        .after(forget_results);
    let mut python = sandbox.command("python -c");
    python.arg(READ_WITH_ROBOT);
    let robot = Contender::new("`ExecutionResult` without keywords", python, prints_count(tests));
    let input = format!("{:.0} MB, {tests} tests", output.len() as f64 / 1e6);
    Ok(vec![compare(&sandbox, &input, testsieve, bench.peer(robot))?])
}

/// Repeats each test's keywords until the output has about `bytes`. Robot would take minutes to
/// write as much.
fn inflate(output: &str, bytes: usize) -> Result<String> {
    let mut inflated = String::with_capacity(bytes);
    let mut read = 0;
    for piece in output.split_inclusive("</test>") {
        read += piece.len();
        let Some((start, end)) = piece.find("<kw ").zip(piece.rfind("</kw>")) else {
            inflated += piece;
            continue;
        };
        let (before, rest) = piece.split_at(start);
        let (keywords, after) =
            rest.split_at_checked(end + "</kw>".len() - start).context("a keyword has no end")?;
        inflated += before;
        inflated += keywords;
        while inflated.len() + keywords.len() / 2 < bytes * read / output.len() {
            inflated += keywords;
        }
        inflated += after;
    }
    Ok(inflated)
}
