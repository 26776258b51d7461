//! A lost agent is no failed test, and takes no failure with it.

use crate::controller::{Controller, example};
use crate::firmware::{self, SETS, on_rig, served, with_token, without_testsieve};

fn one_rig() -> String {
    example("scripted.Jenkinsfile").replace("rigs: 2", "rigs: 1")
}

#[test]
fn another_rig_takes_the_sets_that_had_not_ended() {
    for loss in ["LOSE_AGENT", "REMOVE_AGENT"] {
        let (_sidecar, project) = served(&firmware::repository());
        let losing = project.with_env(loss, "testsieve run 2");
        let build = Controller::start(&project).run("job", &losing, &one_rig());
        let build = build.ok().has("passed", &SETS).ran_tests(3).says("Retrying");
        build.says("rig: PASS Tests.Boot").says("rig-spare: PASS Tests.Power");
    }
}

#[test]
fn without_a_retry_the_build_ends_and_no_set_is_blamed() {
    let (_sidecar, project) = served(&firmware::repository());
    let mut jenkins = Controller::start(&project);
    let once = one_rig().replace("count: 2", "count: 1");
    for (loss, result) in [("LOSE_AGENT", "FAILURE"), ("REMOVE_AGENT", "ABORTED")] {
        let build = jenkins.run("job", &project.with_env(loss, "testsieve run 1"), &once);
        build.ends(result).has("cut", &SETS[..1]).has("failed", &[]).has("passed", &[]);
    }
    jenkins.run("job", &project, &once).ok().ran_tests(3);
}

#[test]
fn a_failure_stands_when_the_agent_goes_before_it_is_published() {
    let project = firmware::repository();
    // Only the first rig fails, so a second try would hide it.
    project.append("tests/boot/checks.robot", "    Should Not Be Equal    %{NODE_NAME}    rig\n");
    project.commit("Depend on the rig");
    let (_sidecar, project) = served(&project);
    let mut jenkins = Controller::start(&project);
    let losing = project.with_env("LOSE_AGENT", "archiveArtifacts 2");
    let build = jenkins.run("job", &losing, &one_rig()).ends("FAILURE").says("Retrying");
    build.has("failed", &SETS[..1]).has("passed", &SETS[1..]).ran_tests(3);

    let single = on_rig("testsieveRun(job)");
    let retried = format!("retry(count: 2, conditions: [agent()]) {{ {single} }}");
    for losing in [
        with_token(&project).with_env("LOSE_AGENT", "archiveArtifacts 1"),
        without_testsieve(&project).with_env("LOSE_AGENT", "testsieve record 1"),
    ] {
        let build = jenkins.run("single", &losing, &retried).ends("FAILURE").says("not saved");
        assert!(!build.log.contains("Retrying"), "{}", build.log);
    }
}

#[test]
fn an_abort_is_not_retried_though_the_agent_goes_with_it() {
    let (_sidecar, project) = served(&firmware::repository());
    let aborted = project
        .with_env("ABORT_AFTER", "testsieve run")
        .with_env("LOSE_AGENT", "archiveArtifacts 2");
    let build = Controller::start(&project).run("job", &aborted, &one_rig());
    build.ends("ABORTED").says("not saved").ran_tests(1);
}
