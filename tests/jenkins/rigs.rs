//! The library runs tests through `testsieve run`, with its rigs, steps and retries.

use serde_json::json;
use testsieve_test_support::{Project, Sidecar};

use crate::controller::{Controller, example};
use crate::firmware::{self, SETS, on_rig, path_with, served, with_token, without_testsieve};

const STAGES: &str = "testsieveStages(testsieveSelect(job + [rigs: 1]))";

fn configured(config: &str, files: &[(&str, &str)]) -> (Sidecar, Project) {
    let project = firmware::repository();
    project.append("testsieve.toml", config);
    files.iter().for_each(|(path, content)| project.write(path, content));
    project.sh("find . -name '*.sh' -exec chmod +x {} +");
    project.commit("Configure");
    let (sidecar, project) = served(&project);
    (sidecar, with_token(&project))
}

#[test]
fn each_locked_board_is_flashed_and_the_flashing_counts_for_its_tests() {
    let config = r#"[rigs.left]
variables = { PORT = "port-1" }
[rigs.right]
variables = { PORT = "port-2" }
[run]
rig-set-up = [{ run = 'rigs/flash.sh "$PORT" "$FIRMWARE"' }]
"#;
    let is_flashed = "    File Should Exist    out/${PORT}\n";
    let files = ["boot", "power", "radio"]
        .map(|set| (format!("tests/{set}/checks.robot"), firmware::suite(set) + is_flashed));
    let mut files = Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)));
    files.push(("rigs/flash.sh", "#!/bin/sh\ncp \"$2\" \"out/$1\"\n"));
    let (_sidecar, project) = configured(config, &files);
    project.write(
        "testsieve.toml",
        format!("unclaimed = 'observe'\n{}", project.read("testsieve.toml")),
    );
    project.commit("Flash only in steps");
    let mut jenkins = Controller::start(&project);
    jenkins.resources = [("left", "port-1"), ("right", "port-2")]
        .map(|(name, port)| json!({ "name": name, "label": "gateway-board", "port": port }))
        .into();
    let mut build =
        |project: &Project| jenkins.run("job", project, &example("lockable-resources.Jenkinsfile"));

    let first = build(&project).ok().has("passed", &SETS).says("left: PASS").says("right: PASS");
    assert_eq!(first.locks, ["left", "right"]);
    assert!(build(&project).ok().has("skipped", &SETS).locks.is_empty());
    build(&without_testsieve(&project)).ok().has("passed", &["gateway: all tests"]).ran_tests(3);

    project.append("rigs/flash.sh", "sync\n");
    project.commit("Change the flashing");
    build(&project).ok().says("rigs/flash.sh").ran_tests(3);

    // No fallback tests whatever image the board still holds.
    project.append("rigs/flash.sh", "exit 1\n");
    project.commit("Break the flashing");
    build(&project).ends("FAILURE").has("failed", &SETS).ran_tests(0);
    build(&without_testsieve(&project)).ends("FAILURE").ran_tests(0);
}

#[test]
fn the_plan_is_made_on_the_terms_of_the_profile_whose_retries_apply() {
    let config = "[profiles.hot]\nenvironment = 'oven'\nretries = 1\nsets = ['boot', 'power']\n";
    let fails_once = "*** Settings ***\nLibrary    OperatingSystem\n*** Test Cases ***\nWarms Up
    ${is_warm} =    Run Keyword And Return Status    File Should Exist    out/warm
    Create File    out/warm\n    Should Be True    ${is_warm}\n";
    let (_sidecar, project) = configured(config, &[("tests/power/checks.robot", fails_once)]);
    let mut jenkins = Controller::start(&project);
    let with = |options: &str| on_rig(&STAGES.replace("rigs: 1", options));
    jenkins.run("job", &project, &with("selectOptions: ['--set=boot']")).ok().ran_tests(1);

    let hot = with("profile: 'hot', robotOptions: ['--variable=HEAT:80']");
    let first = jenkins.run("job", &project, &hot).ok().has("passed", &SETS[..2]);
    first.says("FAIL Tests.Power").says("PASS Tests.Power").ran_tests(3);
    jenkins.run("job", &project, &hot).ok().has("skipped", &SETS[..1]).has("passed", &SETS[1..2]);
}

#[test]
fn an_agent_is_the_rig_of_its_name_or_else_uses_the_pool() {
    let config = "[rigs.rig]\n[rigs.other]\n[run]\nrigs = ['other']\n";
    let (_sidecar, project) = configured(config, &[]);
    let mut jenkins = Controller::start(&project);
    let everything = on_rig("testsieveRun(job + [all: true])");
    jenkins.run("job", &project, &everything).ok().says("[3/3] rig: PASS");
    jenkins
        .run("job", &project, &everything.replace("'rig'", "'lab'"))
        .ok()
        .says("[3/3] other: PASS");
    let named = project.with_env("TESTSIEVE_RIG", "bench");
    jenkins.run("job", &named, &everything).ok().says("unknown rig").says("[3/3] bench: PASS");
}

#[test]
fn a_pipeline_that_knows_nothing_of_the_configured_rigs_still_selects() {
    let needy = firmware::suite("radio") + "    [Tags]    testsieve:needs:antenna\n";
    let (_sidecar, project) = configured("[rigs.desk]\n", &[("tests/radio/checks.robot", &needy)]);
    let mut jenkins = Controller::start(&project);
    let with = |options: &str| on_rig(&format!("testsieveRun(job + [junit: true, {options}])"));
    let options = "selectOptions: ['--max-age=2d', '--skip-superseded']";
    jenkins.run("job", &project, &with(options)).ok().says("rig: PASS Tests.Radio").ran_tests(3);
    let idle = jenkins.run("job", &project, &with(options)).ok().ran_tests(0);
    assert!(idle.archive.join("testsieve-results/gateway/all/output.xml").exists());
    let shadow = with("rig: 'bench', selectOptions: ['--shadow']");
    jenkins.run("job", &project, &shadow).ok().says("[3/3] bench: PASS");
    let described = with("rig: 'desk', all: true");
    jenkins.run("job", &project, &described).ends("FAILURE").says("antenna").ran_tests(2);
}

#[test]
fn each_test_is_reported_once_when_a_set_runs_in_part() {
    let (_sidecar, project) =
        configured("", &[("tests/boot/more.robot", &firmware::suite("boot"))]);
    let mut jenkins = Controller::start(&project);
    let jenkinsfile = on_rig(&STAGES.replace("rigs: 1", "junit: true"));
    jenkins.run("job", &project, &jenkinsfile).ok().ran_tests(4);
    project.append("tests/boot/more.robot", "    No Operation\n");
    project.commit("Change one suite");
    let reports = jenkins.run("job", &project, &jenkinsfile).ok().ran_tests(1).reports.concat();
    assert_eq!(
        (reports.matches("<testcase ").count(), reports.matches("<skipped ").count()),
        (4, 3)
    );
}

#[test]
fn a_run_that_breaks_off_fails_without_a_fallback() {
    let (_sidecar, project) = configured("", &[]);
    let mut jenkins = Controller::start(&project);
    let jenkinsfile = on_rig("testsieveRun(job)");
    for ending in ["exit 101", "exit 0"] {
        let impostor = format!(
            r#""$real" "$@"; [ "$1" != run ] || {{ rm testsieve-results/*/all/junit.xml; {ending}; }}"#
        );
        let crashing = project.with_env("PATH", &path_with(&project, Some(&impostor)));
        let build = jenkins.run("job", &crashing, &jenkinsfile).ends("FAILURE").says("stay owed");
        assert!(!build.log.contains("all tests run"), "{}", build.log);
    }
}

#[test]
fn a_rig_cannot_change_the_terms_of_the_plan() {
    let (_sidecar, project) = configured("", &[]);
    let steps = format!("{STAGES} {{ runTests -> runTests(environment: 'oven') }}");
    let build = Controller::start(&project).run("job", &project, &on_rig(&steps));
    build.ends("FAILURE").says("runTests takes only").ran_tests(0);
}

#[test]
fn the_archived_outputs_prove_no_more_than_the_run_did() {
    let reads = firmware::suite("radio") + "    Log    %{REGION}\n";
    let (_sidecar, project) = configured("", &[("tests/radio/checks.robot", &reads)]);
    let mut jenkins = Controller::start(&project);
    let (jenkinsfile, in_europe) =
        (on_rig("testsieveRun(job + [set: 'radio'])"), project.with_env("REGION", "eu"));
    let archive = jenkins.run("job", &in_europe, &jenkinsfile).ok().ran_tests(1).archive;
    // As `backfill` and a watched folder do.
    let merged = archive.join("testsieve-results/gateway/set-radio/output.xml");
    let figures = || project.sh("testsieve report --format json").json()["products"].take();
    let before = figures();
    let recorded = project.testsieve(&["record", "-p", "gateway", merged.to_str().unwrap()]);
    recorded.says("only those are proof");
    assert_eq!(figures(), before);
    jenkins.run("job", &in_europe, &jenkinsfile).ok().ran_tests(0);
    jenkins.run("job", &project.with_env("REGION", "us"), &jenkinsfile).ok().ran_tests(1);
}
