//! A year of nightly runs, and what it does to a selection and to the ledger's size.
//!
//! The nights follow each other at once, so no pass grows old, and nothing is pruned.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::http::Target;
use super::inputs::suites;
use super::measure::Comparison;
use crate::answers::list;

const TIMED_REQUESTS: usize = 101;

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let (products, tests, nights) = bench.by_size((2, 200, 30), (20, 2000, 365));
    let mut sandbox = bench.sandbox()?;
    let target = Target::start(&mut sandbox, tests, "suite")?;
    let names = Vec::from_iter((0..products).map(|number| format!("board_{number}")));
    let record = sandbox.read("../dep.xml")?;
    for name in &names {
        target.send("POST", "/v1/builds", &record.replace("\"board\"", &format!("\"{name}\"")))?;
    }
    // A variable stands in for each night's new image.
    let select = |product: &str, night: usize, all: bool| {
        let variables = json!({ "NIGHT": night.to_string() });
        let request = json!({ "product": product, "revision": target.revision, "variables": variables, "all": all });
        target.send("POST", "/v1/selections", &request.to_string())
    };
    let first: Value = serde_json::from_slice(&select(&names[0], 0, true)?)?;
    let passes = suites::passing_suites(list(&first, "run")?)?;
    let median = |night: usize, run: usize| {
        let mut times = Vec::new();
        for _ in 0..TIMED_REQUESTS {
            let start = Instant::now();
            let answer = select(&names[0], night, false)?;
            times.push(start.elapsed());
            suites::check_selection(str::from_utf8(&answer)?, run, tests - run)?;
        }
        times.sort_unstable();
        anyhow::Ok(format!("{:.1} ms", times[TIMED_REQUESTS / 2].as_secs_f64() * 1000.0))
    };

    println!(
        "\n| {products} products of {tests} tests | Selecting none | Selecting all | Ledger |"
    );
    println!("|---|--:|--:|--:|");
    for night in 1..=nights {
        for name in &names {
            let reply = target.answer(&select(name, night, true)?, &passes, night)?;
            ensure!(reply["outputs"][0]["clean"] == tests, "not all results count: {reply}");
        }
        if night == 1 || night == nights {
            let (none, all) = (median(night, 0)?, median(night + 1, tests)?);
            let megabytes = sandbox.ledger_bytes()? / 1_000_000;
            println!("| After night {night} | {none} | {all} | {megabytes} MB |");
        }
    }
    Ok(Vec::new())
}
