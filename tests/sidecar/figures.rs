//! The figures say what happened, not what was planned or what was true once.

use serde_json::{Value, json};
use testsieve_test_support::{Project, Sidecar, names};

use crate::firmware::*;
use crate::http::Request;
use crate::postgres::tamper;

crate::on_both_databases!(
    only_results_count_as_run_or_checked,
    an_older_ledger_is_counted_again,
    a_revoked_pass_is_shown_as_revoked_everywhere,
);

struct Lab {
    firmware: Firmware,
    sidecar: Sidecar,
    client: Project,
}

impl Lab {
    fn new(database: &str) -> Self {
        let firmware = Firmware::new();
        let sidecar = firmware.serve(database, &[]);
        Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().ok();
        Self { client: sidecar.serving(&firmware.project), firmware, sidecar }
    }

    fn select(&self, all: bool) -> String {
        let question =
            json!({ "product": "gateway", "revision": self.firmware.revision, "all": all });
        let selection = Request::post(&self.sidecar, "/v1/selections", question.to_string()).send();
        selection.json()["id"].as_str().unwrap().into()
    }

    fn enter(&self, selection: &str, rig: &str, statuses: [&str; 2]) {
        let path = format!("/v1/results?rig={rig}");
        Request::post(&self.sidecar, &path, output(selection, statuses)).send().ok();
    }

    fn report(&self, options: &[&str]) -> Value {
        self.client.testsieve(&[&["report", "--format", "json"], options].concat()).ok().json()
    }

    fn run_and_checked(&self) -> [Value; 2] {
        let savings = &self.report(&[])["products"][0];
        ["tests_run", "tests_skippable"].map(|name| savings[name].clone())
    }

    #[track_caller]
    fn shows(&self, path: &str, text: &str) {
        let page = Request::get(&self.sidecar, path).send().ok().body;
        assert!(page.contains(text), "no {text} in {page}");
    }
}

fn only_results_count_as_run_or_checked(database: &str) {
    let lab = Lab::new(database);
    let first = lab.select(false);
    assert_eq!(lab.run_and_checked(), [0, 0]);
    lab.enter(&first, "a", PASS);
    let nightly = lab.select(true);
    assert_eq!(lab.run_and_checked(), [2, 0]);
    lab.shows("/", "no full run has checked yet");
    lab.shows("/metrics", r#"testsieve_tests_run{product="gateway"} 2"#);

    lab.enter(&nightly, "a", ["PASS", "SKIP"]);
    assert_eq!(lab.run_and_checked(), [3, 1]);
    lab.enter(&nightly, "a", PASS);
    assert_eq!(lab.run_and_checked(), [4, 2], "a retry is no further test");
    lab.enter(&lab.select(true), "a", PASS);
    assert_eq!(lab.run_and_checked(), [6, 4], "the next night checks the same build again");
    lab.shows("/", "in 4 checked skips");
}

#[test]
fn a_nightly_whose_set_up_fails_checks_nothing() {
    let project = Firmware::new().project;
    project.append("testsieve.toml", "[run]\nset-up = [{ run = 'test ! -e ~/broken' }]\n");
    project.commit("Set up");
    project.sh("testsieve build -p gateway; testsieve run -p gateway; touch ~/broken");
    assert_ne!(project.testsieve(&["run", "-p", "gateway", "--all"]).code, Some(0));
    project.testsieve(&["report"]).ok().says("No full run has checked").says("0 of 2");
}

fn an_older_ledger_is_counted_again(database: &str) {
    let lab = Lab::new(database);
    lab.enter(&lab.select(false), "a", PASS);
    lab.select(true);
    // The second row stands for a day that has been pruned.
    tamper(
        database,
        "UPDATE days SET tests_run = 4, tests_skippable = 2; INSERT INTO days VALUES (1, 'gateway', 1, 100, 0, 10, 0, 0)",
    );
    assert_eq!(lab.run_and_checked(), [104, 12]);
    tamper(database, include_str!("../../crates/store/migrations/0008_count_results.sql"));
    assert_eq!(lab.run_and_checked(), [102, 10]);
}

fn a_revoked_pass_is_shown_as_revoked_everywhere(database: &str) {
    let lab = Lab::new(database);
    let states = || names(&lab.report(&[])["revisions"][0]["sets"], "state");
    let passed = lab.select(false);
    lab.enter(&passed, "a", PASS);
    let (skipped, late) = (lab.select(false), lab.select(false));
    let nightly = lab.select(true);
    lab.enter(&late, "b", ["PASS", "SKIP"]);
    assert_eq!(names(&lab.report(&["--selection", &skipped])["tests"], "state"), ["skipped"; 2]);

    lab.client
        .testsieve(&["revoke", "--rig", "a", "--since", "1h", "--reason", "loose cable"])
        .ok();
    // It began before the revocation.
    lab.enter(&nightly, "a", RADIO_FAILS);
    for (id, field, text) in
        [(&passed, "revoked", "Its pass"), (&skipped, "proof_revoked", "Its proof")]
    {
        let report = lab.report(&["--selection", id]);
        assert_eq!(names(&report["tests"], "state"), ["owed"; 2]);
        assert_eq!(names(&report["tests"], field), ["rig a: loose cable"; 2]);
        assert_eq!(lab.report(&["--selection", id])["sets"][1]["revoked"], 1);
        let text = format!("{text} is revoked: rig a: loose cable");
        lab.shows(&format!("/selection?id={id}&set=power"), &text);
        lab.client.testsieve(&["report", "--selection", id]).ok().says(&text);
    }
    assert_eq!(names(&lab.report(&["--selection", &late])["tests"], "state"), ["owed", "passed"]);
    assert_eq!(states(), ["owed", "failed"]);
    lab.shows("/", "1 failed, 1 revoked");
    lab.shows("/test?name=Tests.Power.Works", "rig a: loose cable");
    let results = lab.report(&["--test", "Tests.Radio.Works"])["results"].take();
    let revoked: Vec<bool> =
        results.as_array().unwrap().iter().map(|own| own["revoked"].is_string()).collect();
    assert_eq!(revoked, [false, false, true], "a failure and a skip stay what they are");

    let repaired = lab.select(true);
    lab.enter(&repaired, "a", PASS);
    assert_eq!(states(), ["passed"; 2]);
}

#[test]
fn a_case_on_two_boards_is_not_flaky_and_its_failure_still_counts() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    firmware.test(&sidecar, PASS);
    let client = sidecar.serving(&firmware.project);
    client.write(
        "../boards.xml",
        r#"<testsuites><testsuite name="a"><testcase name="Works"/></testsuite>
        <testsuite name="b"><testcase name="Works"><failure/></testcase></testsuite></testsuites>"#,
    );
    client.testsieve(&["history", "import", "../boards.xml", "--product", "gateway"]).ok();
    for (test, status) in [("Works [a]", "stable"), ("Works [b]", "failing")] {
        let report = client.testsieve(&["report", "--test", test, "--format", "json"]).ok().json();
        assert_eq!(report["status"], status);
    }
    assert_eq!(firmware.owed(&sidecar), BOTH);
}
