//! What `doctor` concludes from observed runs.

use serde_json::{Value, json};
use testsieve_test_support::{Project, Sidecar, names};

use crate::projects::*;

const READING_SUITE: &str = "*** Settings ***\nLibrary    OperatingSystem\n\
    *** Test Cases ***\nBoots\n    Get File    ${CURDIR}/../rig/board.txt\n";

/// The tests read `rig/board.txt`, and nothing uses `lint.sh`.
fn with_history() -> Project {
    let project = scripted("cc -MD main.c -o out/fw.elf", "", r#"["out/fw.elf"]"#);
    project.write("tests/boot.robot", READING_SUITE);
    project.write("rig/board.txt", "red\n");
    project.commit("Read the board");
    for files in ["lint.sh README.md", "lint.sh main.c", "lint.sh rig/board.txt"] {
        project.sh(&format!("for file in {files}; do echo >> $file; done"));
        project.commit("Change");
    }
    project
}

fn observed() -> Project {
    let project = with_history();
    project.build("p");
    project.test("p");
    project
}

fn examine(project: &Project) -> Value {
    doctor(project, &["--no-build"], 0)
}

fn says(project: &Project, text: &str) {
    project.testsieve(&["doctor", "--no-build"]).ok().says(text);
}

#[test]
fn a_file_that_the_tests_used_is_claimed() {
    let project = with_history();
    project.build("p");
    assert_complains(&examine(&project), "unclaimed", "no test run has been observed yet");
    project.test("p");
    let report = examine(&project);
    assert_eq!(names(&report["unclaimed"], "path"), ["lint.sh"]);
    assert_eq!(report["observe"], json!({ "commits": 4, "with_unclaimed": 3, "spared": 1 }));
    says(&project, "testsieve sees nothing against that");

    project.write("tests/new.robot", SUITE);
    says(&project, "not observed for every product: tests/new.robot");
    project.sh("git rm -q tests/boot.robot");
    assert_eq!(names(&examine(&project)["unclaimed"], "path"), ["lint.sh", "rig/board.txt"]);
}

#[test]
fn the_sidecar_knows_what_another_checkout_observed() {
    let project = with_history();
    let sidecar = Sidecar::start(&project);
    let project = sidecar.serving(&project);
    project.build("p");
    project.test("p");
    project.sh("rm -r .git/testsieve/coverage");
    says(&project, "every suite has been observed");
}

#[test]
fn a_pipeline_that_names_an_unclaimed_file_speaks_against_observing() {
    let project = observed();
    project.write("flash.sh", "true\n");
    project.write("Jenkinsfile", "node { sh './flash.sh && testsieve run' }\n");
    project.commit("Flash first");
    says(&project, "Jenkinsfile names the unclaimed flash.sh");
    assert!(complaints(&examine(&project), "observe").is_empty(), "the default is safe");

    project.replace("testsieve.toml", "[products", "unclaimed = 'observe'\n[products");
    assert_complains(&examine(&project), "observe", "a pipeline names unclaimed files");

    project.append("testsieve.toml", "[run]\nset-up = [{ run = 'sh flash.sh' }]\n");
    project.write("Jenkinsfile", "node { sh 'testsieve run' }\n");
    let report = examine(&project);
    assert_eq!(
        [complaints(&report, "observe"), complaints(&report, "unclaimed")].concat(),
        [""; 0]
    );
    says(&project, "has set-up steps");
}

#[test]
fn the_setting_is_of_no_use_before_a_run_is_observed() {
    let project = with_history();
    project.replace("testsieve.toml", "[products", "unclaimed = 'observe'\n[products");
    assert_complains(&examine(&project), "observe", "passes that were not observed");
}

#[test]
fn an_input_that_voids_every_pass_is_named_until_it_is_exempt() {
    let project = with_history();
    project.append("tests/boot.robot", "    Log    ${PORT}\n");
    project.build("p");
    let output = project.run_robot("p", &[], &["--variable", "PORT:4711"]);
    project.testsieve(&["record", "--product", "p", &output]).ok();
    let report = examine(&project);
    assert_eq!(report["volatile"], json!(["PORT"]));
    assert_complains(&report, "volatile", "under [tests]: volatile = [");
    project.append("testsieve.toml", "[tests]\nvolatile = ['PORT']\n");
    assert_eq!(examine(&project)["volatile"], json!([]));
}
