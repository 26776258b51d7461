use testsieve_test_support::browser::Browser;
use testsieve_test_support::{Ran, Sidecar, binary, robot_folders};

use super::{journal, merged, project, run, states};
use crate::fixture::NONE;

const PASSES: (&str, &str) = ("a", "TESTS\nOne\n  Note  one  ${PRODUCT}\nTwo\n  Note  two");
const FAILS: (&str, &str) =
    ("b", "TESTS\nThree\n  Log  <b>seen</b>\n  Fail  <script>1 & 2</script>");

#[test]
fn one_command_selects_runs_records_and_reports() {
    let project = project("", &[PASSES, FAILS]);
    let ran =
        run(&project, &["--rig", "bench-1"]).exits(1).says("[3/3] bench-1: FAIL Tests.B.Three");
    assert_eq!(states(&ran), ["One passed", "Two passed", "Three failed real"]);
    assert_eq!(journal(&project), ["one p", "two"]);
    assert_eq!(merged(&project), ["One PASS", "Two PASS", "Three FAIL"]);
    assert!(
        project.read("results/log.html").contains("Three")
            && project.read("results/report.html").contains("Three")
    );
    assert!(
        project
            .read("results/junit.xml")
            .contains(r#"tests="3" failures="1" errors="0" skipped="0""#)
    );
    assert_eq!(project.sh("git status --porcelain").stdout, "");

    project.testsieve(&["run", "-p", "p"]).exits(1).says("p: 1 failed, 2 skipped with proof");
    assert_eq!(merged(&project), ["Three FAIL"]);
    assert!(
        project
            .read("results/junit.xml")
            .contains(r#"tests="3" failures="1" errors="0" skipped="2""#)
    );
    let page = project.read("results/testsieve.html");
    for expected in
        ["real failure", "&lt;script&gt;1 &amp; 2", "INFO  &lt;b&gt;seen", "rig bench-1", "<svg"]
    {
        assert!(page.contains(expected), "{expected}");
    }
}

#[test]
fn the_report_is_readable_under_the_policy_of_jenkins() {
    let project = project("", &[PASSES, FAILS]);
    run(&project, &[]).exits(1);
    let policy = r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src 'self'; style-src 'self'">"#;
    let page = project.read("results/testsieve.html");
    assert!(!page.contains("<script") && !page.contains(" style=") && !page.contains(" src="));
    project.write("../archived.html", page.replacen("<head>", &format!("<head>{policy}"), 1));
    let browser = Browser::start();
    browser.open(&format!("file://{}", project.outside("archived.html")));
    browser.shows(&["1 failed, 2 passed"]);
    assert_eq!(browser.ask("document.styleSheets.length"), 0, "the policy drops the style sheet");
    let rows = browser.ask(
        "[...document.querySelectorAll('tr')].filter(row => row.checkVisibility())
             .map(row => row.innerText.replace(/\\s+/g, ' '))",
    );
    let rows = testsieve_test_support::names(&rows, "");
    for cells in [
        ["Tests.B.Three", "real failure"],
        ["Step Result", "Technical log"],
        ["Log <b>seen</b>", "passed"],
    ] {
        let has_cells = |row: &String| cells.iter().all(|cell| row.contains(cell));
        assert!(rows.iter().any(has_cells), "no {cells:?} in {rows:#?}");
    }
}

#[test]
fn nothing_is_flashed_when_nothing_is_selected() {
    let steps = "[run]\nset-up = [{ run = 'echo up >> ~/journal' }]\nrig-set-up = [{ run = 'echo flash >> ~/journal' }]";
    let project = project(steps, &[PASSES, ("__init__", "Suite Setup  Note  boot")]);
    run(&project, &[]).ok();
    assert_eq!(journal(&project), ["up", "flash", "boot", "one p", "two"]);
    assert_eq!(states(&run(&project, &[]).ok()), NONE);
    assert_eq!(journal(&project).len(), 5);
    assert_eq!(merged(&project), NONE);
}

#[test]
fn a_test_that_vanished_is_reported_and_owed() {
    let project = project("", &[PASSES]);
    project.write("../thief.py", "def visit_suite(top):\n    top.suites[0].tests.pop()\n");
    let ran = run(&project, &["--", "--prerunmodifier", "../thief.py"]).exits(1);
    assert_eq!(states(&ran), ["One passed", "Two vanished"]);
    assert!(project.read("results/junit.xml").contains(r#"errors="1""#));
    assert_eq!(project.owed_sets("p"), ["a"]);

    assert_eq!(states(&run(&project, &["--", "-t", "Two"]).ok()), ["One not-run", "Two passed"]);
    assert_eq!(project.owed_sets("p"), ["a"]);
}

#[test]
fn a_crash_fails_its_test_and_loses_no_other_suite() {
    let crashes = ("b", "TESTS\nThree\n  Crash\nFour\n  Note  four");
    let project = project(
        "",
        &[
            ("__init__", "Suite Setup  Note  boot"),
            PASSES,
            crashes,
            ("c", "TESTS\nFive\n  Note  five"),
        ],
    );
    let ran = run(&project, &[]).exits(1).says("exit status: 9");
    assert_eq!(
        states(&ran),
        ["One passed", "Two passed", "Three failed real", "Four vanished", "Five passed"]
    );
    assert_eq!(project.owed_sets("p"), ["b"]);
    assert_eq!(project.select("p", &[])["run"][0]["reasons"][0]["kind"], "failed");
}

#[test]
fn robot_options_pass_through_and_variables_count() {
    let project =
        project("", &[("a", "*** Variables ***\n${BAND}  eu\nTESTS\nOne\n  Note  ${BAND}")]);
    run(
        &project,
        &[
            "--",
            "-v",
            "BAND:us",
            "--outputdir",
            "../out",
            "--log",
            "long.html",
            "--loglevel",
            "DEBUG",
        ],
    )
    .ok();
    assert!(project.read("../out/long.html").contains("One"));
    assert_eq!(project.owed_sets("p"), ["a"]);
    assert_eq!(project.select("p", &["--variable", "BAND:us"])["test_sets"], serde_json::json!([]));

    project.write("../band.py", "BAND = 'jp'\n");
    run(&project, &["--", "--variablefile", "../band.py"]).ok();
    run(&project, &["--", "--dryrun"]).ok().says("dry run");
    assert_eq!(journal(&project), ["us", "jp"]);
    assert_eq!(project.owed_sets("p"), ["a"]);
    run(&project, &["--", "--no-such-option"]).exits(1).says("not recognized");
}

#[test]
fn a_profile_names_the_sets_and_the_command() {
    let config = "[profiles.quick]\nsets = ['a']\nrobot = ['sh', '-c', 'echo wrapped >> ~/journal; exec robot \"$@\"', 'sh']
        [profiles.module]\nrobot = ['python', '-m', 'robot']\nall = true\n[profiles.missing]\nrobot = ['no-robot']";
    let project = project(config, &[PASSES, FAILS]);
    run(&project, &["--profile", "quick"]).ok();
    assert_eq!(journal(&project), ["wrapped", "one p", "two"]);
    run(&project, &["--profile", "module"]).exits(1);
    assert_eq!(merged(&project).len(), 3);
    run(&project, &["--profile", "missing"]).exits(3).says("cannot run `no-robot`");
    run(&project, &["--profile", "quik"]).exits(2).says("did you mean `quick`?");
}

#[test]
fn results_wait_for_a_sidecar_that_is_down() {
    let project = project("", &[PASSES]);
    let sidecar = Sidecar::start(&project);
    let served = sidecar.serving(&project);
    served.append(
        "testsieve.toml",
        &format!("[run]\nset-up = [{{ run = 'kill -STOP {}' }}]", sidecar.process.id()),
    );
    run(&served, &["--timeout", "3s"]).ok().says("results are kept");
    project.sh(&format!("kill -CONT {}", sidecar.process.id()));
    assert_eq!(served.owed_sets("p"), NONE);
}

#[test]
fn generated_tests_are_reported_under_their_own_names() {
    let suite = "Library  DataDriver  file=rows.csv\nTest Template  Check\nTESTS\nRow ${n}  0\n*** Keywords ***\nCheck\n  [Arguments]  ${n}\n  Should Be True  ${n} < 2";
    let project = project("", &[("a", suite)]);
    project.write("tests/rows.csv", "*** Test Cases ***;${n}\n;1\n;2\n");
    assert_eq!(states(&run(&project, &[]).exits(1)), ["Row 1 passed", "Row 2 failed real"]);
}

#[test]
fn a_crash_after_the_last_test_fails_the_run() {
    let project = project("", &[("a", "Suite Teardown  Crash\nTESTS\nOne\n  No Operation")]);
    assert_eq!(states(&run(&project, &[]).exits(1)), ["One vanished"]);
}

#[test]
fn a_failed_teardown_is_shown_with_its_cause() {
    let project = project("", &[("a", "Suite Teardown  Fail  stuck\nTESTS\nOne\n  No Operation")]);
    project.testsieve(&["run", "-p", "p"]).exits(1).says("teardown failed: stuck");
}

#[test]
fn a_namesake_hides_no_failure_in_the_merged_output_of_any_robot() {
    let two_builds = ("1__a", "TESTS\nSame\n  Fail  no\nSame\n  No Operation");
    for folder in robot_folders() {
        let config = format!("[run]\nrobot = ['{}']", folder.join("robot").display());
        let project = project(&config, &[two_builds, ("2__a", "TESTS\nSame\n  No Operation")]);
        run(&project, &["--retries", "1"]).exits(1);
        assert_eq!(merged(&project), ["Same FAIL", "Same PASS", "Same PASS"], "{folder:?}");
    }
}

#[test]
fn options_count_wherever_robot_would_find_them() {
    let suites =
        [("a", "TESTS\nOne\n  Note  ${BAND}"), ("b", "TESTS\nDraft\n  [Tags]  wip\n  Fail")];
    let project = project("", &suites);
    let mut command = project.command(binary());
    command.env("ROBOT_OPTIONS", "-v 'BAND:u s' -T -e wip").args(["run", "-p", "p"]);
    Ran::of(&mut command).ok();
    assert_eq!(project.owed_sets("p"), ["a", "b"]);

    project
        .write("../lab.args", "\u{feff}# Lab\r\n--exclude  wip\r\n--variablefile=../band.py\r\n");
    for band in ["eu", "japan"] {
        project.write("../band.py", format!("BAND = '{band}'\n"));
        let ran = run(&project, &["--", "-A", "../lab.args"]).ok();
        assert_eq!(states(&ran), ["One passed", "Draft not-run"]);
    }
    assert_eq!(journal(&project), ["u s", "eu", "japan"]);

    project.write("../lab.args", "-A ../lab.args");
    run(&project, &["--", "-A", "../lab.args"]).exits(2).says("includes itself");
    run(&project, &["--", "-R", "results/output.xml"]).exits(2).says("leave out --rerunfailed");
    assert_eq!(merged(&project), ["One PASS"]);
}

#[test]
fn only_a_skip_of_the_tests_own_is_reused() {
    let suites = [
        ("a", "TESTS\nOwn\n  Skip  no antenna"),
        ("b", "TESTS\nForgiven\n  [Tags]  shaky\n  Fail  no"),
        ("c", "TESTS\nLeft Out\n  [Tags]  slow\n  Fail  no"),
        ("d", "TESTS\nCovered Up\n  Fail  no\n  [Teardown]  Skip"),
    ];
    let project = project("", &suites);
    let config = project.read("testsieve.toml").replace("[tests]", "[tests]\nreuse-skips = true");
    project.write("testsieve.toml", config);
    project.commit("Reuse skips");
    project.build("p");
    run(&project, &["--", "--skiponfailure", "shaky", "--skip", "slow"]).ok();
    assert_eq!(project.owed_sets("p"), ["b", "c", "d"]);
}

#[test]
fn each_start_of_robot_reads_only_its_own_suite() {
    let folder = &robot_folders()[0];
    let by_path = format!("['{}']", folder.join("robot").display());
    for command in [by_path.as_str(), "['python', '-m', 'robot']"] {
        let project = project(&format!("[run]\nrobot = {command}"), &[PASSES]);
        project.write("tests/b.robot", b"*** Test Cases ***\nBad\n  Log  \xff\n");
        let ran = run(&project, &[]).exits(1);
        assert_eq!(states(&ran), ["One passed", "Two passed", "Bad vanished"], "{command}");
    }
}

#[test]
fn a_pass_does_not_count_under_another_listener() {
    let project = project("", &[("a", "TESTS\nOne\n  Note  one")]);
    run(&project, &[]).ok();
    for (body, code) in [("pass", 0), ("result.status = 'FAIL'", 1)] {
        let judge = format!("ROBOT_LISTENER_API_VERSION = 3\ndef end_test(data, result): {body}");
        project.write("../judge.py", judge);
        run(&project, &["--", "--listener", "../judge.py"]).exits(code);
    }
    assert_eq!(journal(&project), ["one", "one", "one"]);
}
