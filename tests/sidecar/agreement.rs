//! The pages say what the run said.

use testsieve_test_support::browser::Browser;

use crate::http::Request;
use crate::{on_both_databases, valve};

const SUITES: [(&str, &str); 3] = [
    ("antenna", "Tunes\n  No Operation\nScans\n  Skip  No antenna"),
    ("roaming", "Roams\n  Fail  The second station is away"),
    (
        "joining",
        "Joins\n  IF  $PRODUCT == 'sensor'\n    ${first} =  Run And Return Rc  mkdir ~/tried\n    Should Not Be Equal  ${first}  ${0}\n  END",
    ),
];
const SETTINGS: &str = r#"
[run]
retries = 1
rig-set-up = [{ run = "sleep 2" }]

[[quarantine]]
test = "Roams"
until = 2999-01-01
reason = "repair"
"#;

on_both_databases!(each_result_has_the_runs_word_and_rig_time_has_the_steps);

fn each_result_has_the_runs_word_and_rig_time_has_the_steps(database: &str) {
    let (project, sidecar) = valve::served(Some(database));
    for (name, tests) in SUITES {
        let head = "*** Settings ***\nLibrary  OperatingSystem\n*** Test Cases ***";
        project.write(&format!("tests/{name}.robot"), format!("{head}\n{tests}\n"));
    }
    project.append("testsieve.toml", SETTINGS);
    project.commit("Add the radio");
    project.build("sensor");
    let run = project.sh("testsieve run -p sensor --format json").json();
    let figures = || Request::get(&sidecar, "/v1/report").send().json();
    let spent = figures()["products"][0]["seconds_spent"].as_f64().unwrap();
    assert!(spent > 2.0 && spent <= run["run"]["seconds"].as_f64().unwrap(), "{spent}, {run}");
    valve::run(&project, "gateway", 0);

    let browser = Browser::start();
    browser.open(&sidecar.url);
    let today = figures()["days"][0]["day"].as_str().unwrap().to_owned();
    browser.shows(&["! failed in quarantine", "! passed on retry", &format!("since {today}")]);
    browser.lacks(&["✗"]);
    browser.open(&format!(
        "{}/selection?id={}",
        sidecar.url,
        run["selection"]["id"].as_str().unwrap()
    ));
    for (test, word) in [
        ("Tunes", "✓ passed"),
        ("Scans", "skipped by Robot"),
        ("Roams", "failed in quarantine"),
        ("Joins", "passed on retry"),
    ] {
        assert!(browser.row(test).contains(word), "{}", browser.row(test));
    }

    browser.open(&format!("{}/test?name=joins", sidecar.url));
    browser.shows(&["gateway: ", "sensor: flaky", "Product\nsensor", "local"]);
    browser.lacks(&["(none)"]);
}

#[test]
fn a_skip_of_everything_saves_the_flashing_and_its_proof_leads_to_the_test() {
    let (project, sidecar) = valve::served(None);
    project.append("testsieve.toml", "[run]\nrig-set-up = [{ run = 'sleep 2' }]\n");
    project.commit("Flash");
    valve::run(&project, "gateway", 0);
    project.commit("Change nothing");
    valve::run(&project, "gateway", 0);
    let figures = Request::get(&sidecar, "/v1/report").send().json();
    assert!(figures["products"][0]["seconds_saved"].as_f64().unwrap() > 2.0, "{figures}");

    let browser = Browser::start();
    browser.open(&sidecar.url);
    browser.click("(//a[span[contains(., 'skipped')]])[2]");
    browser.shows(&["Tests of valve", "rig local"]);
    browser.click("//tr[th[contains(., 'Überprüfen')]]//a[starts-with(., 'Passed')]");
    browser.shows(&["Flash"]);
    let chosen = browser.ask("document.querySelector(':target th').innerText");
    assert_eq!(chosen, "Tests.Valve.Überprüfen");

    let today = figures["days"][0]["day"].as_str().unwrap();
    let compare = format!("/v1/report/comparison?before=2020-01-01&after={today}..2999-01-01");
    project
        .sh("testsieve run -p gateway --all; testsieve build -p gateway; testsieve run -p gateway");
    assert_eq!(Request::get(&sidecar, &compare).send().json()["counts"][1], 2);
}

#[test]
fn the_runs_report_shows_failed_fixtures_the_revision_and_the_values_of_a_loop() {
    let project = valve::project();
    project.write(
        "tests/heater.robot",
        "*** Settings ***\nSuite Setup  Warm Up\nSuite Teardown  Fail  The fan is stuck
*** Test Cases ***\nHeats\n  No Operation
*** Keywords ***\nWarm Up\n  FOR  ${degrees}  IN  20  90\n    Should Be True  ${degrees} < 80\n  END\n",
    );
    let revision = project.commit("Add the heater");
    valve::run(&project, "gateway", 1);

    let browser = Browser::start();
    browser.become_a_phone_in_dark_mode();
    browser.open(&format!("file://{}/results/testsieve.html", project.root.display()));
    browser.shows(&[
        &format!("Revision {revision:.12} Add the heater"),
        "It began on 20",
        "Failed suite setups and teardowns",
        "Warm Up",
        "${degrees} = 90",
        "The fan is stuck",
    ]);
    assert_eq!(browser.beyond_the_screen(), [""; 0]);
}
