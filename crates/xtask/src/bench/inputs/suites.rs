//! A project with many Robot tests and one product, `board`, that is already built.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use crate::answers::list;
use crate::sandbox::Sandbox;

pub const SELECT: &str = "testsieve select --product board --format json";
pub const RECORD: &str = "testsieve record --product board ../output.xml";
pub const ROBOT: &str = "robot --quiet --outputdir .. --log NONE --report NONE";
/// The last of Robot's arguments.
pub const SELECTED: &str = "-A ../selection.args";

pub const TESTS_PER_SUITE: usize = 20;
const SUITES_PER_SET: usize = 25;
const RESOURCES: usize = 20;
const STEPS_PER_TEST: usize = 4;

const MAKEFILE: &str = "\
out/fw.bin: main.c
\tmkdir -p out
\t$(CC) -MD -c -o out/main.o $<
\t$(CC) -o $@ out/main.o
";

pub fn generate(sandbox: &Sandbox, tests: usize, granularity: &str) -> Result<()> {
    let mut rng = super::seeded();
    for number in 0..RESOURCES {
        let keyword =
            format!("Check Port {number}\n    [Arguments]    ${{value}}\n    Log    ${{value}}\n");
        sandbox.write(
            &format!("tests/resources/port_{number}.resource"),
            format!("*** Keywords ***\n{keyword}"),
        )?;
    }
    for number in 0..tests / TESTS_PER_SUITE {
        let path = format!("tests/set_{:02}/suite_{number:03}.robot", number / SUITES_PER_SET);
        sandbox.write(&path, suite(&mut rng, number * TESTS_PER_SUITE))?;
    }
    add_product(sandbox, granularity)
}

/// Also commits everything, and builds.
pub fn add_product(sandbox: &Sandbox, granularity: &str) -> Result<()> {
    let product = "[products.board]\nartifacts = [\"out/fw.bin\"]\n";
    sandbox.write(
        "testsieve.toml",
        format!("[tests]\ngranularity = \"{granularity}\"\n\n{product}"),
    )?;
    sandbox.write("main.c", "int main(void) { return 0; }\n")?;
    sandbox.write("Makefile", MAKEFILE)?;
    super::commit_all(sandbox)?;
    build(sandbox)
}

pub fn build(sandbox: &Sandbox) -> Result<()> {
    sandbox
        .run("testsieve build --product board --output ../dep.xml -- make --always-make")
        .map(drop)
}

pub fn test_name(number: usize) -> String {
    format!("Handles Case {number:05}")
}

fn suite(rng: &mut Rng, first_test: usize) -> String {
    let port = rng.usize(..RESOURCES);
    let mut text = format!(
        "*** Settings ***\nResource    ../resources/port_{port}.resource\n\n*** Test Cases ***\n"
    );
    for number in first_test..first_test + TESTS_PER_SUITE {
        text += &format!("{}\n    [Tags]    {}\n", test_name(number), ["even", "odd"][number % 2]);
        text += &format!("    Check Port {port}    {}\n", rng.u16(..));
        for _ in 1..STEPS_PER_TEST {
            text += &format!("    Should Be Equal    {0}    {0}\n", rng.u16(..));
        }
        text.push('\n');
    }
    text
}

/// Selects, and leaves the argument file as `../selection.args`.
pub fn write_argument_file(sandbox: &Sandbox) -> Result<()> {
    sandbox
        .write("../selection.args", sandbox.run("testsieve select --product board --format robot")?)
}

/// Really runs a selection, and leaves the results for [`RECORD`].
pub fn run_selection(sandbox: &Sandbox) -> Result<()> {
    write_argument_file(sandbox)?;
    run_argument_file(sandbox)
}

pub fn run_argument_file(sandbox: &Sandbox) -> Result<()> {
    sandbox.run(&format!("{ROBOT} {SELECTED}")).map(drop)
}

/// Leaves results for [`RECORD`] in which the `chosen` tests pass, without waiting for Robot.
pub fn pretend_to_pass(sandbox: &Sandbox, chosen: impl Fn(&str) -> bool) -> Result<()> {
    let selection = sandbox.json(&format!("{SELECT} --all --strategy file-order"))?;
    let mut tests = list(&selection, "run")?.to_vec();
    tests.retain(|test| test["test"].as_str().is_some_and(&chosen));
    let id = selection["id"].as_str().context("the selection has no id")?;
    sandbox.write("../output.xml", output(id, &passing_suites(&tests)?))
}

pub fn output(selection: &str, suites: &str) -> String {
    format!(
        r#"<robot generator="Robot 7.1"><suite name="Tests">{suites}<meta name="testsieve-selection">{selection}</meta></suite></robot>"#
    )
}

/// The `<suite>` elements of a run in which all of a selection's `tests` pass.
pub fn passing_suites(tests: &[Value]) -> Result<String> {
    let mut xml = String::new();
    for suite in tests.chunk_by(|a, b| a["source"] == b["source"]) {
        let full_name = suite[0]["test"]
            .as_str()
            .and_then(|test| test.strip_prefix("Tests.")?.rsplit_once('.'));
        let (name, _) = full_name.context("a test has no suite")?;
        write!(xml, r#"<suite name="{name}" source={}>"#, suite[0]["source"])?;
        for test in suite {
            let name = test["test"].as_str().and_then(|name| name.rsplit('.').next());
            let name = name.context("a test has no name")?;
            write!(xml, r#"<test name="{name}"><kw name="Log"><status status="PASS"/></kw>"#)?;
            xml += r#"<status status="PASS" elapsed="1.5"/></test>"#;
        }
        xml += "</suite>";
    }
    Ok(xml)
}

pub fn check_selection(json: &str, run: usize, skip: usize) -> Result<()> {
    let selection: Value = serde_json::from_str(json)?;
    let counts = (list(&selection, "run")?.len(), list(&selection, "skip")?.len());
    ensure!(
        counts == (run, skip),
        "it runs and skips {counts:?}, not {:?}; first to run: {}",
        (run, skip),
        selection["run"][0]
    );
    Ok(())
}
