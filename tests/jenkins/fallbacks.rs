//! Whatever goes wrong with testsieve, the build runs and so do all tests.

use crate::controller::{Controller, example};
use crate::firmware::{self, SETS, on_rig, path_with, served, with_token, without_testsieve};

const EVERYTHING: [&str; 1] = ["gateway: all tests"];

/// Passes the real answer through `sed`.
fn edited_selection(edit: &str) -> String {
    format!(r#"case "$*" in *--plan*) "$real" "$@" | sed '{edit}' ;; *) exec "$real" "$@" ;; esac"#)
}

#[test]
fn everything_runs_when_the_binary_is_missing_fails_or_talks_nonsense() {
    let (_sidecar, project) = served(&firmware::repository());
    let mut jenkins = Controller::start(&project);
    let scripted = example("scripted.Jenkinsfile");
    let impostors = [
        None,
        Some("exit 101".into()),
        Some("echo '<html>'".into()),
        Some(r#"echo '{"product":"gateway","test_sets":[],"sets":[],"run":[]}'"#.into()),
        Some(edited_selection(r#"s/"test_sets":\["boot",/"test_sets":[/"#)),
        Some(edited_selection(r#"s/"rigs":.*/"rigs":[["boot"]]}/"#)),
    ];
    for (index, impostor) in impostors.iter().enumerate() {
        let broken = project.with_env("PATH", &path_with(&project, impostor.as_deref()));
        let build = jenkins.run(&format!("job-{index}"), &broken, &scripted);
        let build = build.ok().has("passed", &EVERYTHING).ran_tests(3);
        assert_eq!(build.reports.concat().matches("<testcase ").count(), 3, "{impostor:?}");
    }

    project.replace("main.c", " boot", "");
    project.commit("Break the boot");
    jenkins
        .run("job-0", &without_testsieve(&project), &scripted)
        .ends("FAILURE")
        .has("failed", &EVERYTHING);

    project.append("main.c", "not C\n");
    project.commit("Break the build");
    jenkins.run("job-0", &without_testsieve(&project), &scripted).ends("FAILURE").ran_tests(0);
}

#[test]
fn trouble_on_one_agent_or_with_the_sidecar_skips_nothing() {
    let (sidecar, project) = served(&firmware::repository());
    let mut jenkins = Controller::start(&project);
    let one_rig = example("scripted.Jenkinsfile").replace("rigs: 2", "rigs: 1");

    for impostor in [None, Some("echo nonsense"), Some("exit 1"), Some(r#""$real" --newer-option"#)]
    {
        jenkins.agents.insert("rig", [("PATH", path_with(&project, impostor))].into());
        jenkins.run("job", &project, &one_rig).ok().says("all tests have just run").ran_tests(3);
    }
    jenkins.agents.clear();
    jenkins.run("job", &project, &one_rig).ok().has("passed", &SETS);

    project.append("testsieve.toml", "not TOML\n");
    project.commit("Break the configuration");
    jenkins.run("job", &project, &one_rig).ok().says("testsieve.toml").ran_tests(3);
    project.sh("git reset -q --hard HEAD~");

    drop(sidecar);
    jenkins
        .run("job", &project, &one_rig)
        .ok()
        .has("passed", &SETS)
        .says("will be sent")
        .ran_tests(3);
}

#[test]
fn no_mishap_passes_for_a_pass() {
    let (_sidecar, project) = served(&firmware::repository());
    let project = with_token(&project);
    let mut jenkins = Controller::start(&project);

    let no_fallback = on_rig("testsieveSelect product: 'gateway'");
    jenkins.run("job", &project, &no_fallback).ends("FAILURE").says("give fallback");

    let forgetful = on_rig("testsieveStages(testsieveSelect(job)) { runTests -> }");
    jenkins.run("job", &project, &forgetful).ends("FAILURE").says("did not run");

    let unrecorded = on_rig(
        "sh 'testsieve select -p gateway --format robot > out/args; TESTSIEVE_TOKEN= robot -d out -A out/args'",
    );
    jenkins.run("job", &project, &unrecorded).ok().ran_tests(3);
    let crashing =
        on_rig("testsieveRecord(product: 'gateway', output: 'out/output.xml') { sh 'false' }");
    jenkins.run("job", &project, &crashing).ends("FAILURE").says("nothing to record");

    // An abort stops the rig's other sets, and what has run is still recorded.
    let stages = on_rig("testsieveStages(testsieveSelect(job + [rigs: 1]))");
    jenkins
        .run("job", &project.with_env("ABORT_AFTER", "testsieve run"), &stages)
        .ends("ABORTED")
        .ran_tests(1);
    jenkins.run("job", &project, &on_rig("testsieveRun(job)")).ok().ran_tests(2);

    project.replace("main.c", " boot", "");
    project.commit("Break the boot");
    let muted = on_rig(
        "testsieveRun(job + [robotOptions: ['--nostatusrc', '-T', '-d', 'out', '-o', 'NONE']])",
    );
    jenkins.run("job", &project, &muted).ends("FAILURE").says("FAIL Tests.Boot").ran_tests(3);
    jenkins.run("job", &without_testsieve(&project), &muted).ends("FAILURE").ran_tests(3);

    let counted =
        "node('rig') { testsieveBuild product: 'gateway', command: 'echo compiling; exit 3' }";
    let failed = jenkins.run("job", &project, counted).ends("FAILURE").says("exit code 3");
    assert_eq!(failed.log.matches("compiling").count(), 1, "a failed build is not run again");
}
