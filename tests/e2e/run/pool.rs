use super::{journal, merged, project, run, states};
use crate::fixture::NONE;

const TWO_RIGS: &str = "[rigs.left]\nvariables = { PORT = 1 }\n[rigs.right]\nvariables = { PORT = 2 }\nhas = ['Attenuator']
    [run]\nrigs = ['left', 'right']\n";

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[test]
fn rigs_work_side_by_side_with_their_own_variables() {
    let meets = |own: &str, other: &str| {
        format!(
            "TESTS\n{own}\n  Note  ${{TESTSIEVE_RIG}}  ${{TESTSIEVE_WORKER}}  ${{PORT}}\n  Signal  {own}\n  Wait For  {other}\n  Log  <img src=\"shot.png\">  html=True"
        )
    };
    let steps = "rig-set-up = [{ run = 'echo flash $PORT $PRODUCT >> ~/journal' }]";
    let project =
        project(&format!("{TWO_RIGS}{steps}"), &[("a", &meets("A", "B")), ("b", &meets("B", "A"))]);
    run(&project, &[]).ok();
    assert_eq!(sorted(journal(&project))[..4], ["flash 1 p", "flash 2 p", "left 0 1", "right 1 2"]);
    assert_eq!(merged(&project), ["A PASS", "B PASS"]);
    assert!(project.read("results/output.xml").contains("attempts/worker-1/shot.png"));
    assert_eq!(project.owed_sets("p"), NONE);

    project
        .testsieve(&["revoke", "--rig", "left", "--since", "1h", "--reason", "loose cable"])
        .ok();
    assert_eq!(project.owed_sets("p").len(), 1);
}

#[test]
fn long_suites_go_first() {
    let sleeps = |name: &str, seconds: f64| format!("TESTS\n{name}\n  Sleep  {seconds}");
    let project = project(
        "",
        &[("a", &sleeps("A", 0.0)), ("b", &sleeps("B", 0.5)), ("c", &sleeps("C", 1.0))],
    );
    run(&project, &[]).ok();
    let ran = run(&project, &["--all", "--workers", "2"]).ok().json();
    assert_eq!(ran["run"]["tests"][0]["attempts"][0]["attempt"], 3);
}

#[test]
fn tests_with_an_exclusive_resource_never_overlap() {
    let tagged = "TESTS\nT\n  [Tags]  testsieve:exclusive:Base Station\n  Hold  station";
    let config = "[test-sets.c]\nexclusive = ['base_station']\n[run]\nworkers = 3";
    let project =
        project(config, &[("a", tagged), ("b", tagged), ("c", "TESTS\nT\n  Hold  station")]);
    let ran = run(&project, &[]).ok().json();
    let timeline = ran["run"]["timeline"].as_array().unwrap().iter();
    let runs: Vec<_> = timeline.filter(|span| span["kind"] == "robot").collect();
    assert!(
        runs.len() == 3
            && runs.windows(2).all(|pair| pair[0]["to"].as_f64() <= pair[1]["from"].as_f64())
    );
}

#[test]
fn a_test_goes_to_a_rig_that_has_what_it_needs() {
    let needs = |what: &str| {
        format!("TESTS\n{what}\n  [Tags]  testsieve:needs:{what}\n  Note  ${{TESTSIEVE_RIG}}")
    };
    let project = project(TWO_RIGS, &[("a", &needs("attenuator")), ("b", &needs("oven"))]);
    let ran = run(&project, &[]).exits(3).says("no rig has oven");
    assert_eq!(states(&ran), ["attenuator passed", "oven not-run"]);
    assert_eq!(journal(&project), ["right"]);
}

#[test]
fn a_rig_whose_set_up_fails_leaves_its_work_to_the_others() {
    let steps = "rig-set-up = [{ run = 'if [ $PORT = 1 ]; then touch ~/tried; echo no device; sleep 600; fi', timeout = '2s' }]
        rig-tear-down = [{ run = 'echo off $PORT >> ~/journal' }]";
    let suite = "TESTS\nT\n  Wait For  tried\n  Note  ${TESTSIEVE_RIG}";
    let project = project(&format!("{TWO_RIGS}{steps}"), &[("a", suite), ("b", suite)]);
    run(&project, &[])
        .ok()
        .says("left leaves the pool: the set-up")
        .says("took longer than 2s\n  no device");
    assert_eq!(sorted(journal(&project))[..4], ["off 1", "off 2", "right", "right"]);
    assert_eq!(project.owed_sets("p"), NONE);
}

#[test]
fn a_failure_on_a_rig_that_broke_is_a_rig_fault() {
    let config = format!("{TWO_RIGS}health-check = [{{ run = '! test -e ~/broke-$PORT' }}]");
    let breaks = "TESTS\nT\n  Run Keyword If  not os.path.exists('%{HOME}/first')  Signal  broke-${PORT}\n  Fail Once  first";
    let project = project(&config, &[("a", breaks)]);
    let ran =
        run(&project, &["--max-failures", "1"]).ok().says("leaves the pool: the health check");
    assert_eq!(states(&ran), ["T passed rig-fault"]);
    assert_eq!(project.select("p", &[])["run"][0]["status"], "stable");

    project.sh("touch ~/broke-1 ~/broke-2");
    assert_eq!(states(&run(&project, &[]).exits(3).says("no rig was left")), ["T not-run"]);
}

#[test]
fn a_rig_fault_in_a_full_run_is_no_escape_and_fails_no_set() {
    let config = format!("{TWO_RIGS}health-check = [{{ run = '! test -e ~/broke-$PORT' }}]");
    let breaks = "TESTS\nT\n  Run Keyword If  not os.path.exists('%{HOME}/first')  Signal  broke-${PORT}\n  Fail Once  first";
    let project = project(&config, &[("a", breaks)]);
    let sidecar = testsieve_test_support::Sidecar::start(&project);
    let project = sidecar.serving(&project);
    project.sh("touch ~/first");
    run(&project, &[]).ok();
    project.sh("rm ~/first");
    let ran = run(&project, &["--all"]).ok();
    assert_eq!(states(&ran), ["T passed rig-fault"]);
    assert!(!ran.stderr.contains("escape"), "{}", ran.stderr);

    let report = |options: &[&str]| {
        project.testsieve(&[&["report", "--format", "json"], options].concat()).ok().json()
    };
    assert_eq!(report(&[])["escapes"], serde_json::json!([]));
    let shown = report(&["--selection", ran.json()["selection"]["id"].as_str().unwrap()]);
    assert_eq!(
        (&shown["sets"][0]["failed"], &shown["tests"][0]["state"]),
        (&0.into(), &"passed".into())
    );
}

#[test]
fn tear_down_follows_a_failed_set_up() {
    let steps = "[run]\nset-up = [{ run = 'exit 7' }, { run = 'echo late >> ~/journal' }]
        tear-down = [{ run = 'false' }, { run = 'echo down >> ~/journal' }]";
    let project = project(steps, &[("a", "TESTS\nT\n  Note  ran")]);
    assert_eq!(states(&run(&project, &[]).exits(3).says("exit status: 7")), ["T not-run"]);
    assert_eq!(journal(&project), ["down"]);
}

#[test]
fn a_shared_setup_runs_once_on_each_rig() {
    let suite = "TESTS\nT\n  No Operation";
    let project = project(
        TWO_RIGS,
        &[
            ("__init__", "Suite Setup  Note  boot"),
            ("a", suite),
            ("b", suite),
            ("c", suite),
            ("d", suite),
        ],
    );
    run(&project, &[]).ok();
    assert_eq!(journal(&project), ["boot", "boot"]);
    assert_eq!(project.owed_sets("p"), NONE);
}

#[test]
fn a_rig_cannot_override_the_fingerprint() {
    let project = project(
        "[rigs.left]\nvariables = { product = 'other' }",
        &[("a", "TESTS\nT\n  No Operation")],
    );
    run(&project, &["--rig", "left"]).exits(2).says("part of the fingerprint");
    run(&project, &["--rig", "lefty"]).exits(2).says("did you mean `left`?");
}

#[test]
fn suites_can_share_one_process() {
    let suites = [
        ("a", "TESTS\nT\n  Set Global Variable  ${LEFT}  over"),
        ("b", "TESTS\nT\n  Note  ${LEFT}"),
    ];
    let project = project("[run]\none-process = true", &suites);
    run(&project, &[]).ok();
    assert_eq!(journal(&project), ["over"]);
}
