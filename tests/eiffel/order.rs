//! However events arrive, the history is the same.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};
use testsieve_api::{Backend, HistoryQuery};
use testsieve_eiffel::{EventsRequest, Intake};
use testsieve_service::{Caller, Service, Store};
use testsieve_test_support::postgres::new_database;

use crate::fixture::{Flow, lines};

/// With retries, both ways of linking an end, and events that are lost.
fn random_flow(random: &mut Rng) -> Vec<Value> {
    let mut flow = Flow::days_ago(9);
    let environments = [flow.environment("lab"), flow.environment("field")];
    let (mut change, mut composition) = (String::from("none"), String::from("none"));
    for build in 0..4 {
        for commit in 0..random.usize(1..3) {
            let identifier =
                json!({ "gitIdentifier": { "commitId": format!("c0ffee{build}{commit}") } });
            let created = flow.add("SourceChangeCreated", identifier, &[]);
            change = flow.add(
                "SourceChangeSubmitted",
                json!({}),
                &[("CHANGE", &created), ("PREVIOUS_VERSION", &change)],
            );
        }
        let artifact;
        (composition, artifact) = flow.artifact(
            &build.to_string(),
            &[("ELEMENT", &change), ("PREVIOUS_VERSION", &composition)],
        );
        for test in ["A", "B", "C"] {
            let trigger = flow.trigger(test, &artifact);
            for _ in 0..random.usize(..3) {
                let started =
                    flow.start(&trigger, random.choice(&environments).map(String::as_str));
                flow.time += random.i64(0..1_000_000);
                let verdict = random.choice(["PASSED", "FAILED", "INCONCLUSIVE"]).unwrap();
                flow.finish(if random.bool() { &trigger } else { &started }, verdict);
            }
        }
    }
    flow.events.retain(|_| random.u8(..20) > 0);
    flow.events
}

/// One line for each result.
fn history<'a>(database: &str, deliveries: impl Iterator<Item = &'a [Value]>) -> Vec<String> {
    let session =
        Arc::new(Service::new(Store::open(database).unwrap())).session(Caller::anonymous());
    let intake = Intake {
        files_of: Some(Box::new(|commit| Some(vec![format!("{commit}.c")]))),
        ..Intake::default()
    };
    let mut counted = 0;
    for delivery in deliveries {
        let (events, set_aside) =
            testsieve_eiffel::read_file("events", lines(delivery).as_bytes()).unwrap();
        let reply = EventsRequest { events, set_aside }.deliver(&session, &intake).unwrap();
        assert_eq!(reply.set_aside, []);
        counted += reply.results;
    }
    let mut results = Vec::new();
    for batch in session.history(&HistoryQuery::default()).unwrap().batches {
        let shared = (
            &batch.build,
            &batch.product,
            &batch.environment,
            &batch.changes,
            batch.time / 3_600_000_000,
        );
        results.extend(batch.results.iter().map(|result| format!("{shared:?} {result:?}")));
    }
    assert_eq!(results.len(), counted);
    results.sort();
    results
}

#[test]
fn any_order_and_any_repetition_give_the_same_history() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..20 {
        let random = &mut Rng::with_seed(seed);
        let sqlite =
            |name| folder.path().join(format!("{name}-{seed}")).to_str().unwrap().to_owned();
        let mut events = random_flow(random);
        let expected = history(&sqlite("whole"), [&events[..]].into_iter());
        assert!(!expected.is_empty());
        events.extend(random.choose_multiple(events.clone(), 10));
        random.shuffle(&mut events);
        let database = if seed < 3 { new_database() } else { sqlite("pieces") };
        assert_eq!(history(&database, events.chunks(random.usize(1..9))), expected, "seed {seed}");
    }
}
