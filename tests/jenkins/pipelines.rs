//! The example Jenkinsfiles over a few commits, while testsieve works.

use testsieve_test_support::{Project, names};

use crate::controller::{Controller, example};
use crate::firmware::{self, SETS, served, with_commit_before_tests, with_token};
use crate::windows::on_windows;

#[test]
fn the_scripted_pipeline_runs_what_each_commit_owes() {
    let (_sidecar, project) = served(&firmware::repository());
    let mut jenkins = Controller::start(&project);
    let mut commit = |message| {
        project.commit(message);
        jenkins.run("firmware", &project, &example("scripted.Jenkinsfile"))
    };
    project.append("tests/power/checks.robot", "    Sleep    1s\n");
    let first = commit("Slow down a set").ok().has("passed", &SETS).ran_tests(3);
    assert_eq!(first.branches.len(), 2);
    assert!(first.archive.join("testsieve-results/gateway/set-boot/log.html").exists());

    project.append("main.c", "/* The image stays the same. */\n");
    let idle = commit("Comment").ok().has("skipped", &SETS).says("Skipped: passed 20").ran_tests(0);
    let [report] = &idle.reports[..] else { panic!("old reports came along: {:?}", idle.reports) };
    assert_eq!(report.matches("<skipped ").count(), 3);
    assert!(report.contains("rig rig") && report.contains("/job/firmware/1/"), "{report}");

    project.replace("main.c", " boot", "");
    let broken = commit("Break the boot")
        .ends("FAILURE")
        .has("failed", &SETS[..1])
        .has("passed", &SETS[1..]);
    assert_eq!(broken.branches[0], "gateway: power", "the slow set has a rig to itself");
    assert_eq!(broken.reports.concat().matches("<failure ").count(), 1);

    commit("Try again")
        .ends("FAILURE")
        .says("Runs: failed")
        .has("skipped", &SETS[1..])
        .ran_tests(1);

    project.replace("main.c", "1 power", "1 boot power");
    commit("Revert").ok().has("skipped", &SETS);

    project.append("main.c", "not C\n");
    commit("Break the build").ends("FAILURE").ran_tests(0);
}

#[test]
fn rigs_test_the_commit_that_was_built() {
    let (_sidecar, project) = served(&firmware::repository());
    let mut jenkins = Controller::start(&project);
    let expect_more = "sed -i s/boot/newer/ tests/boot/checks.robot";
    let pinned = with_commit_before_tests(&example("scripted.Jenkinsfile"), expect_more);
    jenkins.run("job", &project, &pinned).ok().has("passed", &SETS).ran_tests(3);
    let next = jenkins.run("job", &project, &example("scripted.Jenkinsfile"));
    next.ends("FAILURE").has("failed", &SETS[..1]);
}

#[test]
fn jobs_share_passes_and_the_nightly_run_finds_an_escape() {
    let project = firmware::repository();
    project.append("tests/radio/checks.robot", "    Should Be Empty    %{INTERFERENCE=}\n");
    // It stands for what no observer can see.
    project.append("testsieve.toml", "[tests]\nvolatile = ['INTERFERENCE']\n");
    project.commit("Depend on the weather");
    let (_sidecar, project) = served(&project);
    let mut jenkins = Controller::start(&project);

    let declarative = jenkins
        .run("main", &project, &example("declarative.Jenkinsfile"))
        .ok()
        .has("passed", &SETS);
    assert_eq!(declarative.branches, SETS);

    let multibranch = example("multibranch.Jenkinsfile");
    jenkins
        .run("feature", &project.with_env("BRANCH_NAME", "feature/x"), &multibranch)
        .ok()
        .ran_tests(0);
    jenkins
        .run("release", &project.with_env("BRANCH_NAME", "release/1"), &multibranch)
        .ok()
        .ran_tests(3);

    project.append("tests/boot/checks.robot", "    No Operation\n");
    let patch_set = project.commit("Change a test");
    project.sh("git update-ref refs/changes/01/1/1 HEAD; git reset -q --hard HEAD~");
    let review = project
        .with_env("FIRMWARE_REPOSITORY", project.root.to_str().unwrap())
        .with_env("GERRIT_REFSPEC", "refs/changes/01/1/1")
        .with_env("GERRIT_PATCHSET_REVISION", &patch_set);
    jenkins
        .run("review", &review, &example("gerrit.Jenkinsfile"))
        .ok()
        .has("passed", &SETS[..1])
        .has("skipped", &SETS[1..]);

    let noisy = project.with_env("INTERFERENCE", "yes");
    jenkins.run("nightly", &noisy, &example("nightly.Jenkinsfile")).ends("FAILURE").ran_tests(3);
    let report = with_token(&project).testsieve(&["report", "--format", "json"]).ok().json();
    assert_eq!(names(&report["escapes"], "test"), ["Tests.Radio.Checks.Answers"]);
}

#[test]
fn a_product_without_artifacts_keeps_its_fingerprint_from_build_to_build() {
    let project = firmware::repository();
    project.replace("testsieve.toml", "artifacts", "# artifacts");
    project.commit("Name no artifacts");
    let (_sidecar, project) = served(&project);
    let mut jenkins = Controller::start(&project);
    let job = project.with_env("BRANCH_NAME", "main");
    let jenkinsfile = example("multibranch.Jenkinsfile");
    jenkins.run("main", &job, &jenkinsfile).ok().ran_tests(3);
    jenkins.run("main", &job, &jenkinsfile).ok().ran_tests(0);
    let other_flags = jenkinsfile.replace("make PRODUCT", "make -B CC=gcc PRODUCT");
    jenkins.run("main", &job, &other_flags).ok().ran_tests(3);
}

#[test]
fn hostile_names_stay_text() {
    keeps_hostile_names_as_text(Project::clone);
}

#[test]
fn hostile_names_stay_text_on_windows() {
    keeps_hostile_names_as_text(on_windows);
}

fn keeps_hostile_names_as_text(on_agent: fn(&Project) -> Project) {
    const NAME: &str = "-x ../é*'\"$(touch pwned)`touch pwned`; touch pwned ${HOME} \
        \\\" & echo >pwned ^| %PATH% !PATH! \"\" \\";
    let project = firmware::repository();
    let config = format!(
        "[products.{NAME:?}]\nartifacts = ['out/gateway/fw.elf']\ntest-sets = [{NAME:?}, 'failFast']
[test-sets.{NAME:?}]\npaths = ['tests/boot']\n[test-sets.failFast]\npaths = ['tests/power']\n"
    );
    project.write("testsieve.toml", config);
    for set in ["boot", "power", "radio"] {
        let suite = "*** Test Cases ***\n$(touch pwned) <&>
    Should Be Equal    ${PRODUCT}    %{NAME}\n    Should Be Equal    ${NOTE}    %{NAME}\n";
        project.write(&format!("tests/{set}/checks.robot"), suite);
    }
    project.commit("Rename");
    let (_sidecar, project) = served(&project);
    let project = on_agent(&project).with_env("NAME", NAME).with_env("BRANCH_NAME", NAME);
    let jenkinsfile =
        "withCredentials([string(credentialsId: 'testsieve-token', variable: 'TESTSIEVE_TOKEN')]) {
        node('rig') {
            checkout scm
            testsieveBuild product: env.NAME, command: 'make'
            testsieveStages(testsieveSelect(product: env.NAME, environment: env.NAME, rig: env.NAME,
                variables: [NOTE: env.NAME], fallback: ['tests'], junit: true))
        }
    }";
    let mut jenkins = Controller::start(&project);
    let sets = [format!("{NAME}: {NAME}"), format!("{NAME}: failFast")];
    let sets = sets.each_ref().map(String::as_str);
    let builds = [
        jenkins.run("job", &project, jenkinsfile).ok().has("passed", &sets),
        jenkins.run("job", &project, jenkinsfile).ok().has("skipped", &sets),
        jenkins.run("job", &firmware::without_testsieve(&project), jenkinsfile).ok().ran_tests(3),
    ];
    assert!(builds.iter().all(|build| !build.scripts.concat().contains("pwned")));
    assert_eq!(project.sh("find .. -name pwned").stdout, "");
}
