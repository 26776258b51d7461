//! Suites that only wait, on three rigs: how close each runner comes to a third of their time.

use anyhow::{Result, ensure};

use super::Bench;
use super::measure::{Comparison, Contender, Measurement, compare};
use crate::python::{Environment, ROBOT_VERSIONS, robot_requirement};

const RIGS: usize = 3;
const TESTS_IN_A_SUITE: usize = 5;

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    // Suites of one length, so that no order is better than another.
    let (suites, seconds) = bench.by_size((12, 5.0), (90, 1.0));
    let requirements = [&robot_requirement(ROBOT_VERSIONS[0]), "robotframework-pabot==5.2.2"];
    let pabot = Environment::with("pabot", &requirements)?.bin;
    let sandbox = bench.sandbox()?;
    sandbox.write(
        "testsieve.toml",
        "[products.p]\nbuild = 'echo > fw.bin'\nartifacts = ['fw.bin']\n",
    )?;
    let test =
        |number| format!("Test {number}\n    Sleep    {}\n", seconds / TESTS_IN_A_SUITE as f64);
    let text =
        format!("*** Test Cases ***\n{}", (0..TESTS_IN_A_SUITE).map(test).collect::<String>());
    (0..suites)
        .try_for_each(|suite| sandbox.write(&format!("tests/suite_{suite:03}.robot"), &text))?;
    ["git add -A", "git commit -m Start", "testsieve build -p p"]
        .into_iter()
        .try_for_each(|line| sandbox.run(line).map(drop))?;

    let passed = format!("{} passed", suites * TESTS_IN_A_SUITE);
    let all_passed = |answer: &str| {
        ensure!(answer.contains(&passed), "it did not report {passed}");
        Ok(())
    };
    let own = sandbox.command(&format!("testsieve run -p p --all --workers {RIGS} -d ../own"));
    let mut peer =
        sandbox.command(&format!("env pabot --processes {RIGS} --no-pabotlib -d ../pabot tests"));
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    peer.env(
        "PATH",
        std::env::join_paths([pabot].into_iter().chain(std::env::split_paths(&inherited)))?,
    );
    let peers = [
        Contender::new("pabot", peer, all_passed),
        Contender::new("robot, on one rig", sandbox.command("robot -d ../robot tests"), all_passed),
    ];
    let input = format!("{suites} suites of {seconds} s");
    let comparison =
        compare(&sandbox, &input, Contender::new("`run` on three rigs", own, all_passed), peers)?;

    let (ideal, alone) = (suites as f64 * seconds / RIGS as f64, comparison.peers[1].median);
    for Measurement { name, median, .. } in [&comparison.testsieve, &comparison.peers[0]] {
        let (cut, overhead) =
            (100.0 * (1.0 - median.div_duration_f64(alone)), median.as_secs_f64() - ideal);
        println!("{input}: {name} cuts wall time by {cut:.1}%, with {overhead:.2} s of overhead");
    }
    Ok(vec![comparison])
}
