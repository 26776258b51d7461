//! The library's steps under the tests' stand-in for Jenkins, beside the commands that they start.
//! A real controller adds its own delay to each `sh` and each file that it reads.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::inputs::suites;
use super::measure::Comparison;
use crate::process::Run;
use crate::{packages, project, test};

const BUILDS: usize = 11;
const MAKE: &str = "make --always-make";
const OPTIONS: &str = "product: 'board', fallback: ['tests']";

/// Prints a table of its own, since one Groovy times everything.
pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    packages::require(&[("groovy", "groovy")])?;
    let (tests, mut sandbox) = (bench.count(200, 10_000), bench.sandbox()?);
    sandbox.start_sidecar()?;
    suites::generate(&sandbox, tests, "suite")?;
    suites::pretend_to_pass(&sandbox, |_| true)?;
    sandbox.run(suites::RECORD)?;

    let steps = [
        (
            "testsieveBuild",
            format!("product: 'board', command: '{MAKE}'"),
            format!("build -p board -- {MAKE}"),
        ),
        (
            "testsieveSelect",
            OPTIONS.into(),
            "run -p board -d ../plan --plan --format json > ../plan.json".into(),
        ),
        ("testsieveRun", OPTIONS.into(), "run -p board -d ../results".into()),
    ];
    let timed = steps.iter().map(|(step, options, command)| {
        format!("timed('{step}') {{ {step}({options}) }}\ntimed('bare {step}') {{ sh 'testsieve {command}' }}\n")
    });
    let jenkinsfile = format!(
        "def timed(name, work) {{
            long start = System.nanoTime()
            work()
            echo \"$name took ${{System.nanoTime() - start}}\"
        }}
        node('rig') {{\ncheckout scm\n{}}}",
        timed.collect::<String>()
    );
    let mut groovy = sandbox.command("groovy -cp");
    let variables = groovy.get_envs().filter_map(|(name, value)| {
        Some((name.to_str()?.to_owned(), Value::from(value?.to_str()?)))
    });
    let job = json!({
        "name": "bench",
        "repository": sandbox.repository(),
        "jenkinsfile": jenkinsfile,
        "env": serde_json::Map::from_iter(variables),
        "agents": {},
    });
    sandbox.write("../jobs", format!("{job}\n").repeat(BUILDS))?;
    let stub = project::root().join("tests/jenkins/stub");
    groovy.args([&stub, &stub.join("main.groovy"), &project::root().join("jenkins")]);
    groovy.arg(sandbox.beside("jenkins")).stdin(File::open(sandbox.beside("jobs"))?);
    let mut logs = String::new();
    for line in test::with_java(&mut groovy)?.read()?.lines() {
        let build: Value = serde_json::from_str(line)?;
        let log = build["log"].as_str().context("a build has no log")?;
        let has_skipped = log.matches(&format!("{tests} skipped with proof")).count() >= 2;
        ensure!(build["result"] == "SUCCESS" && has_skipped, "a build went wrong:\n{log}");
        logs += log;
    }

    let median = |name: &str| {
        let times = logs.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(" took "));
        let mut times: Vec<u64> = times.map(str::parse).collect::<Result<_, _>>()?;
        ensure!(times.len() == BUILDS, "{name} was not timed in each build");
        times.sort_unstable();
        Ok(format!("{:.0} ms", times[BUILDS / 2] as f64 / 1e6))
    };
    println!(
        "\n| Step, with {tests} tests that have passed | Time | Its command alone |\n|---|--:|--:|"
    );
    for (step, ..) in steps {
        println!("| `{step}` | {} | {} |", median(step)?, median(&format!("bare {step}"))?);
    }
    Ok(Vec::new())
}
