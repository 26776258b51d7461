//! Importing a file of Eiffel events into an empty ledger.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::measure::{Comparison, Contender, compare, prints_count};

/// With a change, a composition, an artifact and an environment, that makes 100 events.
const TESTS_OF_A_BUILD: usize = 32;
const TESTS: usize = 1000;
const ONLY_PARSE: &str =
    "import json; print(len([json.loads(line) for line in open('../events.jsonl')]))";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let events = bench.by_size(1_000, 100_000);
    let (sandbox, builds) = (bench.sandbox()?, events / 100);
    sandbox.write("../events.jsonl", generate(builds))?;
    let forget = || sandbox.run("rm -rf .git/testsieve").map(drop);
    let all_are_recorded = |answer: &str| {
        let reply: Value = serde_json::from_str(answer)?;
        ensure!(
            reply["events"] == events && reply["results"] == builds * TESTS_OF_A_BUILD,
            "{answer:.200}"
        );
        Ok(())
    };
    let import = sandbox.command("testsieve eiffel import ../events.jsonl --format json");
    let testsieve = Contender::new("`eiffel import`", import, all_are_recorded).after(forget);
    let mut python = sandbox.command("python -c");
    python.arg(ONLY_PARSE);
    let parser = Contender::new("Python's `json`, only parsing", python, prints_count(events));
    Ok(vec![compare(&sandbox, &format!("{events} events"), testsieve, [parser])?])
}

/// In random order, and with random ids, as real ones have.
fn generate(builds: usize) -> String {
    let (mut lines, mut ids, mut random) =
        (Vec::new(), fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    let mut add = |kind: &str, data: Value, links: &[(&str, &String)]| {
        let id = format!(
            "{:08x}-{:04x}-4000-8000-{:012x}",
            ids.u32(..),
            ids.u16(..),
            ids.u64(..1 << 48)
        );
        let time = 1_700_000_000_000 + 20_000 * lines.len() as u64;
        let links: Vec<_> =
            links.iter().map(|(link, id)| json!({ "type": link, "target": id })).collect();
        let meta = json!({ "id": id, "type": format!("Eiffel{kind}Event"), "version": "3.0.0", "time": time });
        lines.push(json!({ "meta": meta, "data": data, "links": links }).to_string());
        id
    };
    let mut previous: [Option<String>; 2] = Default::default();
    for build in 0..builds {
        let [last_change, last_composition] = previous
            .each_ref()
            .map(|id| id.iter().map(|id| ("PREVIOUS_VERSION", id)).collect::<Vec<_>>());
        let commit = json!({ "commitId": format!("{:040x}", random.u128(..)), "repoUri": "https://example.com/firmware" });
        let change = add("SourceChangeSubmitted", json!({ "gitIdentifier": commit }), &last_change);
        let parts = [last_composition, vec![("ELEMENT", &change)]].concat();
        let composition = add("CompositionDefined", json!({ "name": "gateway" }), &parts);
        let identity = json!({ "identity": format!("pkg:generic/gateway@{build}") });
        let artifact = add("ArtifactCreated", identity, &[("COMPOSITION", &composition)]);
        let environment =
            add("EnvironmentDefined", json!({ "name": format!("rig {}", build % 4) }), &[]);
        for test in random.choose_multiple(0..TESTS, TESTS_OF_A_BUILD) {
            let name =
                json!({ "testCase": { "id": format!("Tests.Suite {}.Case {test}", test / 10) } });
            let execution =
                ("TEST_CASE_EXECUTION", &add("TestCaseTriggered", name, &[("IUT", &artifact)]));
            add("TestCaseStarted", json!({}), &[execution, ("ENVIRONMENT", &environment)]);
            let verdict = if random.u8(..50) == 0 { "FAILED" } else { "PASSED" };
            add(
                "TestCaseFinished",
                json!({ "outcome": { "verdict": verdict, "conclusion": "SUCCESSFUL" } }),
                &[execution],
            );
        }
        previous = [Some(change), Some(composition)];
    }
    random.shuffle(&mut lines);
    lines.join("\n")
}
