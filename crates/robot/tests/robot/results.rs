//! Outcomes in real output files.

use testsieve_core::suite::Outcome::{Fail, NotRun, Pass, PassMerged, PassOnRetry, Skip};

use crate::support::{Checkout, for_each_robot, outcomes, read, robots, suite};

#[test]
fn suite_fixtures_decide_for_the_tests_below() {
    let own = "*** Test Cases ***\nA <&> é\n    Sleep  20ms\n    Run Keyword And Ignore Error  Fail\n\
        Long\n    Fail  x${{'é<' * 900}}\nOwn teardown\n    Log  x\n    [Teardown]  Fail\n";
    let folder = Checkout::new(&[
        ("tests/a.robot", own),
        ("tests/b/__init__.robot", "*** Settings ***\nSuite Teardown  Fail  stuck\n"),
        ("tests/b/c/d.robot", &suite("", "")),
        ("tests/e.robot", &suite("Suite Setup  Fail", "")),
        ("tests/f.robot", &suite("Suite Teardown  Run Keyword And Ignore Error  Fail", "")),
    ])
    .on_disk();
    let folder = folder.path();
    for_each_robot(|robot| {
        let output = robot.results(folder, &["--metadata", "testsieve-selection:7", "tests"]);
        let expected = [("A <&> é", Pass), ("Long", Fail), ("Own teardown", Fail)];
        assert_eq!(outcomes(&output), [expected, [("T", Fail), ("T", Fail), ("T", Pass)]].concat());
        assert_eq!((output.dry_run, &output.selections[..]), (false, &["7".to_owned()][..]));
        assert!(output.robot_version.starts_with(&format!("{}.", robot.version.0)));
        assert_eq!(output.suites[0].tests[0].message, "");
        let [first, nested, ..] = &output.suites[..] else { panic!() };
        assert!((0.015..20.0).contains(&first.tests[0].seconds));
        assert!((1990..=2000).contains(&first.tests[1].message.len()));
        assert_eq!(nested.name, "Tests.B.C.D");
        assert_eq!(nested.source, format!("{}/b/c/d.robot", nested.run_from));
        assert_eq!(nested.tests[0].message, "Parent suite teardown failed:\nstuck");

        let legacy: &[&str] = if robot.version >= (7, 0) { &["--legacyoutput"] } else { &[] };
        robot.rebot(folder, &[legacy, &["-o", "again.xml", "output.xml"]].concat());
        assert_eq!(outcomes(&read(&folder.join("again.xml"))), outcomes(&output));
    });
}

#[test]
fn a_skipping_teardown_hides_passes_but_not_failures() {
    let text = suite("Suite Teardown  Skip", "") + "Bad\n    Fail\nSkipped\n    Skip\n";
    let folder = Checkout::new(&[("a.robot", &text)]).on_disk();
    let output = robots()[0].results(folder.path(), &["a.robot"]);
    assert_eq!(outcomes(&output), [("T", Skip), ("Bad", Fail), ("Skipped", Skip)]);
    assert_eq!(output.suites[0].run_from, output.suites[0].source);
}

#[test]
fn tests_after_a_stop_did_not_run() {
    let text = suite("Library  stop.py", "Run Keyword  ${KEYWORD}") + "Later\n    No Operation\n";
    let library = "import signal\ndef interrupt(): signal.raise_signal(signal.SIGTERM)\n";
    let folder = Checkout::new(&[("a.robot", &text), ("stop.py", library)]).on_disk();
    for_each_robot(|robot| {
        for options in ["-v KEYWORD:Fail -X", "-v KEYWORD:FatalError", "-v KEYWORD:Interrupt"] {
            let arguments: Vec<&str> = options.split(' ').chain(["a.robot"]).collect();
            let output = robot.results(folder.path(), &arguments);
            assert_eq!(outcomes(&output), [("T", Fail), ("Later", NotRun)], "{options}");
            assert!(!output.dry_run);
        }
    });
}

#[test]
fn a_suite_teardown_that_a_signal_cut_leaves_no_pass_and_hides_no_failure() {
    let text = suite("Library  stop.py\nSuite Teardown  Interrupt", "") + "Bad\n    Fail\n";
    let library = "import signal\ndef interrupt(): signal.raise_signal(signal.SIGTERM)\n";
    let outer = "*** Settings ***\nSuite Teardown  Should Be True  ${OK}\n";
    let files = [("t/a.robot", &*text), ("t/stop.py", library), ("t/__init__.robot", outer)];
    let folder = Checkout::new(&files).on_disk();
    let folder = folder.path();
    for_each_robot(|robot| {
        for (variable, outcome) in [("OK:1", NotRun), ("OK:0", Fail)] {
            let expected = [("T", outcome), ("Bad", Fail)];
            assert_eq!(outcomes(&robot.results(folder, &["-v", variable, "t"])), expected);
            robot.rebot(folder, &["-o", "again.xml", "output.xml"]);
            assert_eq!(outcomes(&read(&folder.join("again.xml"))), expected);
        }
    });
}

#[test]
fn merged_attempts_are_not_clean_passes() {
    let text = "*** Test Cases ***\nOnce\n    Log  x\nFlaky\n    Should Be True  ${OK}\n\
        Twice\n    Log  x\nAdded\n    [Tags]  late\n    Log  x\n";
    let folder = Checkout::new(&[("a.robot", text)]).on_disk();
    let folder = folder.path();
    let words = |line: &'static str| line.split(' ').collect::<Vec<_>>();
    for_each_robot(|robot| {
        robot.run(folder, &words("-o 1.xml -v OK:0 -e late a.robot"));
        robot.run(folder, &words("-o 2.xml -v OK:1 -t Flaky -t Twice -t Added a.robot"));
        robot.rebot(folder, &words("--merge -o merged.xml 1.xml 2.xml"));
        assert_eq!(
            outcomes(&read(&folder.join("merged.xml"))),
            [("Once", Pass), ("Flaky", PassOnRetry), ("Twice", PassMerged), ("Added", PassMerged)]
        );
    });
}

#[test]
fn a_listeners_retry_is_not_a_clean_pass() {
    let text = suite("", "Set Test Message  [RETRY] PASS on 1. retry.");
    let folder = Checkout::new(&[("a.robot", &text)]).on_disk();
    assert_eq!(outcomes(&robots()[0].results(folder.path(), &["a.robot"])), [("T", PassOnRetry)]);
}
