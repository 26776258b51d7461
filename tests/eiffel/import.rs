//! Files and request bodies, sound or not.

use serde_json::json;
use testsieve_test_support::{Project, Sidecar, on_both_databases};

use crate::fixture::*;

on_both_databases!(events_come_over_http_and_are_backed_up_and_pruned);

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn flow() -> Flow {
    Flow::days_ago(1).tested(COMMIT, &[("One", "PASSED"), ("Two", "FAILED")])
}

fn export(project: &Project) -> String {
    project.testsieve(&["history", "export"]).ok().stdout
}

#[test]
fn every_form_of_a_file_gives_the_same_history() {
    let events = flow().events;
    let pretty = |value: &serde_json::Value| serde_json::to_string_pretty(value).unwrap();
    let forms = [
        lines(&events),
        pretty(&json!(events)),
        format!("\u{feff}{}", lines(&events).replace('\n', "\r\n\r\n")),
        events.iter().rev().map(pretty).collect(),
        lines(&events).repeat(2),
    ];
    let histories = forms.map(|form| {
        let project = Project::empty();
        project.write("events", form);
        project.testsieve(&["eiffel", "import", "events"]).ok().says("10 events and 2 results");
        project.sh("testsieve eiffel import - < events").says("0 events and 0 results");
        export(&project)
    });
    assert!(histories[0].contains("Z,p,Two,fail,1"), "{}", histories[0]);
    assert!(histories.iter().all(|history| *history == histories[0]));
}

#[test]
fn a_malformed_event_is_set_aside_and_blocks_nothing() {
    let (project, mut flow) = (Project::empty(), flow());
    flow.add("TestCaseFinished", json!({ "outcome": { "verdict": "PASSED" } }), &[]);
    flow.finish("x", "MAYBE");
    flow.add("OfTheFuture", json!({ "anything": 1 }), &[]);
    let mut impostor = flow.events[4].clone();
    impostor["data"]["testCase"]["id"] = "Other".into();
    flow.events.push(impostor);
    project.write("events", format!("{{\"meta\": \n{}", lines(&flow.events)));
    (project.testsieve(&["eiffel", "import", "events"]).ok())
        .says("10 events and 2 results imported; 0 known already, 1 of other types, 4 set aside")
        .says("events:1: it is not JSON")
        .says("events:12: it has no TEST_CASE_EXECUTION link")
        .says("another event has this id");
    project.testsieve(&["eiffel", "status"]).ok().says("events:13: the verdict \"MAYBE\" is not");
    assert!(!export(&project).contains("Other"));
}

#[test]
fn a_file_of_no_events_is_refused_with_its_cause() {
    let project = Project::empty();
    let cut = format!("[\n{},\n{{", flow().events[0]);
    for (content, cause) in [
        (cut.as_bytes(), "line 3"),
        (b"build,test\n1,a\n", "events:1: it is not JSON"),
        (b"{\"builds\": []}", "`meta.type` is missing"),
        (b"\xff\xfe[\0]\0", "UTF-16"),
    ] {
        project.write("events", content);
        project.testsieve(&["eiffel", "import", "events"]).exits(2).says(cause);
    }
    assert_eq!(ask(&project, &["status"])["events"], 0);
}

#[test]
fn old_versions_manual_tests_and_dangling_links_give_results() {
    let (project, mut flow) = (Project::empty(), Flow::days_ago(1));
    let gav = json!({ "gav": { "groupId": "g", "artifactId": "valve", "version": "1" } });
    let artifact = flow.add("ArtifactCreated", gav, &[("COMPOSITION", "never")]);
    let started = flow.add(
        "TestCaseStarted",
        json!({ "testCase": { "id": "Of 2016" } }),
        &[("iut", &artifact)],
    );
    flow.add(
        "TestCaseFinished",
        json!({ "outcome": { "verdict": "FAILED" } }),
        &[("testCaseExecution", &started)],
    );
    let manual = flow.trigger("By hand", "unknown");
    flow.data()["executionType"] = "MANUAL".into();
    flow.finish(&manual, "PASSED");
    flow.run("Timed out", &artifact, Some("nowhere"), "PASSED");
    flow.data()["outcome"]["conclusion"] = "TIMED_OUT".into();
    flow.finish("of no trigger", "FAILED");
    assert_eq!(import(&project, &flow.events, &[])["results"], 3);
    assert_eq!(ask(&project, &["status"])["missing"], 4);
    let history = export(&project);
    for row in [
        "pkg:maven/g/valve@1,",
        ",valve,Of 2016,fail,1",
        "Z,,By hand,pass,0",
        ",valve,Timed out,skip",
    ] {
        assert!(history.contains(row), "no {row} in {history}");
    }
}

#[test]
fn importing_again_with_a_product_moves_the_results() {
    let (project, events) = (Project::empty(), flow().events);
    import(&project, &events, &[]);
    assert_eq!(import(&project, &events, &["--product", "gateway"])["results"], 0);
    assert_eq!(export(&project).matches(",gateway,").count(), 2);
    assert!(!export(&project).contains(",p,"));
    let status = |product| project.testsieve(&["history", "status", "-p", product]).stdout;
    assert!(status("gateway").contains("Two") && !status("p").contains("Two"));
}

fn events_come_over_http_and_are_backed_up_and_pruned(database: &str) {
    let project = Project::empty().with_env("TESTSIEVE_DATABASE", database);
    let token =
        |options| project.sh(&format!("testsieve token create {options}")).stdout.trim().to_owned();
    let (writer, reader) = (token("ci"), token("guest --read-only"));
    let sidecar = Sidecar::start_with(&project, &["--listen", "127.0.0.1:0"]);
    let client = sidecar.serving(&project).with_env("TESTSIEVE_TOKEN", &writer);
    let post = |token: &str, body: String| {
        project.write("body", body);
        let url = format!("{}/v1/eiffel/events?product=gateway", sidecar.url);
        project
            .sh(&format!("curl -sS -H 'Authorization: Bearer {token}' --data-binary @body '{url}'"))
    };
    let events = flow().events;
    post(&reader, lines(&events)).says("read-only");
    post(&writer, "nonsense".into()).says("the request body:1: it is not JSON");
    let mut odd = Flow::days_ago(2);
    odd.environment(&"long".repeat(1000));
    odd.environment("with \0");
    post(&writer, lines(&[&odd.events, &events[..1]].concat())).says("more than 2000 bytes");
    assert_eq!(post(&writer, events[9].to_string()).json()["results"], 0);
    assert_eq!(post(&writer, lines(&events) + "broken").json()["results"], 2);
    assert_eq!(import(&client, &events, &[])["duplicates"], 10);
    assert_eq!(export(&client).matches(",gateway,").count(), 2);

    let answers = |project: &Project| [ask(project, &["status"]), ask(project, &["trace", COMMIT])];
    project.sh("testsieve ledger backup ../copy.sqlite");
    let restored = Project::empty();
    restored.testsieve(&["ledger", "restore", &project.outside("copy.sqlite")]).ok();
    assert_eq!(answers(&restored), answers(&client));

    // The newest output outlives any pruning, and so do the events that it was made from.
    let later = Flow::days_ago(0).tested("fedcba9", &[("One", "PASSED")]);
    import(&client, &later.events, &[]);
    project.sh("testsieve ledger prune --keep 0s; testsieve ledger check");
    let status = ask(&client, &["status"]);
    assert_eq!(["events", "results", "missing", "set_aside"].map(|key| &status[key]), [7, 1, 0, 0]);
}
