//! Suites whose tests no plan can list are proof only when all of their tests have run.

use testsieve_test_support::Project;

use crate::fixture::*;

const DRIVEN: &str = "*** Settings ***\nLibrary    DataDriver\nTest Template    Check\n*** Test Cases ***\nRow ${n}\n*** Keywords ***\nCheck\n    [Arguments]    ${n}\n    Should Be True    ${n} < 2\n";

/// The quick row passes, and the slow one fails.
fn with_rows() -> Project {
    let project = built(true);
    project.write("tests/one/suite.robot", DRIVEN);
    project.write("tests/one/suite.csv", "*** Test Cases ***;${n};[Tags]\n;1;quick\n;2;slow\n");
    project.commit("Drive a suite by data");
    project
}

fn exclude_for_a(project: &Project, tags: &str) {
    project.sh("git checkout -q testsieve.toml");
    project.replace("testsieve.toml", "[products.b]", &format!("exclude = {tags}\n[products.b]"));
}

#[test]
fn rows_that_were_narrowed_in_any_way_are_no_pass() {
    let project = with_rows();
    let drop_last = "ROBOT_LISTENER_API_VERSION = 3\ndef start_test(data, result):\n    if data.name == 'Row 1': data.parent.tests.pop()\n";
    project.write("../drop_last.py", drop_last);
    let ways: [&[&str]; 5] = [
        &["--exclude", "slow"],
        &["--variable", "DYNAMICTEST:Tests.One.Suite.Row 1"],
        &["--variable", "DYNAMICTESTS:Suite.Row 1"],
        &["--listener", "../drop_last.py"],
        &["--skip", "slow"],
    ];
    for options in ways {
        let output = project.run_robot("a", &[], options);
        project.testsieve(&["record", "-p", "a", &output]).ok().says(" 0 failed");
        assert!(project.owed_sets("a").contains(&"one".into()), "{options:?}");
    }
    let id = project.select("a", &[])["id"].as_str().unwrap().to_owned();
    project.sh("robot -d ../plain --exclude slow tests");
    let recorded =
        project.testsieve(&["record", "-p", "a", "--selection", &id, "../plain/output.xml"]);
    recorded.ok().says("tests/one/suite.robot has no clean pass");
    project.testsieve(&["run", "-p", "a", "--", "--exclude", "slow"]).ok();
    assert_eq!(project.owed_sets("a"), ["one"]);
    project.test("a").says("2 tests, 1 failed");
}

#[test]
fn rows_that_a_variable_chose_are_no_pass_and_nor_are_none() {
    let project = with_rows();
    project.replace("tests/one/suite.robot", "DataDriver", "DataDriver    include=%{ROWS}");
    for rows in ["quick", "typo"] {
        project.with_env("ROWS", rows).test("a").says(" 0 failed");
        assert_eq!(project.with_env("ROWS", rows).owed_sets("a"), ["one"], "{rows}");
    }
    project.replace("tests/one/suite.robot", "%{ROWS}", "quick");
    project.test("a");
    assert_eq!(project.owed_sets("a"), NONE);
}

#[test]
fn a_suite_without_rows_runs_again_when_it_gets_one() {
    let project = with_rows();
    exclude_for_a(&project, "['slow']");
    project.write("tests/one/suite.csv", "*** Test Cases ***;${n};[Tags]\n;2;slow\n");
    project.test("a");
    assert_eq!(project.owed_sets("a"), NONE);
    project.append("tests/one/suite.csv", ";3;quick\n");
    assert_eq!(project.owed_sets("a"), ["one"]);
    project.test("a").says("1 failed");
}

#[test]
fn the_argument_file_is_no_input_of_a_library_that_reads_it() {
    let project = with_rows();
    project.replace("tests/one/suite.csv", ";2;", ";0;");
    project.sh("testsieve select -p a --format robot > selection.args
        robot -d ../results -A selection.args; testsieve record -p a ../results/output.xml
        : > selection.args");
    assert_eq!(project.owed_sets("a"), NONE);
}

#[test]
fn a_test_that_passes_because_an_abort_ended_its_program_is_no_pass() {
    let project = built(true);
    let test = "*** Settings ***\nLibrary  Process\n*** Test Cases ***\nQuiet\n    ${r}=  Run Process  sh  -c  kill $PPID $$; echo PANIC\n    Should Not Contain  ${r.stdout}  PANIC\n";
    project.write("tests/one/suite.robot", test);
    project.testsieve(&["run", "-p", "a", "--set", "one"]).says("PASS Tests.One.Suite.Quiet");
    assert_eq!(project.owed_sets("a"), BOTH_SETS);
}

#[test]
fn rows_that_a_stop_cut_short_are_no_pass() {
    let project = with_rows();
    let stop = "Test Teardown    Evaluate    os.kill(os.getpid(), 15)    os\nTest Template";
    project.replace("tests/one/suite.robot", "Test Template", stop);
    project.testsieve(&["run", "-p", "a", "--set", "one"]).says("PASS Tests.One.Suite.Row 1");
    assert_eq!(project.owed_sets("a"), BOTH_SETS);
}

#[test]
fn a_product_s_tags_choose_among_the_rows() {
    let project = with_rows();
    exclude_for_a(&project, "['slow']");
    project.test("a").says("3 tests, 0 failed");
    assert_eq!(project.owed_sets("a"), NONE);
    project.testsieve(&["run", "-p", "a", "--all"]).ok();

    exclude_for_a(&project, "['slow', 'quick']");
    assert_eq!(project.owed_sets("a"), ["one"]);
    project.testsieve(&["run", "-p", "a"]).ok();
    assert_eq!(project.owed_sets("a"), NONE);

    exclude_for_a(&project, "[]");
    project.test("a").says("2 tests, 1 failed");
}

#[test]
fn a_part_of_a_suite_that_cannot_be_read_is_not_verified() {
    let project = built(true);
    project.write(
        "tests/one/suite.robot",
        "Language: fi\n*** Testit ***\nA\n    No Operation\nB\n    No Operation\n",
    );
    let output =
        project.run_robot("a", &[], &["--test", "A", "--test", "First", "--test", "Second"]);
    project.testsieve(&["record", "-p", "a", &output]).ok();
    project.testsieve(&["verify", "-p", "a"]).exits(1);
    project.test("a");
    project.testsieve(&["verify", "-p", "a"]).ok();
}
