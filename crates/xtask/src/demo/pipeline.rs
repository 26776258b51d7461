//! What a CI job does for one product: build, select, run Robot, record.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use crate::answers::{list, strings, tests_run_by_robot};
use crate::process::{Run, text};
use crate::sandbox::Sandbox;

pub const COMMANDS: &[&str] = &[
    "testsieve build --product P -- make PRODUCT=P",
    "testsieve select --product P --format robot > selection.args",
    "robot -A selection.args",
    "testsieve record --product P output.xml",
];

pub struct TestRun {
    pub ran: usize,
    pub skipped: usize,
    pub sets: Vec<String>,
    /// Each kind of reason for which tests ran, with the files that it names.
    pub reasons: BTreeMap<String, BTreeSet<String>>,
    pub failed: Vec<String>,
}

pub fn build(sandbox: &Sandbox, product: &str) -> Result<()> {
    sandbox.run(&format!("testsieve build --product {product} -- make PRODUCT={product}")).map(drop)
}

pub fn test(sandbox: &Sandbox, product: &str) -> Result<TestRun> {
    let select = format!("testsieve select --product {product} --format");
    let selection = sandbox.json(&format!("{select} json"))?;
    sandbox.write("out/selection.args", sandbox.run(&format!("{select} robot"))?)?;

    let robot = "robot --dotted --outputdir out --log NONE --report NONE -A out/selection.args";
    let robot = sandbox.command(robot).attempt()?;
    let console = text(&robot.stdout);
    let ran = tests_run_by_robot(&console)
        .with_context(|| format!("robot did not run\n{}", text(&robot.stderr)))?;
    let selected = list(&selection, "run")?;
    ensure!(ran == selected.len(), "robot ran {ran} tests, but {} were selected", selected.len());
    sandbox.run(&format!("testsieve record --product {product} out/output.xml"))?;

    let mut reasons: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for test in selected {
        for reason in list(test, "reasons")? {
            let kind = reason["kind"].as_str().context("a reason has no kind")?;
            reasons
                .entry(kind.into())
                .or_default()
                .extend(reason["path"].as_str().map(str::to_owned));
        }
    }
    Ok(TestRun {
        ran,
        skipped: list(&selection, "skip")?.len(),
        sets: strings(&selection, "test_sets")?.into_iter().map(str::to_owned).collect(),
        reasons,
        failed: console
            .lines()
            .filter_map(|line| line.strip_prefix("FAIL: "))
            .map(str::to_owned)
            .collect(),
    })
}
