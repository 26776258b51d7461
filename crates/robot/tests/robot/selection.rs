//! Argument files, run by Robot.

use std::path::Path;

use testsieve_core::suite::{Outcome, RobotOutput, Suite};
use testsieve_robot::{Keep, RunPlan, argument_file, helper_files};

use crate::support::{Checkout, Robot, for_each_robot, outcomes, read, robots, suite};

fn tests(names: &[&str]) -> String {
    let tests = names.iter().map(|name| format!("{name}\n    No Operation\n"));
    format!("*** Test Cases ***\n{}", tests.collect::<String>())
}

fn plan<'a>(repository: &'a Path, suites: &'a [(&'a Suite, Keep)]) -> RunPlan<'a> {
    RunPlan {
        others: testsieve_robot::Others::Run,
        guards: &[],
        selected_at: std::time::SystemTime::now(),
        step_log: None,
        selection_id: "id-1",
        grace_period: std::time::Duration::from_secs(60),
        product: "p",
        tags: (&[], &[]),
        failure_folders: &[],
        repository,
        test_root: "tests",
        python_path: &[],
        variables: &[],
        suites,
    }
}

fn save_helper(plan: &RunPlan, helper: &Path) {
    helper_files(plan, helper).iter().for_each(|(file, text)| std::fs::write(file, text).unwrap());
}

/// Runs from another folder, with the helper inside the checkout as it is in use.
fn run(robot: &Robot, plan: &RunPlan, with_helper: bool) -> RobotOutput {
    let elsewhere = tempfile::tempdir().unwrap();
    let helper = plan.repository.join("selection-1.py");
    save_helper(plan, &helper);
    let arguments = argument_file(plan, with_helper.then_some(&helper));
    std::fs::write(elsewhere.path().join("args"), arguments).unwrap();
    let run = robot.run(elsewhere.path(), &["--outputdir", "out", "-A", "args"]);
    let errors = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success() && !errors.contains("ERROR"), "{run:?}");
    let output = read(&elsewhere.path().join("out/output.xml"));
    assert_eq!(output.selections, ["id-1"]);
    assert!(!output.dry_run);
    output
}

fn names(output: &RobotOutput) -> Vec<&str> {
    outcomes(output).into_iter().map(|(name, _)| name).collect()
}

#[cfg(unix)]
#[test]
fn exactly_the_selection_runs_whatever_the_names() {
    let awkward = ["Arr[0]", "Arr0", "Same", "Same", "a.b:c;d*", "Boot ${1}", "\\#é'''\"", "?"];
    let checkout = Checkout::new(&[
        ("tests/__init__.robot", "*** Settings ***\nSuite Setup  Set Global Variable  ${UP}  1\n"),
        ("tests/#a[1]:;*.é/x.robot", &tests(&awkward)),
        ("tests/1__twin.robot", &tests(&["Dropped"])),
        ("tests/2__twin.robot", &suite("Library  on_path", "Log  ${UP}")),
        ("lib/on_path.py", "def keyword(): pass"),
    ]);
    let inventory =
        checkout.clone().with("tests/link.robot", tests(&["Dropped"])).inventory("tests");
    let keeps = [Keep::Only(vec![0, 3, 4, 5, 6]), Keep::Nothing, Keep::All, Keep::All];
    let suites: Vec<_> = inventory.suites.iter().zip(keeps).collect();
    let folder = tempfile::tempdir().unwrap();
    checkout.write_to(&folder.path().join("real"));
    std::os::unix::fs::symlink("1__twin.robot", folder.path().join("real/tests/link.robot"))
        .unwrap();
    for name in ["#ch[e]ck*out: a;b=é ${x}", "line\nbreak"] {
        let repository = folder.path().join(name);
        std::os::unix::fs::symlink("real", &repository).unwrap();
        let plan = RunPlan { python_path: &["lib".to_owned()], ..plan(&repository, &suites) };
        for_each_robot(|robot| {
            // Older versions take a path with a line break for the text of a suite.
            if name.contains('\n') && robot.version < (6, 1) {
                return;
            }
            let expected = ["Arr[0]", "Same", "a.b:c;d*", "Boot 1", "#é'''\"", "T", "Dropped"];
            let output = run(robot, &plan, true);
            assert_eq!(names(&output), expected);
            assert!(output.suites[2].source.ends_with("/tests/link.robot"));
        });
    }
}

#[test]
fn an_empty_selection_succeeds_and_touches_nothing() {
    let init = "*** Settings ***\nLibrary  Missing\nSuite Setup  Fail\nSuite Teardown  Fail\n";
    let checkout =
        Checkout::new(&[("tests/__init__.robot", init), ("tests/a/b.robot", &tests(&["A"]))]);
    let (folder, inventory) = (checkout.on_disk(), checkout.inventory("tests"));
    let suites = [(&inventory.suites[0], Keep::Nothing)];
    for_each_robot(|robot| assert_eq!(run(robot, &plan(folder.path(), &suites), true).suites, []));
}

#[test]
fn what_the_plan_does_not_know_runs() {
    let planned =
        Checkout::new(&[("tests/a.robot", &tests(&["A"])), ("tests/b.robot", &tests(&["B"]))]);
    let inventory = planned.inventory("tests");
    let suites: Vec<_> = inventory.suites.iter().map(|suite| (suite, Keep::Nothing)).collect();
    let changed =
        planned.with("tests/b.robot", tests(&["B", "New"])).with("tests/c.robot", tests(&["C"]));
    let folder = changed.on_disk();
    let plan = plan(folder.path(), &suites);
    assert_eq!(names(&run(&robots()[0], &plan, true)), ["B", "New", "C"]);
    assert_eq!(names(&run(&robots()[0], &plan, false)), ["A", "B", "New", "C"]);

    let failing_midway = "
import helper
from robot.api import TestSuiteBuilder
top = TestSuiteBuilder().build('tests')
helper._has_content = lambda suite: 1 / 0
try:
    top.visit(helper)
except ZeroDivisionError:
    print(top.test_count)
";
    save_helper(&plan, &folder.path().join("helper.py"));
    assert_eq!(robots()[0].script(failing_midway, folder.path()).trim(), "4");
}

#[test]
fn variables_stay_text() {
    let values =
        ["a=b: c", "", " int:1", "x\n--dryrun", "end ", "${X} \\n é", "'''\"\\\u{2028}${Y}"];
    let mut variables: Vec<(String, String)> = values
        .iter()
        .enumerate()
        .map(|(n, value)| (format!("V{n}"), (*value).to_owned()))
        .collect();
    variables.extend(["-A odd", "LIST__x"].map(|name| (name.to_owned(), "two\nlines".to_owned())));
    let compare = |(name, value): &(String, String)| {
        let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
        format!(
            "${{v}}=  Set Variable  ${{{name}}}\nShould Be True  $v.encode().hex() == '{hex}'\n"
        )
    };
    let steps: String = variables.iter().map(compare).collect();
    let folder = Checkout::new(&[("tests/a.robot", &suite("", &steps))]).on_disk();
    let plan = RunPlan { variables: &variables, ..plan(folder.path(), &[]) };
    for_each_robot(|robot| assert_eq!(outcomes(&run(robot, &plan, true)), [("T", Outcome::Pass)]));
}

#[test]
fn a_data_driven_suite_runs_every_row() {
    let driven = "*** Settings ***\nLibrary  DataDriver\nTest Template  K\n*** Test Cases ***\n\
        Row ${x}\n*** Keywords ***\nK\n    [Arguments]  ${x}\n    Log  ${x}\n";
    let checkout = Checkout::new(&[
        ("tests/a.robot", driven),
        ("tests/a.csv", "*** Test Cases ***;${x}\n;1\n;2\n"),
        ("tests/b.robot", &tests(&["B"])),
    ]);
    let (folder, inventory) = (checkout.on_disk(), checkout.inventory("tests"));
    let suites: Vec<_> = inventory.suites.iter().zip([Keep::All, Keep::Nothing]).collect();
    assert_eq!(names(&run(&robots()[0], &plan(folder.path(), &suites), true)), ["Row 1", "Row 2"]);
}

#[test]
fn merging_keeps_the_ids_of_both_selections() {
    let checkout =
        Checkout::new(&[("tests/a.robot", &tests(&["A"])), ("tests/b.robot", &tests(&["B"]))]);
    let (folder, inventory) = (checkout.on_disk(), checkout.inventory("tests"));
    let (folder, robot) = (folder.path(), &robots()[0]);
    for (id, dropped) in ["one", "two"].into_iter().zip(&inventory.suites) {
        let suites = [(dropped, Keep::Nothing)];
        let plan = RunPlan { selection_id: id, ..plan(folder, &suites) };
        let helper = folder.join(format!("{id}.py"));
        save_helper(&plan, &helper);
        std::fs::write(folder.join("args"), argument_file(&plan, Some(&helper))).unwrap();
        robot.run(folder, &["-o", id, "-A", "args"]);
    }
    robot.rebot(folder, &["--merge", "-o", "merged", "one.xml", "two.xml"]);
    assert_eq!(read(&folder.join("merged.xml")).selections, ["one", "two"]);
}

#[test]
fn a_dry_run_shows_even_where_its_keywords_do_not() {
    let folder =
        Checkout::new(&[("tests/a.robot", "*** Test Cases ***\nT\n    Set Tags  a\n")]).on_disk();
    let folder = folder.path();
    let (plan, helper) = (plan(folder, &[]), folder.join("helper.py"));
    save_helper(&plan, &helper);
    std::fs::write(folder.join("args"), argument_file(&plan, Some(&helper))).unwrap();
    for_each_robot(|robot| assert!(robot.results(folder, &["--dryrun", "-A", "args"]).dry_run));
}
