//! A login inside a job's address goes nowhere.

use serde_json::json;
use testsieve_test_support::Project;

use crate::firmware::*;
use crate::http::Request;
use crate::postgres::tamper;

const GIVEN: &str = "https://jenkins:hush@ci.example/job/1/?token=hush";
const KEPT: &str = "https://ci.example/job/1/";

#[track_caller]
fn assert_no_file_has_it(project: &Project) {
    assert_eq!(project.try_sh("grep -rl hush ~").exits(1).stdout, "");
}

#[test]
fn it_reaches_neither_the_ledger_nor_the_spool_nor_a_report() {
    let project = Firmware::new()
        .project
        .with_env("BUILD_URL", GIVEN)
        .with_env("TESTSIEVE_EIFFEL_PUBLISH", "1");
    project.sh("testsieve build -p gateway; testsieve run -p gateway; testsieve run -p gateway");
    for file in ["results/junit.xml", "results/testsieve.html"] {
        assert!(project.read(file).contains(KEPT), "{file}");
    }
    let output = project.run_robot("gateway", &["--all"], &[]);
    let (_, mut sidecar) = Firmware::with_sidecar();
    sidecar.process.kill().unwrap();
    sidecar.process.wait().unwrap();
    sidecar.serving(&project).testsieve(&["record", "-p", "gateway", &output]).ok();
    project.sh(&format!("grep -rq {KEPT} .git/testsieve/spool"));
    assert_no_file_has_it(&project);
}

#[test]
fn it_is_dropped_over_http_and_from_what_an_older_ledger_holds() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let id = firmware.select(&sidecar);
    let path = format!("/v1/results?job_url={}", GIVEN.replace('?', "%3F"));
    Request::post(&sidecar, &path, output(&id, PASS)).send().ok();
    let change = json!({
        "meta": { "id": "aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee", "type": "EiffelSourceChangeSubmittedEvent", "version": "3.0.0", "time": 1 },
        "data": { "gitIdentifier": { "commitId": firmware.revision, "repoUri": GIVEN } },
        "links": [],
    });
    let events = format!("{change}\n{}\n", json!({ "uri": GIVEN }));
    let taken = Request::post(&sidecar, "/v1/eiffel/events", events).send().json();
    assert_eq!(taken["set_aside"].as_array().unwrap().len(), 1);
    assert_no_file_has_it(&firmware.project);

    tamper(&firmware.database(), &format!("UPDATE outputs SET job_url = '{GIVEN}'"));
    let pages = [format!("/selection?id={id}"), "/test?name=Tests.Power.Works".into()];
    let pages = pages.map(|path| Request::get(&sidecar, &path).send().ok().body);
    for shown in pages.into_iter().chain([firmware.ask(&sidecar).ok().body]) {
        assert!(shown.contains(KEPT) && !shown.contains("hush"), "{shown}");
    }
}
