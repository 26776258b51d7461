//! Crashes, and several sidecars on one ledger.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use testsieve_test_support::Sidecar;

use crate::firmware::*;
use crate::http::{Request, address};
use crate::postgres::{new_database, tamper};

const WRITERS: usize = 2;

#[test]
fn a_hundred_kills_lose_no_acknowledged_result_on_sqlite() {
    let firmware = Firmware::new();
    kill_during_writes(&firmware, &firmware.database(), 100);
}

#[test]
fn a_hundred_kills_lose_no_acknowledged_result_on_postgres() {
    kill_during_writes(&Firmware::new(), &new_database(), 100);
}

fn kill_during_writes(firmware: &Firmware, database: &str, kills: usize) {
    let first = firmware.serve(database, &[]);
    Request::post(&first, "/v1/builds", firmware.record("gateway")).send().ok();
    let selection = firmware.select(&first);
    drop(first);
    let (mut random, mut sent) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..kills {
        let sidecar = firmware.serve(database, &[]);
        let (address, (acknowledge, acknowledged)) =
            (address(&sidecar).to_owned(), mpsc::channel());
        let write_until_killed = || {
            let mut sent = Vec::new();
            while sent.last().is_none_or(|(_, acknowledged)| *acknowledged) && sent.len() < 1000 {
                let results = output(&selection, RADIO_FAILS);
                let reply = Request::new(&address, "POST", "/v1/results", &*results).try_send();
                sent.push((results, reply.map(|reply| reply.ok()).is_some()));
                acknowledge.send(()).unwrap();
            }
            sent
        };
        std::thread::scope(|scope| {
            let writers = [(); WRITERS].map(|()| scope.spawn(write_until_killed));
            acknowledged.recv().unwrap();
            std::thread::sleep(Duration::from_micros(random.u64(..10_000)));
            drop(sidecar);
            sent.extend(writers.into_iter().flat_map(|writer| writer.join().unwrap()));
        });
    }
    assert!(sent.iter().filter(|(_, acknowledged)| *acknowledged).count() >= kills);
    let sidecar = firmware.serve(database, &[]);
    for (results, acknowledged) in &sent {
        let reply = Request::post(&sidecar, "/v1/results", &**results).send().json();
        assert!(reply["outputs"][0]["duplicate"] == true || !acknowledged, "one was lost");
    }
    // So none was recorded in part, or twice.
    assert_eq!(firmware.results_in(database), 2 * sent.len());
    assert_eq!(firmware.owed(&sidecar), ["radio"]);
}

/// What is owed, and why, after each step of one history. Requests go to the sidecars in turn.
fn play(firmware: &Firmware, record: &str, sidecars: &[Sidecar]) -> Vec<Value> {
    let (mut turns, mut random) = (sidecars.iter().cycle(), fastrand::Rng::with_seed(2));
    let mut post =
        |path: &str, body: String| Request::post(turns.next().unwrap(), path, body).send().json();
    post("/v1/builds", record.into());
    let (mut selections, mut answers) = (Vec::new(), Vec::new());
    for _ in 0..60 {
        let selection = post("/v1/selections", firmware.question().to_string());
        let reasons =
            selection["run"].as_array().unwrap().iter().map(|test| &test["reasons"][0]["kind"]);
        answers.push(json!([selection["test_sets"], reasons.collect::<Vec<_>>()]));
        selections.push(selection["id"].as_str().unwrap().to_owned());
        for _ in 0..random.usize(..3) {
            let rig = random.u8(..2).to_string();
            if random.u8(..8) == 0 {
                post(
                    "/v1/revocations",
                    json!({ "rig": rig, "since": "1h", "reason": "broken" }).to_string(),
                );
            }
            let late = &selections[selections.len().saturating_sub(random.usize(1..3))];
            let statuses = [(); 2].map(|()| if random.u8(..4) == 0 { "FAIL" } else { "PASS" });
            post(&format!("/v1/results?rig={rig}"), output(late, statuses));
        }
    }
    answers
}

#[test]
fn two_sidecars_on_one_postgres_answer_like_one_on_sqlite() {
    let (firmware, database) = (Firmware::new(), new_database());
    let record = firmware.record("gateway");
    // Both find the database empty.
    let pair = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| firmware.serve(&database, &[])))
            .map(|start| start.join().unwrap())
    });
    let expected = play(&firmware, &record, &[Sidecar::start(&firmware.project)]);
    assert!(
        (0..3)
            .all(|owed| expected.iter().any(|answer| answer[0].as_array().unwrap().len() == owed))
    );
    assert_eq!(play(&firmware, &record, &pair), expected);

    let (before, selection) = (firmware.results_in(&database), firmware.select(&pair[0]));
    let outputs: Vec<String> = (0..20).map(|_| output(&selection, PASS)).collect();
    std::thread::scope(|scope| {
        for sidecar in &pair {
            scope.spawn(|| {
                for results in &outputs {
                    Request::post(sidecar, "/v1/results", &**results).send().ok();
                }
            });
        }
    });
    assert_eq!(firmware.results_in(&database), before + 2 * outputs.len());
}

#[test]
fn a_sidecar_connects_again_after_losing_postgres() {
    let (firmware, database) = (Firmware::new(), new_database());
    let sidecar = firmware.serve(&database, &[]);
    Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().ok();
    firmware.test(&sidecar, PASS);
    let others =
        "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    tamper(&database, &format!("SELECT pg_terminate_backend(pid, 5000) {others}"));
    assert_eq!(firmware.owed(&sidecar), NONE);
    tamper(&database, "ALTER TABLE failures RENAME TO gone");
    firmware.ask(&sidecar).refused(503, "PostgreSQL");
}
