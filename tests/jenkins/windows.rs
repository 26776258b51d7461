//! Agents on which `isUnix()` is false. The stub's `bat` starts this machine's programs.

use testsieve_test_support::Project;

use crate::controller::{Controller, example};
use crate::firmware::{
    self, SETS, folder_with_program, on_rig, served, with_token, without_testsieve,
};

/// `cmd /C LINE`, for the lines that these tests give it.
const CMD: &str = r#"[ "$1" = /C ] && [ $# = 2 ] || exit 99
exec sh -c "$(printf %s "$2" | sed 's/^type nul/:/; s/ & /; /g; s/%\([A-Z_]*\)%/${\1}/g')""#;

fn variables(project: &Project) -> [(&'static str, String); 3] {
    let path = project.sh(r#"printf %s "$PATH""#).stdout;
    let folder = folder_with_program(project, "cmd", CMD).display().to_string();
    [("OS", "Windows_NT".into()), ("PATH", format!("{folder}:{path}")), ("TEMP", folder)]
}

pub fn on_windows(project: &Project) -> Project {
    variables(project).iter().fold(project.clone(), |it, (name, value)| it.with_env(name, value))
}

#[test]
fn the_scripted_pipeline_selects_and_falls_back() {
    let (_sidecar, project) = served(&firmware::repository());
    let project = on_windows(&project);
    let mut jenkins = Controller::start(&project);
    let mut build =
        |project: &Project| jenkins.run("job", project, &example("scripted.Jenkinsfile"));
    let first = build(&project).ok().has("passed", &SETS).ran_tests(3);
    assert!(first.scripts.iter().all(|script| script.starts_with("@echo off")));
    build(&project).ok().has("skipped", &SETS);

    // The last build's record is still in the workspace.
    let unrecorded = build(&without_testsieve(&project)).ok().says("runs unrecorded");
    let unrecorded = unrecorded.has("passed", &["gateway: all tests"]).ran_tests(3);
    assert_eq!(unrecorded.reports.concat().matches("<testcase ").count(), 3);
    assert_eq!(project.sh("find ../jenkins/agents/build -name dep.xml").stdout, "");

    project.replace("main.c", " boot", "");
    project.commit("Break the boot");
    build(&project).ends("FAILURE").has("failed", &SETS[..1]);
    build(&without_testsieve(&project)).ends("FAILURE").ran_tests(3);
}

#[test]
fn a_build_on_windows_serves_a_rig_with_a_shell() {
    let (_sidecar, project) = served(&firmware::repository());
    let mut jenkins = Controller::start(&project);
    jenkins.agents.insert("windows", variables(&project).into());
    let first = jenkins.run("job", &project, &example("windows.Jenkinsfile")).ok().ran_tests(3);
    assert!(first.scripts[0].starts_with('@') && first.scripts.last().unwrap().starts_with("#!"));
    jenkins.run("job", &project, &example("windows.Jenkinsfile")).ok().ran_tests(0);
}

#[test]
fn a_failed_build_runs_once_and_what_cmd_cannot_take_is_refused() {
    let project = with_token(&on_windows(&firmware::repository()));
    let mut jenkins = Controller::start(&project);
    let failing = on_rig("testsieveBuild product: 'gateway', command: 'echo compiling & exit 3'");
    for agent in [project.clone(), without_testsieve(&project)] {
        let failed = jenkins.run("job", &agent, &failing).ends("FAILURE").says("exit code 3");
        assert_eq!(failed.log.matches("compiling").count(), 1);
    }
    for (steps, message) in [
        (r"testsieveBuild product: 'gateway', command: 'make\nmake'", "is one line"),
        ("testsieveBuild product: 'gateway', command: 'make', output: 'tests/*'", "no file name"),
        ("testsieveBuild product: 'gateway', command: 'make', output: 'tests'", "cannot remove"),
        ("testsieveRun(job + [robotOptions: ['--doc=' + 'a' * 8000]])", "too long for Windows"),
    ] {
        jenkins.run("job", &project, &on_rig(steps)).ends("FAILURE").says(message);
    }
}
