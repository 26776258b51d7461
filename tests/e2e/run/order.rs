//! `after`, and Robot's order prefixes.

use serde_json::json;
use testsieve_test_support::{Project, Sidecar, names};

use super::{journal, merged, project, run, states};
use crate::fixture::NONE;

const AFTER: &str = "[test-sets.radio]\nafter = ['setup']\n";
const RIGS: &str = "[rigs.left]\n[rigs.right]\n[run]\nrigs = ['left', 'right']\n";

fn notes(name: &str) -> String {
    format!("TESTS\n{name}\n  Note  {name}")
}

/// File order is the wrong one.
fn provisioned(config: &str) -> Project {
    let [other, radio, setup] = ["Other", "Radio", "Setup"].map(notes);
    project(config, &[("other/a", &other), ("radio/a", &radio), ("setup/a", &setup)])
}

/// What has run since the last call.
fn ran(project: &Project) -> Vec<String> {
    let lines = journal(project);
    project.sh("rm -f ~/journal");
    lines
}

fn own_names(tests: &serde_json::Value) -> Vec<String> {
    names(tests, "test").iter().map(|name| name.rsplit('.').next().unwrap().into()).collect()
}

#[test]
fn a_predecessor_with_a_pass_runs_first_and_only_for_its_follower() {
    let project = provisioned(AFTER);
    project.test("p");
    assert_eq!(ran(&project), ["Other", "Setup", "Radio"]);
    assert_eq!(project.owed_sets("p"), NONE);
    assert_eq!(names(&project.select("p", &["--set", "radio"])["sets"], "name"), ["radio"]);

    project.append("tests/radio/a.robot", "  No Operation\n");
    project.commit("Edit");
    for options in [&[][..], &["--set", "radio"], &["--set", "radio", "--strategy", "ranking"]] {
        let selection = project.select("p", options);
        assert_eq!(selection["fallback"], json!(null));
        assert_eq!(selection["test_sets"], json!(["setup", "radio"]));
        assert_eq!(own_names(&selection["run"]), ["Setup", "Radio"]);
        assert_eq!(selection["run"][0]["reasons"], json!([{ "kind": "after", "detail": "radio" }]));
    }
    assert_eq!(project.select("p", &["--split", "2"])["rigs"], json!([["setup", "radio"]]));
    let offline = project.select("p", &["--set", "radio", "--build", "missing.xml"]);
    assert!(offline["fallback"].is_string());
    assert_eq!(own_names(&offline["run"]), ["Setup", "Radio"]);
    // An audit asks only what lacks a pass.
    let audit = project.testsieve(&["verify", "-p", "p", "--set", "radio"]).exits(1);
    assert!(
        !audit.stdout.contains("Setup") && !audit.stderr.contains("does not list"),
        "{audit:?}"
    );

    run(&project, &["--set", "radio"]).ok();
    assert_eq!(ran(&project), ["Setup", "Radio"]);
    assert_eq!(project.owed_sets("p"), NONE);
}

#[test]
fn a_budget_runs_or_defers_a_follower_with_its_predecessor() {
    let rules = "[strategies.radio]\nfirst = [{ tags = ['radio'] }]\nonly = true\n";
    let project = provisioned(&format!("{AFTER}{rules}"));
    project.test("p");
    project.append("tests/radio/a.robot", "  No Operation\n");
    let waiting = project.select("p", &["--strategy", "radio"]);
    assert_eq!(
        (&waiting["run"], own_names(&waiting["deferred"])),
        (&json!([]), vec!["Radio".into()])
    );
    assert_eq!(own_names(&waiting["skip"]), ["Other", "Setup"]);

    project.append("tests/radio/a.robot", "  [Tags]  radio\n");
    assert_eq!(own_names(&project.select("p", &["--budget", "99%"])["run"]), NONE);
    project.append("tests/setup/a.robot", "  No Operation\n");
    let running = project.select("p", &["--strategy", "radio"]);
    assert_eq!(own_names(&running["run"]), ["Setup", "Radio"]);
    assert_eq!(running["deferred"], json!([]));
}

#[test]
fn a_request_by_revision_gets_the_predecessors_too() {
    let project = provisioned(AFTER);
    let sidecar = Sidecar::start(&project);
    let served = sidecar.serving(&project);
    served.build("p");
    for revision in [project.sh("git rev-parse HEAD").stdout.trim(), &"a".repeat(40)] {
        let body = json!({ "product": "p", "revision": revision, "test_sets": ["radio", "other"] });
        let curl = format!("curl -fsS -d '{body}' $TESTSIEVE_SERVER/v1/selections");
        let mut sets = names(&served.sh(&curl).json()["test_sets"], "");
        sets.retain(|set| set != "other");
        assert_eq!(sets, ["setup", "radio"]);
    }
}

#[test]
fn a_product_and_the_hook_follow_after_through_other_sets() {
    let chain = "[test-sets.other]\nafter = ['radio']\n";
    let project = provisioned(&format!("test-sets = ['other']\n{AFTER}{chain}"));
    assert_eq!(project.owed_sets("p"), ["setup", "radio", "other"]);
    let xml = project.outside("build.xml");
    project.testsieve(&["build", "-p", "p", "-o", &xml]).ok();
    assert!(project.read(&xml).contains(r#"<set name="other" after="1 2""#));

    project.append("tests/setup/a.robot", "  No Operation\n");
    project.sh("git add -A");
    let affected = project.testsieve(&["affected", "--format", "json"]).ok().json();
    assert_eq!(affected["products"][0]["test_sets"], json!(["other", "radio", "setup"]));
}

#[test]
fn a_wrong_name_or_a_circle_is_refused_with_its_line() {
    let project = provisioned(AFTER);
    let select = || project.testsieve(&["select", "-p", "p"]).exits(2);
    project.replace("testsieve.toml", "'setup'", "'setpu'");
    select().says("testsieve.toml:8: unknown test set `setpu`; did you mean `setup`?");
    project.replace("testsieve.toml", "'setpu']", "'setup']\n[test-sets.setup]\nafter = ['radio']");
    select().says("testsieve.toml:8: ").says("`radio` after `setup` after `radio`");
}

#[test]
fn folders_move_whole_and_those_that_need_each_other_are_named() {
    let config = "[test-sets.radio]\npaths = ['tests/a/radio.robot']\nafter = ['b']\n";
    let [first, radio, setup] = ["First", "Radio", "Setup"].map(notes);
    let project = project(config, &[("a/first", &first), ("a/radio", &radio), ("b/a", &setup)]);
    project.test("p");
    assert_eq!(ran(&project), ["Setup", "First", "Radio"]);

    project.append("testsieve.toml", "[test-sets.b]\nafter = ['a']\n");
    let selected = project.testsieve(&["select", "-p", "p", "--all", "--format", "robot"]).ok();
    selected.says("tests/a/radio.robot may run before the set `b`");
}

#[test]
fn each_rig_runs_the_predecessor_before_its_followers() {
    let setup = "TESTS\nSetup\n  Set Global Variable  ${READY}  ${TESTSIEVE_RIG}";
    let meets = |own: &str, other: &str| {
        format!("TESTS\n{own}\n  Note  ready  ${{READY}}\n  Signal  {own}\n  Wait For  {other}")
    };
    let suites =
        [("radio/a", &*meets("A", "B")), ("radio/b", &meets("B", "A")), ("setup/a", setup)];
    let project = project(&format!("{AFTER}{RIGS}"), &suites);
    assert_eq!(states(&run(&project, &[]).ok()), ["Setup passed", "A passed", "B passed"]);
    let mut lines = ran(&project);
    lines.sort();
    assert_eq!(lines[..2], ["ready left", "ready right"]);
    assert_eq!(merged(&project).len(), 3);
    assert_eq!(project.owed_sets("p"), NONE);
}

#[test]
fn a_follower_waits_for_a_retry_and_stays_owed_without_one() {
    let suites = [("radio/a", &*notes("Radio")), ("setup/a", "TESTS\nSetup\n  Fail Once  x")];
    let project = project(AFTER, &suites);
    let failed = run(&project, &[]).exits(1).says("tests/setup/a.robot, which has to run first");
    assert_eq!(states(&failed), ["Setup failed real", "Radio not-run"]);
    assert_eq!(ran(&project), ["tried x"]);
    assert_eq!(project.owed_sets("p"), ["setup", "radio"]);

    project.sh("rm ~/x");
    let retried = run(&project, &["--retries", "1"]).ok();
    assert_eq!(states(&retried), ["Setup passed transient", "Radio passed"]);
    assert_eq!(ran(&project), ["tried x", "tried x", "Radio"]);
}

#[test]
fn the_ranking_keeps_numbered_siblings_in_order() {
    let slow = format!("{}\n  Sleep  0.5", notes("First"));
    let fails = |name: &str| format!("{}\n  Fail  always", notes(name));
    let suites = [
        ("a/plain", &*notes("Plain")),
        ("b/01__first/slow", &slow),
        ("b/02__second", &notes("Second")),
        ("b/03__third", &fails("Third")),
    ];
    let project = project("", &suites);
    project.testsieve(&["record", "-p", "p", &project.run_robot("p", &[], &[])]);
    ran(&project);
    // The failure still pulls its folder forward.
    let (ranked, expected) =
        (["--all", "--strategy", "ranking"], ["First", "Second", "Third", "Plain"]);
    assert_eq!(own_names(&project.select("p", &ranked)["run"]), expected);
    project.run_robot("p", &ranked, &[]);
    assert_eq!(ran(&project), expected);
    run(&project, &ranked).exits(1);
    assert_eq!(ran(&project), expected);
    let cheapest = own_names(&project.select("p", &["--all", "--strategy", "cheapest"])["run"]);
    assert_eq!(cheapest[3], "First");
}

#[test]
fn a_follower_counts_with_what_its_predecessors_need_in_their_other_sets() {
    let sets = "[test-sets.both]\npaths = ['tests/setup']\nafter = ['other']\n[test-sets.setup]\n";
    let project = provisioned(&format!("{AFTER}{sets}"));
    project.test("p");
    assert_eq!(project.owed_sets("p"), NONE);
    project.append("tests/other/a.robot", "  No Operation\n");
    project.commit("Edit");
    assert_eq!(
        own_names(&project.select("p", &["--set", "radio"])["run"]),
        ["Other", "Setup", "Radio"]
    );
}
