//! Aborts as Jenkins makes them: SIGTERM for every process, children first, again and again.

use testsieve_test_support::{Project, Ran, robot_folders};

use super::stopping::{LAST, PROCESSES, SLOW, assert_no_process_is_left, let_finish, start, until};
use super::{journal, merged, project, run, states};

/// As the keyword `Wait For`, in a program that SIGTERM would end.
const WAIT: &str = r#"echo "waiting $1" >> ~/journal
until test -e ~/"$1"; do sleep 0.02; done
echo "done $1" >> ~/journal"#;

fn abortable(config: &str, suites: &[(&str, &str)]) -> Project {
    let project = project(config, suites);
    project.write("../wait.sh", WAIT);
    project
}

fn await_line(project: &Project, line: &str, times: usize) {
    until(line, || journal(project).iter().filter(|own| *own == line).count() >= times);
}

/// The project's processes, the deepest first.
fn children_first(project: &Project) -> Vec<String> {
    let parent = |pid: &String| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned())
    };
    let mut pids: Vec<String> = project.sh(PROCESSES).stdout.lines().map(Into::into).collect();
    pids.sort_by_cached_key(|pid| {
        std::cmp::Reverse(std::iter::successors(Some(pid.clone()), parent).count())
    });
    pids
}

/// Some of them may have ended meanwhile.
fn terminate(project: &Project, pids: &[String]) {
    project.try_sh(&format!("kill -TERM {}", pids.join(" ")));
}

fn terminate_all(project: &Project) {
    terminate(project, &children_first(project));
}

fn await_stop(project: &Project) {
    until("the stop", || project.read("../stderr").contains("teardowns may finish"));
}

#[test]
fn every_teardown_outlasts_repeated_sigterms_in_any_robot() {
    let suite = "Suite Teardown  Run Script  suite\nTESTS\nSlow\n  Wait For  go\n  [Teardown]  Run Script  test\nLater\n  Note  later";
    let steps = "rig-tear-down = [{ run = 'sh ~/wait.sh rig' }]\ntear-down = [{ run = 'sh ~/wait.sh run' }]";
    for folder in robot_folders() {
        let config = format!("[run]\nrobot = ['{}']\n{steps}", folder.join("robot").display());
        let project = abortable(&config, &[("b", suite), LAST]);
        let child = start(&project);
        // Jenkins waits for each child before it turns to the parent.
        let mut children = children_first(&project);
        children.retain(|pid| *pid != child.id().to_string());
        terminate(&project, &children);
        await_stop(&project);
        terminate_all(&project);
        // Longer than two signals may lie apart and still be one Ctrl-C.
        project.sh("sleep 0.6; touch ~/go");
        let mut expected = vec!["waiting go".to_owned()];
        for stage in ["test", "suite", "rig", "run"] {
            await_line(&project, &format!("waiting {stage}"), 1);
            terminate_all(&project);
            project.write(&format!("../{stage}"), "");
            expected.extend([format!("waiting {stage}"), format!("done {stage}")]);
        }
        let ran = Ran::from(child.wait_with_output().unwrap()).exits(143);
        assert_eq!(journal(&project), expected, "{folder:?}");
        assert_eq!(states(&ran), ["Slow passed", "Later not-run", "Last not-run"], "{folder:?}");
        assert_eq!(merged(&project), ["Slow PASS"], "{folder:?}");
        assert_no_process_is_left(&project);
    }
}

#[test]
fn a_step_that_the_first_signal_cuts_runs_again_and_is_no_fault() {
    for key in ["tear-down", "rig-tear-down", "health-check"] {
        let config = format!("[run]\n{key} = [{{ run = 'sh ~/wait.sh go' }}]");
        let project = abortable(&config, &[LAST]);
        let child = start(&project);
        terminate_all(&project);
        await_line(&project, "waiting go", 2);
        terminate_all(&project);
        let ran = let_finish(&project, child).exits(143);
        assert!(journal(&project).contains(&"done go".into()), "{key}");
        assert_eq!(ran.json()["run"]["troubles"], serde_json::json!([]), "{key}");
    }
}

#[test]
fn without_an_abort_a_tear_down_can_end_its_own_programs() {
    let step = "sleep 600 & kill $!; wait; echo down >> ~/journal";
    let project = project(&format!("[run]\ntear-down = [{{ run = '{step}' }}]"), &[LAST]);
    run(&project, &[]).ok();
    assert_eq!(journal(&project), ["last", "down"]);
}

#[test]
fn a_robot_whose_wrapper_dies_is_waited_for() {
    let config = "[run]\nrobot = ['sh', '-c', 'robot \"$@\"; exit', 'sh']\nrebot = ['rebot']\n\
        rig-tear-down = [{ run = 'echo rig >> ~/journal' }]";
    let project = project(config, &[SLOW, LAST]);
    let child = start(&project);
    terminate_all(&project);
    await_stop(&project);
    let ran = let_finish(&project, child).exits(143);
    assert_eq!(states(&ran), ["Slow passed", "Later not-run", "Last not-run"]);
    assert_eq!(journal(&project), ["waiting go", "teardown", "suite teardown", "rig"]);
}

#[test]
fn a_test_that_hangs_fails_in_time_for_its_teardown_in_any_robot() {
    // The runs wait side by side, so the period can be long enough for any machine.
    let aborted = robot_folders().into_iter().map(|folder| {
        let config = format!(
            "[run]\nrobot = ['{}']\ngrace-period = '60s'\ntear-down = [{{ run = 'echo down >> ~/journal' }}]",
            folder.join("robot").display()
        );
        let project = project(&config, &[SLOW]);
        let child = start(&project);
        terminate_all(&project);
        (folder, project, child)
    });
    for (folder, project, child) in aborted.collect::<Vec<_>>() {
        let ran = Ran::from(child.wait_with_output().unwrap()).exits(1);
        assert_eq!(states(&ran), ["Slow failed real", "Later not-run"], "{folder:?}");
        assert_eq!(journal(&project), ["waiting go", "teardown", "suite teardown", "down"]);
        assert_eq!(project.select("p", &[])["run"][0]["reasons"][0]["kind"], "failed");
    }
}

#[test]
fn the_end_of_the_grace_period_cuts_a_tear_down_that_hangs() {
    let config =
        "[run]\ntear-down = [{ run = 'sh ~/wait.sh go' }]\n[profiles.short]\ngrace-period = '1s'";
    let project = abortable(config, &[LAST]).with_env("TESTSIEVE_PROFILE", "short");
    let child = start(&project);
    terminate(&project, &[child.id().to_string()]);
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(143);
    assert_eq!(states(&ran), ["Last passed"]);
    assert!(project.read("../stderr").contains("the tear-down may be incomplete"));
    assert_eq!(journal(&project), ["last", "waiting go"]);
    assert_no_process_is_left(&project);
}

/// Signals its own Robot, at the moment that Robot imports it.
const SIGNALS_ON_IMPORT: &str = "import os, signal\nROBOT_LISTENER_API_VERSION = 3\n\
    os.kill(os.getpid(), signal.SIGTERM)\ndef visit_suite(top): pass";

#[test]
fn a_signal_before_the_first_test_leaves_the_tests_owed_in_any_robot() {
    for folder in robot_folders() {
        let config = format!("[run]\nrobot = ['{}']", folder.join("robot").display());
        let project = project(&config, &[("a", "TESTS\nA\n  Note  a"), LAST]);
        project.write("lib/early.py", SIGNALS_ON_IMPORT);
        let assert_owed = |options: &[&str]| {
            let ran = run(&project, options).exits(3).says("a signal stopped the run");
            assert_eq!(states(&ran), ["A not-run", "Last not-run"], "{folder:?} {options:?}");
        };
        // Before Robot has a handler, before our listener has one, and before any suite starts.
        assert_owed(&["--", "--prerunmodifier", "early"]);
        assert_owed(&["--", "--listener", "early"]);
        project.write("tests/__init__.robot", "*** Settings ***\nVariables  ../lib/early.py\n");
        assert_owed(&[]);
        assert_eq!(journal(&project), [""; 0]);
    }
}

#[test]
fn a_suite_setup_that_fails_just_before_the_signal_leaves_its_tests_owed_in_any_robot() {
    let signals_soon = "import os, signal\nROBOT_LISTENER_API_VERSION = 3\n\
        signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGTERM))\n\
        def end_test(data, result): signal.setitimer(signal.ITIMER_REAL, 0.02)";
    let suite = "Suite Setup  Fail  killed\nTESTS\nA1\n  Note  a1\nA2\n  Note  a2";
    for folder in robot_folders() {
        let config = format!("[run]\nrobot = ['{}']", folder.join("robot").display());
        let project = project(&config, &[("a", suite)]);
        project.write("lib/soon.py", signals_soon);
        let options = ["--", "--listener", "soon"];
        let ran = run(&project, &options).exits(3);
        assert_eq!(states(&ran), ["A1 not-run", "A2 not-run"], "{folder:?}");
    }
}

#[test]
fn under_an_argument_file_only_a_test_that_was_cut_is_a_failure() {
    let library = "import os, signal, time\nfrom robot.libraries.BuiltIn import BuiltIn\n\
        def at(place):\n  if BuiltIn().get_variable_value('${AT}') == place:\n    os.kill(os.getpid(), signal.SIGTERM); time.sleep(120)\n\
        def get_variables(place, wanted):\n  if place == wanted: os.kill(os.getpid(), signal.SIGTERM)\n  return {}";
    let a = "Library  abort\nSuite Setup  At  setup\nSuite Teardown  At  teardown\nTESTS\nA1\n  At  test\nA2\n  No Operation";
    let b = "Variables  ../lib/abort.py  import  ${AT}\nTest Setup  Note  setup\nTest Teardown  Note  teardown\nTESTS\nB1\n  Note  b1\nB2\n  Note  b2";
    let project = project("", &[("a", a), ("b", b)]);
    project.write("lib/abort.py", library);
    for folder in robot_folders() {
        for (place, expected) in [
            ("setup", "4 tests, 0 failed, 0 with a clean pass"),
            ("teardown", "4 tests, 0 failed, 0 with a clean pass"),
            ("import", "4 tests, 0 failed, 2 with a clean pass"),
            ("test", "4 tests, 1 failed"),
        ] {
            project.sh("rm -rf .git/testsieve/ledger.sqlite*; testsieve select -p p --format robot > ~/args");
            let robot = folder.join("robot").display().to_string();
            project.sh(&format!(
                "'{robot}' --nostatusrc -l NONE -r NONE -d ~ -v AT:{place} -A ~/args"
            ));
            let recorded = project.sh("testsieve record -p p ~/output.xml").stdout;
            assert!(recorded.contains(expected), "{folder:?}, {place}: {recorded}");
        }
    }
    assert_eq!(journal(&project), [""; 0]);
}

#[test]
fn under_an_argument_file_teardowns_outlast_repeated_sigterms_too() {
    let suite = "Suite Teardown  Note  suite teardown\nTESTS\nSlow\n  Wait For  never\n  [Teardown]  Wait For  go";
    let project = project("", &[("a", suite)]);
    project.sh("testsieve select -p p --format robot > ../selection.args");
    let mut robot = project.command("robot");
    robot.args(["--quiet", "-d", "../out", "-A", "../selection.args"]);
    let mut robot = robot.stderr(std::process::Stdio::null()).spawn().unwrap();
    for line in ["waiting never", "waiting go"] {
        await_line(&project, line, 1);
        terminate(&project, &[robot.id().to_string()]);
    }
    project.sh("touch ~/go");
    assert_eq!(robot.wait().unwrap().code(), Some(1));
    assert_eq!(journal(&project).last().unwrap(), "suite teardown");
}
