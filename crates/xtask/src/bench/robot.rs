//! How long Robot takes to reach its first suite when every other test is selected.

use anyhow::Result;

use super::inputs::suites;
use super::measure::{Comparison, Contender, compare, prints_count};
use super::{Bench, Size};

const LISTENER: &str = include_str!("../../python/stop_at_start.py");
const START_ROBOT: &str =
    "robot --quiet --output NONE --log NONE --report NONE --listener ../stop_at_start.py";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let tests = bench.count(200, 10_000);
    let selected = tests / 2;
    let sandbox = bench.sandbox()?;
    suites::generate(&sandbox, tests, "test")?;
    suites::pretend_to_pass(&sandbox, |test| test.ends_with(['0', '2', '4', '6', '8']))?;
    sandbox.run(suites::RECORD)?;
    suites::write_argument_file(&sandbox)?;

    let by_name =
        (1..tests).step_by(2).map(|number| format!("--test {}\n", suites::test_name(number)));
    sandbox.write("../names.args", by_name.collect::<String>() + "tests\n")?;
    sandbox.write("../stop_at_start.py", LISTENER)?;

    let start_with = |name: &str, file: &str| {
        Contender::new(
            name,
            sandbox.command(&format!("{START_ROBOT} -A {file}")),
            prints_count(selected),
        )
    };
    let testsieve = start_with("starting `robot -A`", "../selection.args");
    // On the large input this peer takes minutes.
    let peer = (bench.is_named || bench.size == Size::Small)
        .then(|| start_with("`--test` arguments", "../names.args"));
    Ok(vec![compare(
        &sandbox,
        &format!("{selected} of {tests} tests"),
        testsieve,
        bench.peer(peer).flatten(),
    )?])
}
