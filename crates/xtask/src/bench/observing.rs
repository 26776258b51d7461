//! What the listener adds to a Robot run of the example's sensor.

use anyhow::{Result, ensure};

use super::measure::{Comparison, Contender, compare};
use super::{Bench, Size};
use crate::project;

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    if bench.size != Size::Small {
        return Ok(Vec::new());
    }
    let sandbox = bench.sandbox()?;
    sandbox.copy_tracked_files(&project::example())?;
    for line in ["git add --all", "git commit --message Start", "testsieve build -p sensor"] {
        sandbox.run(line)?;
    }
    let observed = sandbox.run("testsieve select -p sensor --all --format robot")?;
    let others = observed.lines().filter(|line| !line.ends_with("_observer.py"));
    sandbox.write("../unobserved.args", Vec::from_iter(others).join("\n"))?;
    sandbox.write("../observed.args", observed)?;

    let robot = |name: &str, is_observed: bool| {
        let file = if is_observed { "observed" } else { "unobserved" };
        let command = sandbox.command(&format!("robot --quiet -d ../results -A ../{file}.args"));
        let sandbox = &sandbox;
        Contender::new(name, command, move |_| {
            let output = sandbox.read("../results/output.xml")?;
            ensure!(output.contains("testsieve-uses-") == is_observed, "the output is not {file}");
            Ok(())
        })
    };
    let peer = robot("The same without the listener", false);
    Ok(vec![compare(&sandbox, "The example's sensor", robot("Observing", true), [peer])?])
}
