//! Selecting when the ledger holds a pass of every test, the parse of the suites included.

use std::cell::Cell;

use anyhow::Result;

use super::Bench;
use super::inputs::suites;
use super::measure::{Comparison, Contender, compare, prints_count};
use crate::sandbox::Sandbox;

const EDITED: &str = "tests/set_00/suite_003.robot";
const PARSE_WITH_ROBOT: &str = "\
from robot.api import TestSuiteBuilder
print(TestSuiteBuilder().build('tests').test_count)";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let tests = bench.count(200, 10_000);
    let mut sandbox = bench.sandbox()?;
    suites::generate(&sandbox, tests, "suite")?;
    let local = fill_ledger_and_time(bench, &sandbox, "`select`", tests)?;
    let ranked = time_ranking(&sandbox, tests)?;

    sandbox.start_sidecar()?;
    suites::build(&sandbox)?;
    let served = fill_ledger_and_time(bench, &sandbox, "`select` through a sidecar", tests)?;
    Ok(local.into_iter().chain([ranked]).chain(served).collect())
}

fn fill_ledger_and_time(
    bench: &Bench,
    sandbox: &Sandbox,
    name: &str,
    tests: usize,
) -> Result<[Comparison; 2]> {
    suites::check_selection(&sandbox.run(suites::SELECT)?, tests, 0)?;
    suites::pretend_to_pass(sandbox, |_| true)?;
    sandbox.run(suites::RECORD)?;

    let time = |name: String, run: usize, prepare: &dyn Fn() -> Result<()>| {
        let testsieve = Contender::new(&name, sandbox.command(suites::SELECT), |json| {
            suites::check_selection(json, run, tests - run)
        });
        let mut python = sandbox.command("python -c");
        python.arg(PARSE_WITH_ROBOT);
        let robot = Contender::new("`TestSuiteBuilder`", python, prints_count(tests));
        compare(sandbox, &format!("{tests} tests"), testsieve.after(prepare), bench.peer(robot))
    };
    let unchanged = time(name.into(), 0, &|| Ok(()))?;
    let (original, edits) = (sandbox.read(EDITED)?, Cell::new(0));
    let edit = || {
        edits.update(|number| number + 1);
        sandbox.write(EDITED, format!("{original}    Log    {}\n", edits.get()))
    };
    let edited = time(format!("{name}, one suite edited"), suites::TESTS_PER_SUITE, &edit)?;
    sandbox.write(EDITED, original)?;
    Ok([unchanged, edited])
}

fn time_ranking(sandbox: &Sandbox, tests: usize) -> Result<Comparison> {
    let select_all = |name, strategy| {
        let command = sandbox.command(&format!("{} --all --strategy {strategy}", suites::SELECT));
        Contender::new(name, command, move |json| suites::check_selection(json, tests, 0))
    };
    let ranked = select_all("`select --all`, ranked", "ranking");
    compare(sandbox, &format!("{tests} tests"), ranked, [select_all("in file order", "file-order")])
}
