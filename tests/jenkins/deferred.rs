//! A build that leaves tests owed says so.

use testsieve_test_support::{Project, Sidecar};

use crate::controller::Controller;
use crate::firmware::{self, SETS, on_rig, served, with_token};

const BUDGET: &str = "selectOptions: ['--strategy=tight', '--budget=40%'], junit: true";

fn project_with_strategy() -> (Sidecar, Project) {
    let project = firmware::repository();
    let strategy = "[strategies.tight]\norder = 'file-order'\nmax-deferrals = 1\n";
    project.append("testsieve.toml", strategy);
    project.commit("Add a strategy");
    let (sidecar, project) = served(&project);
    (sidecar, with_token(&project))
}

#[test]
fn deferred_sets_make_the_build_unstable_and_each_gets_its_turn() {
    let (_sidecar, project) = project_with_strategy();
    let mut jenkins = Controller::start(&project);
    let jenkinsfile = on_rig(&format!("testsieveStages(testsieveSelect(job + [{BUDGET}]))"));
    let first = jenkins.run("job", &project, &jenkinsfile).ends("UNSTABLE").ran_tests(1);
    let first = first.has("passed", &SETS[..1]).has("unstable", &SETS[1..]).has("skipped", &[]);
    assert_eq!(first.reports.concat().matches("message=\"deferred, and still owed").count(), 2);
    first.says("WARNING: 1 test of gateway deferred, and still owed");

    project.replace("main.c", "1 boot", "2 boot");
    project.commit("Change the image");
    jenkins.run("job", &project, &jenkinsfile).ends("UNSTABLE").says("PASS Tests.Power.Checks");

    let unlimited = on_rig("testsieveStages(testsieveSelect(job))");
    jenkins.run("job", &project, &unlimited).ok().has("unstable", &[]);
    jenkins.run("job", &project, &jenkinsfile).ok().has("skipped", &SETS);
}

#[test]
fn a_single_run_shows_its_deferred_tests_too_and_a_failure_outweighs_them() {
    let (_sidecar, project) = project_with_strategy();
    let mut jenkins = Controller::start(&project);
    let single = on_rig(&format!("testsieveRun(job + [{BUDGET}])"));
    let first = jenkins.run("job", &project, &single).ends("UNSTABLE").ran_tests(1);
    first.says("2 tests of gateway deferred");

    project.replace("main.c", " boot power radio", "");
    project.commit("Break everything");
    jenkins.run("job", &project, &single).ends("FAILURE");
}

#[test]
fn a_build_that_may_defer_marks_only_the_stages() {
    let (_sidecar, project) = project_with_strategy();
    let steps = format!("testsieveStages(testsieveSelect(job + [{BUDGET}, allowDeferred: true]))");
    let build = Controller::start(&project).run("job", &project, &on_rig(&steps));
    build.ok().has("unstable", &SETS[1..]).says("deferred, and still owed");
}
