//! Events through a real RabbitMQ, with the community's Python client at the other end.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::{Child, Stdio};

use serde_json::Value;
use testsieve_service::Store;
use testsieve_test_support::postgres::{new_database, tamper};
use testsieve_test_support::{Project, Sidecar, binary, eventually, names};

use crate::fixture::*;
use crate::rabbitmq::{self, MOST_MESSAGE_BYTES, PASSWORD, RabbitMq};

/// With an exchange of this name, and the queue `NAME-peer` that gets what testsieve publishes.
fn connected(broker: &RabbitMq, name: &str) -> Project {
    let project = (project().with_env("TESTSIEVE_EIFFEL_BROKER", &broker.url()))
        .with_env("TESTSIEVE_EIFFEL_EXCHANGE", name)
        .with_env("TESTSIEVE_EIFFEL_QUEUE", name)
        .with_env("TESTSIEVE_EIFFEL_DOMAIN", "example.lab");
    peer(&project, &["prepare"]);
    project
}

fn send(project: &Project, lines: String) {
    project.write("../send.jsonl", lines);
    peer(project, &["send", "../send.jsonl"]);
}

fn wait_for(project: &Project, key: &str, count: usize) {
    eventually(|| ask(project, &["status"])[key] == count);
}

/// `eiffel listen`, which writes to `../log`.
struct Listener(Child);

impl Listener {
    fn start(project: &Project) -> Self {
        let log = File::create(project.outside("log")).unwrap();
        let mut command = project.command(binary());
        let listener = Self(
            command.args(["eiffel", "listen"]).stdin(Stdio::null()).stderr(log).spawn().unwrap(),
        );
        eventually(|| project.read("../log").contains("listening to"));
        listener
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn the_sidecar_exchanges_events_with_eiffellib() {
    let broker = rabbitmq::running();
    let project = connected(&broker, "sidecar");
    let options = [
        "--listen",
        "127.0.0.1:0",
        "--eiffel-listen",
        "--eiffel-publish",
        "--database",
        &new_database(),
    ];
    let mut sidecar = Sidecar::start_with(&project, &options);
    let project = sidecar.serving(&project);
    project.append("radio/radio.c", "1");
    let head = project.commit("Change");
    send(&project, "not an event\n".into());
    peer(&project, &["tell", &head, "Tests.C.C"]);
    wait_for(&project, "results", 1);
    assert_eq!(ask(&project, &["status"])["set_aside"], 1);
    let trace = ask(&project, &["trace", &head]);
    assert_eq!(names(&trace["changes"][0]["files"], ""), ["radio/radio.c"]);
    assert_eq!(names(&trace["tests"], "environment"), ["lab"]);

    project.build("p");
    project.test("p");
    let heard = parse_lines(&peer(&project, &["hear", "11"]).stdout);
    let collection = heard.iter().find(|event| event["data"].get("batches").is_some()).unwrap();
    assert_eq!(collection["data"]["batches"][0]["recipes"][0]["testCase"]["id"], "Tests.C.C");
    assert_eq!(kinds(&heard).iter().filter(|kind| **kind == "TestCaseFinished").count(), 3);

    wait_for(&project, "events", 7 + 11);
    assert_eq!(project.testsieve(&["history", "export"]).ok().stdout.lines().count(), 1 + 1 + 3);
    assert_eq!(names(&ask(&project, &["trace", &head])["tests"], "test").len(), 4);
    project.sh(&format!("curl -sS {}/metrics", sidecar.url)).says("testsieve_eiffel_set_aside 1");
    project.sh(&format!("kill {}", sidecar.process.id()));
    assert!(sidecar.process.wait().unwrap().success());
}

#[test]
fn a_local_ledger_acknowledges_only_what_it_has_stored_and_sends_on_demand() {
    let broker = rabbitmq::running();
    let project = connected(&broker, "local")
        .with_env("TESTSIEVE_EIFFEL_PUBLISH", "1")
        .with_env("TESTSIEVE_EIFFEL_QUEUE", "made-by-testsieve");
    for (url, exchange, cause) in [
        (broker.url().replace("test:", "stranger:"), "local", "ACCESS"),
        (broker.url().replace("test:", "test:1/"), "local", "write special characters as %XX"),
        (broker.url(), "missing", "no exchange 'missing'"),
    ] {
        for command in ["listen", "send"] {
            let arguments =
                ["eiffel", command, "--eiffel-broker", &url, "--eiffel-exchange", exchange];
            assert!(!project.testsieve(&arguments).exits(2).says(cause).stderr.contains(PASSWORD));
        }
    }
    assert!(!project.testsieve(&["eiffel", "listen", "--help"]).ok().stdout.contains(PASSWORD));

    let listener = Listener::start(&project);
    let ledger = project.outside("project/.git/testsieve/ledger.sqlite");
    tamper(&ledger, "ALTER TABLE eiffel_uses RENAME TO broken");
    send(&project, lines(&Flow::days_ago(1).tested("aaaaaaa", &[("A", "FAILED")]).events));
    eventually(|| project.read("../log").contains("they stay in the queue"));
    drop(listener);
    tamper(&ledger, "ALTER TABLE broken RENAME TO eiffel_uses");
    let _listener = Listener::start(&project);
    wait_for(&project, "events", 7);
    assert_eq!(ask(&project, &["status"])["results"], 1);

    project.select("p", &[]);
    project.testsieve(&["eiffel", "send"]).ok().says("1 event sent");
    project.testsieve(&["eiffel", "send"]).ok().says("0 events sent");
    assert_eq!(
        kinds(&parse_lines(&peer(&project, &["hear", "1"]).stdout)),
        ["TestExecutionRecipeCollectionCreated"]
    );
}

#[test]
fn a_broker_restart_in_mid_stream_loses_and_doubles_nothing() {
    const TESTS: usize = 3000;
    let mut broker = rabbitmq::running();
    let project = connected(&broker, "restart").with_env("TESTSIEVE_EIFFEL_PUBLISH", "1");
    let mut flow = Flow::days_ago(1);
    let (_, artifact) = flow.artifact("1", &[]);
    (0..TESTS).for_each(|test| flow.run(&format!("In {test}"), &artifact, None, "PASSED"));
    send(&project, lines(&flow.events));
    let tests: String = (0..TESTS).map(|test| format!("Out {test}\n  No Operation\n")).collect();
    project.write("../many.robot", format!("*** Test Cases ***\n{tests}"));
    project.sh("cd ..; robot --log NONE --report NONE --quiet many.robot; cd project; testsieve record -p p ../output.xml");

    let sidecar = Sidecar::start_with(&project, &["--listen", "127.0.0.1:0", "--eiffel-listen"]);
    let store = Store::open(&project.outside("project/.git/testsieve/ledger.sqlite")).unwrap();
    let progress = || {
        store
            .read(|ledger| Ok((ledger.count_results_of_events()?, ledger.next_in_outbox(0)?)))
            .unwrap()
    };
    eventually(|| progress().0 > 0 && progress().1.is_some_and(|row| row.confirmed > 0));
    broker.kill();
    assert!(progress().0 < TESTS as i64 && progress().1.is_some(), "both streams are under way");
    let project = sidecar.serving(&project);
    assert_eq!(project.select("p", &[])["fallback"], Value::Null);
    broker.start();

    let sent = 1 + 3 * TESTS + 1;
    wait_for(&project, "outbox", 0);
    wait_for(&project, "events", flow.events.len() + sent);
    assert_eq!(
        project.testsieve(&["history", "export"]).ok().stdout.lines().count(),
        1 + 2 * TESTS
    );
    // An event whose confirmation was lost is sent again, as the same event.
    let (heard, mut by_id) = (parse_lines(&peer(&project, &["drain"]).stdout), BTreeMap::new());
    for event in &heard {
        assert_eq!(*by_id.entry(event["meta"]["id"].as_str()).or_insert(event), event);
    }
    assert_eq!(by_id.len(), sent);
    assert!(heard.len() <= sent + 100, "{}", heard.len());
}

#[test]
fn an_event_that_is_too_large_for_the_broker_is_set_aside() {
    let broker = rabbitmq::running();
    let project = connected(&broker, "large").with_env("TESTSIEVE_EIFFEL_PUBLISH", "1");
    let long = "x".repeat(MOST_MESSAGE_BYTES);
    let tests = ["First", &long, "Last"].map(|name| format!("{name}\n  No Operation\n"));
    project.write("tests/a.robot", format!("*** Test Cases ***\n{}", tests.concat()));
    project.sh("robot --log NONE --report NONE --quiet --output ../output.xml tests/a.robot");
    // One is a whole notice, and one lies in the middle of the next.
    project.select("p", &[]);
    project.sh("testsieve record -p p ../output.xml");

    let sent = project.testsieve(&["eiffel", "send"]).ok().says("9 events sent");
    assert_eq!(sent.stderr.matches("refused it for its size").count(), 2, "{}", sent.stderr);
    let run = ["TestCaseTriggered", "TestCaseStarted", "TestCaseFinished"];
    assert_eq!(
        kinds(&parse_lines(&peer(&project, &["drain"]).stdout)),
        [&["CompositionDefined"][..], &run, &run[1..], &run].concat()
    );
    project.testsieve(&["eiffel", "status"]).ok().says("larger than configured max size");

    let sidecar = Sidecar::start_with(&project, &["--listen", "127.0.0.1:0"]);
    let project = sidecar.serving(&project);
    project.select("p", &[]);
    project.select("p", &["--set", "b"]);
    wait_for(&project, "outbox", 0);
    assert_eq!(ask(&project, &["status"])["set_aside"], 3);
    let heard = parse_lines(&peer(&project, &["drain"]).stdout);
    assert_eq!(kinds(&heard), ["TestExecutionRecipeCollectionCreated"]);
}
