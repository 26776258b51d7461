//! What is a clean pass, with the real Robot Framework.

use testsieve_test_support::{Project, robot_folders};

use crate::fixture::*;

fn with_suite(suite: &str) -> Project {
    let project = small(true);
    project.write("tests/one/suite.robot", suite);
    project.sh("git rm -q tests/one.resource");
    project.commit("Suite");
    project.build("a");
    project
}

fn record(project: &Project, options: &[&str]) -> testsieve_test_support::Ran {
    project.testsieve(&[&["record", "-p", "a"], options].concat())
}

#[test]
fn a_failure_keeps_its_whole_suite_owed_until_a_later_run_passes() {
    let project = built(true);
    project.write("../fail-one", "");
    project.test("a").says("4 tests, 1 failed, 2 with a clean pass");
    assert_eq!(
        tests_to_run(&project, "a", &[]),
        ["Tests.One.Suite.First", "Tests.One.Suite.Second"]
    );
    assert_eq!(reason(&project, "a"), "failed");
    project.sh("rm ../fail-one");
    project.test("a").says("2 tests, 0 failed");
    project.test("a").says("0 tests");
}

#[test]
fn independent_tests_run_alone() {
    let project = built(true);
    project.append("testsieve.toml", "[tests]\ngranularity = 'test'\n");
    project.append(
        "tests/two/suite.robot",
        "Third\n    [Tags]    testsieve:atomic\n    No Operation\n",
    );
    project.sh("touch ../fail-one ../fail-two");
    project.test("a");
    project.test("a").says("2 tests, 2 failed");
    project.sh("git checkout -q testsieve.toml");
    assert_eq!(
        tests_to_run(&project, "a", &["--set", "two"]),
        ["Tests.Two.Suite.First", "Tests.Two.Suite.Second"]
    );
}

#[test]
fn a_pass_on_retry_and_a_late_pass_erase_no_failure() {
    let project = built(true);
    let early_pass = project.run_robot("a", &[], &[]);
    let id = project.select("a", &[])["id"].as_str().unwrap().to_owned();
    project.sh("touch ../fail-one; robot --nostatusrc -o ../first.xml -l NONE -r NONE tests; rm ../fail-one; robot -o ../second.xml -l NONE -r NONE tests");
    record(&project, &["--selection", &id, "../first.xml", "../second.xml"]).ok();
    record(&project, &[&early_pass]).ok();
    assert_eq!(project.owed_sets("a"), ["one"]);
}

#[test]
fn dry_runs_partial_runs_and_results_without_a_selection_prove_nothing() {
    let project = built(true);
    record(&project, &[&project.run_robot("a", &[], &["--dryrun"])]).ok().says("it is a dry run");
    record(&project, &[&project.run_robot("a", &[], &["--test", "First"])])
        .ok()
        .says("0 with a clean pass");
    project.sh("robot -d ../plain tests");
    record(&project, &["../plain/output.xml"]).ok().says("carries no selection id");
    assert_eq!(project.owed_sets("a"), BOTH_SETS);
}

#[test]
fn a_failure_without_a_selection_still_speaks_against_a_pass() {
    let project = passed(true);
    project.sh("touch ../fail-two; robot --nostatusrc -d ../plain tests");
    record(&project, &["../plain/output.xml"]).ok();
    assert_eq!((project.owed_sets("a"), owing(&project)), (vec!["two".into()], vec!["a"]));
}

#[test]
fn an_old_output_cannot_answer_a_new_selection() {
    let project = built(true);
    let new_id = || project.select("a", &[])["id"].as_str().unwrap().to_owned();
    let with_id = project.run_robot("a", &[], &[]);
    let first = new_id();
    project.sh(
        "robot -d ../used tests; robot -d ../old tests; touch -d '1 hour ago' ../old/output.xml",
    );
    record(&project, &["--selection", &first, "../used/output.xml"])
        .ok()
        .says("4 with a clean pass");
    record(&project, &["--selection", &first, "../used/output.xml"]).ok().says("recorded before");
    project.append("src/a/a.c", "int more = 1;\n");
    project.build("a");
    record(&project, &["--selection", &new_id(), &with_id])
        .exits(2)
        .says("left over from an earlier run");
    record(&project, &["--selection", &new_id(), "../used/output.xml"])
        .ok()
        .says("has answered another selection");
    record(&project, &["--selection", &new_id(), "../old/output.xml"])
        .ok()
        .says("older than the selection");
    record(&project, &[&with_id]).ok().says("4 with a clean pass");
    assert_eq!(project.owed_sets("a"), BOTH_SETS, "that pass was of the earlier image");
    project.testsieve(&["record", "-p", "b", &with_id]).exits(2).says("for a, not for b");
}

#[test]
fn a_failed_suite_teardown_is_no_pass() {
    let project = with_suite(
        "*** Settings ***\nSuite Teardown    Fail\n*** Test Cases ***\nT\n    No Operation\n",
    );
    project.test("a");
    assert_eq!(project.owed_sets("a"), ["one"]);
}

#[test]
fn skips_at_run_time_count_only_with_reuse_skips() {
    let tests = "*** Test Cases ***\nT\n    No Operation\nStatic\n    [Tags]    robot:skip\n    Fail\nGone\n    [Tags]    robot:exclude\n    Fail\n";
    let project = with_suite(tests);
    project.test("a");
    assert_eq!(project.owed_sets("a"), NONE);
    project.append("tests/one/suite.robot", "Dynamic\n    Skip\n");
    project.test("a");
    assert_eq!(project.owed_sets("a"), ["one"]);
    project.append("testsieve.toml", "[tests]\nreuse-skips = true\n");
    project.test("a");
    assert_eq!(project.owed_sets("a"), NONE);
}

#[test]
fn awkward_names_run_exactly_and_come_back_as_passes() {
    let names = ["Arr[0]", "Arr0", "a.b *", "Boot ${PRODUCT}", "Twin", "Twin", "\\#1: é; --all"];
    let tests = names
        .map(|name| format!("{name}\n    Should Be Equal    ${{TEXT}}    \\ two\\nlines\n"))
        .concat();
    let project = with_suite(&format!("*** Test Cases ***\n{tests}Bad ${{PRODUCT}}\n    Fail\n"));
    project.replace(
        "testsieve.toml",
        "[products.b]",
        "variables = { TEXT = \" two\\nlines\" }\n[tests]\ngranularity = 'test'\n[products.b]",
    );
    let output = project.run_robot("a", &[], &["--console", "none"]);
    record(&project, &[&output]).ok().says("10 tests, 1 failed, 9 with a clean pass");
    assert_eq!(tests_to_run(&project, "a", &[]), ["Tests.One.Suite.Bad ${PRODUCT}"]);
}

#[test]
fn generated_tests_pass_as_their_template() {
    let project = with_suite(
        "*** Settings ***\nLibrary    DataDriver\nTest Template    Check\n*** Test Cases ***\nRow ${n}\n*** Keywords ***\nCheck\n    [Arguments]    ${n}\n    Should Be True    ${n} < 3\n",
    );
    project.write("tests/one/suite.csv", "*** Test Cases ***;${n}\n;1\n;2\n");
    project.test("a");
    assert_eq!(project.owed_sets("a"), NONE);
    project.append("tests/one/suite.csv", ";3\n");
    project.test("a").says("3 tests, 1 failed");
    assert_eq!(project.owed_sets("a"), ["one"]);
}

#[test]
fn a_run_that_left_out_an_init_file_is_no_pass() {
    let project = built(true);
    project.write("tests/__init__.robot", "*** Settings ***\nSuite Setup    No Operation\n");
    let id = project.select("a", &[])["id"].as_str().unwrap().to_owned();
    project.sh("robot -d ../part tests/one; robot -d ../whole --suite two tests");
    record(&project, &["--selection", &id, "../part/output.xml", "../whole/output.xml"]).ok();
    assert_eq!(project.owed_sets("a"), ["one"]);
}

#[test]
fn a_suite_that_cannot_be_read_always_runs() {
    let project = with_suite("Language: Finnish\n*** Testit ***\nT\n    No Operation\n");
    project.test("a").says("3 tests, 0 failed");
    assert_eq!(
        (project.owed_sets("a"), reason(&project, "a")),
        (vec!["one".into()], "unknown-tests tests/one/suite.robot".into())
    );
}

#[test]
fn environment_variables_and_age_are_part_of_the_key_and_the_rig_is_not() {
    let project = built(true);
    let terms = ["--environment", "lab", "--variable", "KEY:s3cret"];
    record(
        &project,
        &["--rig", "rig-1", &project.run_robot("a", &terms, &["--variable", "EXTRA:hunter2"])],
    )
    .ok();
    assert_eq!(tests_to_run(&project, "a", &terms), NONE);
    for other in [
        &terms[..2],
        &terms[2..],
        &["--environment", "lab", "--variable", "KEY:other"],
        &[&terms[..], &["--max-age", "1ms"]].concat(),
    ] {
        assert_eq!(tests_to_run(&project, "a", other).len(), 4, "{other:?}");
    }
    project.try_sh("grep -e s3cret -e hunter2 .git/testsieve/ledger*").exits(1);
}

#[test]
fn each_robot_version_needs_its_own_passes() {
    let project = built(true);
    for folder in robot_folders() {
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let project = project.with_env("PATH", &path);
        assert_eq!(project.owed_sets("a"), BOTH_SETS, "{path}");
        project.test("a").says("4 with a clean pass");
        assert_eq!(project.owed_sets("a"), NONE, "{path}");
    }
}

#[test]
fn an_argument_file_that_is_used_again_after_a_fix_proves_nothing() {
    let fixes = [
        (true, "echo 'int more = 1;' >> src/a/a.c; make -s P=a", "out/a/fw changed between"),
        (false, "echo 'int more = 1;' >> src/a/a.c; make -s P=a", "src/a/a.c changed between"),
        (
            true,
            "echo '    Log    fixed' >> tests/one.resource",
            "tests/one.resource changed between",
        ),
        (true, "touch out/a/fw tests/one.resource", "4 with a clean pass"),
    ];
    for (with_artifacts, fix, expected) in fixes {
        let project = small(with_artifacts);
        project.build("a");
        project.sh(&format!(
            "testsieve select -p a --format robot > ../args; {fix}; robot -d ../again -A ../args"
        ));
        record(&project, &["../again/output.xml"]).ok().says(expected);
    }
}
