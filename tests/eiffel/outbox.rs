//! What is put out, and when.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use serde_json::Value;
use testsieve_api::{Backend, SelectRequest};
use testsieve_eiffel::Message;
use testsieve_service::{Caller, Service, Store};
use testsieve_test_support::{Project, names, on_both_databases};

use crate::fixture::*;

on_both_databases!(one_sender_at_a_time_goes_on_where_the_last_stopped);

fn waiting(project: &Project) -> Vec<Value> {
    parse_lines(&project.testsieve(&["eiffel", "send", "--dry-run"]).ok().stdout)
}

#[test]
fn a_selection_and_its_results_become_valid_events() {
    let project = project();
    project.select("p", &[]);
    assert_eq!(waiting(&project).len(), 0);
    let project = project
        .with_env("TESTSIEVE_EIFFEL_PUBLISH", "1")
        .with_env("TESTSIEVE_EIFFEL_DOMAIN", "example.lab");
    let head = project.commit("Submitted");
    project.build("p");
    let mut flow = Flow::days_ago(1);
    flow.change(&head, &[]);
    import(&project, &flow.events, &[]);
    project.sh("touch ~/fail-B");
    let output = project.run_robot(
        "p",
        &["--environment", "lab", "--strategy", "file-order"],
        &["--exitonfailure"],
    );
    for _ in 0..2 {
        project.testsieve(&["record", "-p", "p", "--rig", "rig-2", &output]).ok();
    }

    let events = waiting(&project);
    validate(&project, &events);
    assert_eq!(events, waiting(&project));
    let run = ["TestCaseTriggered", "TestCaseStarted", "TestCaseFinished"];
    let first =
        ["TestExecutionRecipeCollectionCreated", "CompositionDefined", "EnvironmentDefined"];
    assert_eq!(
        kinds(&events),
        [&first[..], &run, &run, &["TestCaseTriggered", "TestCaseCanceled"]].concat()
    );
    let batches = &events[0]["data"]["batches"];
    assert_eq!(names(batches, "name"), ["a", "b", "c"]);
    assert_eq!(batches[1]["recipes"][0]["id"], events[6]["data"]["recipeId"]);
    assert_eq!(events[8]["data"]["outcome"]["verdict"], "FAILED");
    assert_eq!(events[8]["meta"]["source"]["domainId"], "example.lab");

    // Its own results are in the history already. Another ledger learns them.
    assert_eq!(import(&project, &events, &[])["results"], 0);
    let tests = ask(&project, &["trace", &head])["tests"].clone();
    let mut outcomes = names(&tests, "outcome");
    outcomes.sort();
    assert_eq!(outcomes, ["cancelled", "fail", "pass"]);
    let other = Project::empty();
    assert_eq!(import(&other, &events, &[])["results"], 2);
    other.testsieve(&["history", "export"]).says(",p,Tests.B.B,fail,");
    let item = format!("p@{head}");
    assert!(names(&ask(&other, &["trace", &item])["tests"], "environment").contains(&"lab".into()));
    // The output itself then takes the place of its events.
    other.write("testsieve.toml", project.read("testsieve.toml"));
    other.testsieve(&["record", "-p", "p", &project.root.join(&output).to_string_lossy()]).ok();
    assert_eq!(ask(&other, &["status"])["results"], 0);
    assert_eq!(other.sh("testsieve history export").stdout.matches("Tests.B.B").count(), 1);

    project.sh("testsieve ledger prune --keep 0s; testsieve ledger backup ../copy.sqlite");
    assert_eq!(waiting(&project.with_env("TESTSIEVE_DATABASE", "../copy.sqlite")), events);
}

fn one_sender_at_a_time_goes_on_where_the_last_stopped(database: &str) {
    let now = Arc::new(AtomicI64::new(1_800_000_000_000_000));
    let clock = now.clone();
    let service =
        Service::with_clock(Store::open(database).unwrap(), move || clock.load(Ordering::Relaxed));
    let service = Arc::new(service.publishing_in(Some(String::new())));
    let request = SelectRequest {
        product: "p".into(),
        revision: Some("unknown".into()),
        test_sets: Some(vec!["radio".into()]),
        ..Default::default()
    };
    for preview in [true, false, false] {
        service
            .session(Caller::anonymous())
            .select(&SelectRequest { preview, ..request.clone() })
            .unwrap();
    }
    let mut sent: Vec<Message> = Vec::new();
    let mut publish = |messages: &[Message], confirmed: &mut usize| {
        sent.extend_from_slice(messages);
        *confirmed += messages.len();
        Ok(())
    };
    assert!(service.send_next("a", |_, _| anyhow::bail!("the broker is down")).is_err());
    let overtaken = service.send_next("b", |_, _| {
        assert_eq!(service.send_next("a", &mut publish).unwrap(), None);
        now.fetch_add(31_000_000, Ordering::Relaxed);
        assert_eq!(service.send_next("a", &mut publish).unwrap().unwrap().events, 1);
        Ok(())
    });
    assert!(overtaken.is_err());
    assert_eq!(service.send_next("b", &mut publish).unwrap().unwrap().events, 1);
    assert_eq!(service.send_next("b", &mut publish).unwrap(), None);

    assert!(sent.len() == 2 && sent[0].id != sent[1].id);
    assert_eq!(sent[0].routing_key, "eiffel._.EiffelTestExecutionRecipeCollectionCreatedEvent._._");
    // A set whose tests are not known must not read as one with nothing to run.
    let events = parse_lines(&sent[0].body);
    let whole_set = &events[0]["data"]["batches"][0]["recipes"][0]["testCase"];
    assert_eq!([&whole_set["id"], &whole_set["tracker"]], ["radio", "test-set"]);
    validate(&Project::empty(), &events);
}
