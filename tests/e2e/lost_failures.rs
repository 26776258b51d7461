//! A failure stands, whatever becomes of Robot, its output or testsieve afterwards.

use std::process::Stdio;

use testsieve_test_support::{Project, Sidecar, binary, eventually, names, robot_folders};

use crate::fixture::*;

/// `Second` fails while `~/fail-one` exists, and `Third` then ends or waits as it is told.
fn with_third_test() -> Project {
    let project = built(true);
    project.append(
        "tests/one/suite.robot",
        "Third\n    Evaluate    os.path.exists(os.path.expanduser('~/kill')) and os.kill(os.getpid(), 9)    os\n    Wait Until Removed    %{HOME}/wait    2 minutes\n",
    );
    project.commit("Add a test");
    project
}

fn select_all(project: &Project) {
    project.sh("testsieve select -p a --all --format robot > ../all.args");
}

#[track_caller]
fn assert_only_one_is_owed(project: &Project) {
    assert_eq!(project.owed_sets("a"), ["one"]);
    project.testsieve(&["verify", "-p", "a"]).exits(1);
}

fn runs_of_second(project: &Project) -> String {
    let status =
        project.testsieve(&["history", "status", "-p", "a", "--format", "json"]).ok().json();
    let tests = status["tests"].as_array().unwrap();
    let second = tests.iter().find(|test| test["test"] == "Tests.One.Suite.Second").unwrap();
    second["runs"].as_str().unwrap().into()
}

#[test]
fn a_failure_outlives_a_killed_robot_of_any_version() {
    let original = with_third_test();
    for folder in robot_folders() {
        original.sh("rm -rf ../copy ../kill ../fail-one; cp -a . ../copy");
        let path = format!("{}:{}", folder.display(), original.sh("echo $PATH").stdout.trim());
        let project = original.at("../copy").with_env("PATH", &path);
        project.test("a");
        select_all(&project);
        project.try_sh("touch ~/fail-one ~/kill; robot -d ../out -A ../all.args");
        assert!(!project.read("../out/output.xml").contains("</robot>"));
        assert_only_one_is_owed(&project);
        let report = project.testsieve(&["report", "--format", "json"]).ok().json();
        assert_eq!(names(&report["escapes"], "test"), ["Tests.One.Suite.Second"]);

        // The cut output, and the same failure in it, add nothing to the history.
        project.testsieve(&["record", "-p", "a", "../out/output.xml"]).exits(2);
        project.sh("rm ~/fail-one ~/kill");
        project.test("a");
        assert_eq!(project.owed_sets("a"), NONE);
        assert_eq!(runs_of_second(&project), ".F.");
    }
}

#[test]
fn a_failure_that_arrives_by_itself_and_in_its_output_counts_once() {
    for is_delivered_first in [false, true] {
        let project = passed(true);
        project.write("../fail-one", "");
        let output = project.run_robot("a", &["--all"], &[]);
        if is_delivered_first {
            assert_only_one_is_owed(&project);
        }
        project
            .testsieve(&["record", "-p", "a", &output])
            .ok()
            .says("escape: Tests.One.Suite.Second");
        project.sh("rm ~/fail-one");
        project.test("a");
        assert_eq!(project.owed_sets("a"), NONE);
        assert_eq!(runs_of_second(&project), ".F.");
    }
}

#[test]
fn a_failed_suite_teardown_is_written_down_too() {
    let project = built(true);
    let init = "*** Settings ***\nLibrary  OperatingSystem\nSuite Teardown  File Should Not Exist  /proc/self/root%{HOME}/fail-down\n";
    project.write("tests/one/__init__.robot", init);
    project.test("a");
    project.write("../fail-down", "");
    project.run_robot("a", &["--all"], &[]);
    assert_only_one_is_owed(&project);
}

#[test]
fn a_failure_counts_for_the_image_that_took_the_selected_one_s_place() {
    let project = passed(true);
    project.replace("src/a/a.c", "1", "2");
    project.build("a");
    select_all(&project);
    project.sh("git checkout -q src");
    project.build("a");
    project.try_sh("touch ~/fail-one; robot -d ../out -A ../all.args");
    assert_only_one_is_owed(&project);
}

#[test]
fn a_killed_run_loses_no_failure_that_it_has_shown() {
    for has_sidecar in [false, true] {
        let project = with_third_test();
        let sidecar = has_sidecar.then(|| Sidecar::start(&project));
        let project = sidecar.iter().fold(project, |project, it| it.serving(&project));
        project.test("a");
        project.sh("cp -a . ../agent; touch ~/fail-one ~/wait");
        let shown = std::fs::File::create(project.outside("shown")).unwrap();
        let mut command = project.command(binary());
        command.args(["run", "-p", "a", "--all"]).stdout(Stdio::null()).stderr(shown);
        let mut run = command.spawn().unwrap();
        eventually(|| project.read("../shown").contains("FAIL Tests.One.Suite.Second"));
        if has_sidecar {
            // Another machine hears of it while the suite still runs.
            eventually(|| project.at("../agent").owed_sets("a") == ["one"]);
        }
        run.kill().unwrap();
        run.wait().unwrap();
        assert_only_one_is_owed(&project);
        assert_eq!(runs_of_second(&project), ".F");
        project.sh("rm ~/wait");
    }
}

#[test]
fn a_retry_that_overwrites_the_first_output_is_no_clean_pass() {
    for is_recorded_elsewhere in [false, true] {
        let project = built(true);
        project.append("testsieve.toml", "[tests]\ngranularity = 'test'\n");
        project.test("a");
        select_all(&project);
        project.sh("touch ~/fail-one; robot -d ../out -A ../all.args || { rm ~/fail-one; robot -d ../out --rerunfailed ../out/output.xml -A ../all.args; }");
        if is_recorded_elsewhere {
            project.sh("rm -r .git/testsieve/spool");
        }
        let recorded = project.testsieve(&["record", "-p", "a", "../out/output.xml"]).ok();
        recorded.says("2 tests, 1 failed, 0 with a clean pass");
        assert_eq!(tests_to_run(&project, "a", &[]), ["Tests.One.Suite.Second"]);
        project.test("a");
        assert_eq!(project.owed_sets("a"), NONE);
        assert_eq!(runs_of_second(&project), ".F..");
    }
}

#[test]
fn record_records_what_it_can_of_a_call_with_damaged_files() {
    let project = built(true);
    project.testsieve(&["record", "-p", "a", &project.run_robot("a", &["--set", "one"], &[])]).ok();
    let two = project.run_robot("a", &["--set", "two"], &[]);
    project.try_sh("touch ~/fail-one; robot -d ../plain tests/one");
    let whole = project.read("../plain/output.xml");
    project.write("../cut.xml", &whole[..whole.rfind("</test>").unwrap()]);
    project
        .testsieve(&["record", "-p", "a", "../cut.xml", "../absent.xml", &two])
        .exits(2)
        .says("../cut.xml: the output is cut off")
        .says("only its 1 failed test can count")
        .says("cannot read ../absent.xml");
    assert_only_one_is_owed(&project);
}

#[test]
fn a_failure_stands_although_its_request_is_refused() {
    let project = passed(true);
    project.try_sh("touch ~/fail-one; robot -d ../plain tests");
    project
        .testsieve(&["record", "-p", "a", "--selection", "1f0c", "../plain/output.xml"])
        .exits(2);
    assert_only_one_is_owed(&project);
}

#[test]
fn a_token_that_only_reads_still_skips_nothing_that_failed_here() {
    let project = built(true);
    let database = project.outside("sidecar.sqlite");
    let token = |options: &[&str]| {
        let arguments = [&["token", "create", "--database", &database], options].concat();
        project.testsieve(&arguments).ok().stdout.trim().to_owned()
    };
    let (writing, reading) = (token(&["ci"]), token(&["laptop", "--read-only"]));
    let sidecar = Sidecar::start(&project);
    let [ci, laptop] =
        [writing, reading].map(|it| sidecar.serving(&project).with_env("TESTSIEVE_TOKEN", &it));
    ci.test("a");
    project.write("../fail-one", "");
    laptop.run_robot("a", &["--all"], &[]);
    assert_only_one_is_owed(&laptop);
}

#[test]
fn repeated_failures_ask_for_as_many_passes_up_to_three() {
    for (failures, needed) in [(1, 1), (2, 2), (4, 3)] {
        let project = built(true);
        project.write("../fail-one", "");
        (0..failures).for_each(|_| drop(project.test("a")));
        project.sh("rm ~/fail-one");
        for passes in 1..needed {
            project.test("a");
            assert_eq!(project.owed_sets("a"), ["one"]);
            let history = format!(
                "{failures} times on this firmware and test code; since then it has {passes} of the {needed} clean passes"
            );
            project.testsieve(&["verify", "-p", "a"]).exits(1).says(&history);
        }
        project.test("a");
        assert_eq!(project.owed_sets("a"), NONE);
        project.testsieve(&["verify", "-p", "a"]).ok().says(&format!("after {failures} failure"));

        project.replace("src/a/a.c", "1", "2");
        project.build("a");
        project.test("a");
        assert_eq!(project.owed_sets("a"), NONE, "another firmware starts afresh");
    }
}

#[test]
fn failures_count_as_repeated_although_the_ledger_was_out_of_reach() {
    let project = passed(true);
    project.sh(
        "touch ~/fail-one; cd .git/testsieve; mv ledger.sqlite good; echo damaged > ledger.sqlite",
    );
    (0..2).for_each(|_| drop(project.testsieve(&["run", "-p", "a", "--set", "one"]).exits(1)));
    project.sh("rm ~/fail-one; cd .git/testsieve; mv good ledger.sqlite");
    project.test("a");
    project.testsieve(&["verify", "-p", "a"]).exits(1).says("2 times on this firmware");
    project.test("a");
    assert_eq!(project.owed_sets("a"), NONE);
}

#[test]
fn a_failure_stands_that_robot_calls_a_skip_or_that_a_teardown_outlasts() {
    let kill = "    [Teardown]    Evaluate    os.path.exists(os.path.expanduser('~/kill')) and os.kill(os.getpid(), 9)    os\n";
    for robot in ["robot --skiponfailure NOTx", "touch ~/kill; robot"] {
        let project = built(true);
        project.append("tests/one/suite.robot", kill);
        project.test("a");
        select_all(&project);
        project.try_sh(&format!("touch ~/fail-one; {robot} -d ../out -A ../all.args"));
        assert_only_one_is_owed(&project);
    }
}

#[test]
fn a_robot_that_cannot_write_to_the_spool_leaves_its_failures_for_record() {
    let project = with_third_test();
    project.test("a");
    select_all(&project);
    project
        .sh("rm -rf .git/testsieve/spool; touch .git/testsieve/spool .testsieve ~/fail-one ~/kill");
    project.try_sh("robot -d ../out -A ../all.args");
    project.sh("rm .git/testsieve/spool .testsieve; : > ../out/output.xml");
    project.testsieve(&["record", "-p", "a", "../out/output.xml"]).exits(2);
    assert_only_one_is_owed(&project);
}

#[test]
fn a_failure_behind_a_merged_retry_is_history_once() {
    let project = passed(true);
    select_all(&project);
    project.sh("touch ~/fail-one; robot -d ../a -A ../all.args || rm ~/fail-one; robot -d ../b --rerunfailed ../a/output.xml -A ../all.args; rebot -d ../c -o output.xml --merge ../a/output.xml ../b/output.xml");
    project.testsieve(&["record", "-p", "a", "../c/output.xml"]).ok();
    assert_eq!(runs_of_second(&project), ".F.");
}
