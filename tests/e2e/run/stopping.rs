use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use testsieve_test_support::{Project, Ran, binary, robot_folders};

use super::{journal, merged, project, run, states};

const TEAR_DOWN: &str = "[run]\ntear-down = [{ run = 'echo down >> ~/journal' }]";
const FIRST: (&str, &str) = ("a", "TESTS\nFirst\n  Leave A Daemon");
pub const SLOW: (&str, &str) = (
    "b",
    "Suite Teardown  Note  suite teardown\nTESTS\nSlow\n  Wait For  go\n  [Teardown]  Note  teardown\nLater\n  Note  later",
);
pub const LAST: (&str, &str) = ("c", "TESTS\nLast\n  Note  last");

pub fn until(what: &str, is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Returns once a test waits for `~/go`. It leads a process group, as a terminal's job does.
pub fn start(project: &Project) -> Child {
    let mut command = project.command(binary());
    command
        .args(["run", "-p", "p", "--format", "json"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    command.stderr(std::fs::File::create(project.outside("stderr")).unwrap());
    let child = std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn().unwrap();
    until("the slow test", || journal(project).contains(&"waiting go".into()));
    child
}

fn signal(project: &Project, kill: &str) {
    project.sh(kill);
    until("the stop", || project.read("../stderr").contains("teardowns may finish"));
}

pub fn let_finish(project: &Project, child: Child) -> Ran {
    project.sh("touch ~/go");
    child.wait_with_output().unwrap().into()
}

/// Every process with this project's home, less the asking shell.
pub const PROCESSES: &str = r#"home=$HOME; exec env -i sh -c 'grep -lsxzF "HOME=$0" /proc/[0-9]*/environ | cut -d/ -f3' "$home""#;

#[track_caller]
pub fn assert_no_process_is_left(project: &Project) {
    assert_eq!(project.sh(PROCESSES).stdout, "");
}

#[test]
fn ctrl_c_lets_the_running_test_finish_and_leaves_the_rest_owed() {
    let project = project(TEAR_DOWN, &[FIRST, SLOW, LAST]);
    let child = start(&project);
    signal(&project, &format!("kill -INT -{}", child.id()));
    let ran = let_finish(&project, child).exits(130);
    assert_eq!(states(&ran), ["First passed", "Slow passed", "Later not-run", "Last not-run"]);
    assert_eq!(journal(&project), ["waiting go", "teardown", "suite teardown", "down"]);
    assert_eq!(merged(&project), ["First PASS", "Slow PASS"]);
    assert!(project.read("results/junit.xml").contains(r#"failures="0" errors="0" skipped="2""#));
    assert_eq!(project.owed_sets("p"), ["b", "c"]);
    assert_no_process_is_left(&project);
}

#[test]
fn an_abort_that_signals_every_process_is_as_gentle() {
    let project =
        project(TEAR_DOWN, &[("__init__", "Suite Teardown  Note  top"), FIRST, SLOW, LAST]);
    let child = start(&project);
    signal(&project, &format!("kill -TERM {}", project.sh(PROCESSES).stdout.replace('\n', " ")));
    let ran = let_finish(&project, child).exits(143);
    assert_eq!(states(&ran), ["First passed", "Slow passed", "Later not-run", "Last not-run"]);
    assert_eq!(journal(&project), ["waiting go", "teardown", "suite teardown", "top", "down"]);
    assert_eq!(project.owed_sets("p"), ["b", "c"]);
    assert_no_process_is_left(&project);
}

#[test]
fn a_second_ctrl_c_stops_at_once_and_keeps_what_is_known() {
    let slow = ("b", "TESTS\nBroken\n  Fail  no\nSlow\n  Wait For  go");
    let project = project(TEAR_DOWN, &[FIRST, slow]);
    let child = start(&project);
    signal(&project, &format!("kill -INT {}", child.id()));
    project.sh(&format!("sleep 1; kill -INT {}", child.id()));
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(1);
    assert_eq!(states(&ran), ["First passed", "Broken failed real", "Slow not-run"]);
    assert_eq!(journal(&project), ["waiting go"]);
    assert_eq!(project.owed_sets("p"), ["b"]);
    assert_eq!(project.select("p", &[])["run"][0]["reasons"][0]["kind"], "failed");
    assert_no_process_is_left(&project);
}

#[test]
fn robot_stops_by_itself_when_testsieve_is_killed() {
    let project = project("", &[SLOW, LAST]);
    let mut child = start(&project);
    child.kill().unwrap();
    let_finish(&project, child);
    until("Robot to end", || project.sh(PROCESSES).stdout.is_empty());
    assert_eq!(journal(&project), ["waiting go", "teardown", "suite teardown"]);
}

#[test]
fn a_stop_during_a_suite_setup_starts_no_test_in_any_robot() {
    let suite = "Suite Setup  Wait For  go\nSuite Teardown  Note  suite teardown\nTest Setup  Note  setup\nTESTS\nOne\n  Note  one\nTwo\n  Note  two";
    for folder in robot_folders() {
        let config = format!("[run]\nrobot = ['{}']", folder.join("robot").display());
        let project = project(
            &config,
            &[("__init__", "Suite Setup  No Operation"), FIRST, ("b", suite), LAST],
        );
        let child = start(&project);
        signal(&project, &format!("kill -INT {}", child.id()));
        let ran = let_finish(&project, child).exits(130);
        assert_eq!(
            states(&ran),
            ["First passed", "One not-run", "Two not-run", "Last not-run"],
            "{folder:?}"
        );
        assert_eq!(journal(&project), ["waiting go", "suite teardown"], "{folder:?}");
        assert_eq!(merged(&project), ["First PASS"], "{folder:?}");
        assert!(project.read("results/testsieve.html").contains("Leave A Daemon"), "{folder:?}");
    }
}

#[test]
fn the_last_allowed_failure_stops_the_same_way() {
    let fails = (
        "b",
        "Suite Teardown  Note  suite teardown\nTESTS\nB1\n  Fail  1\nB2\n  Fail  2\nB3\n  Note  b3",
    );
    let project = project(TEAR_DOWN, &[("a", "TESTS\nA\n  Fail  0"), fails, LAST]);
    let ran = run(&project, &["--max-failures", "2"]).exits(1).says("--max-failures was reached");
    assert_eq!(
        states(&ran),
        ["A failed real", "B1 failed real", "B2 not-run", "B3 not-run", "Last not-run"]
    );
    assert_eq!(journal(&project), ["suite teardown", "down"]);
    assert_eq!(project.owed_sets("p"), ["a", "b", "c"]);
}

#[test]
fn a_fatal_error_ends_the_whole_run() {
    let project =
        project("", &[("a", "TESTS\nA1\n  Fatal Error  smoke\nA2\n  No Operation"), LAST]);
    assert_eq!(
        states(&run(&project, &[]).exits(1)),
        ["A1 failed real", "A2 not-run", "Last not-run"]
    );
}

#[test]
fn a_fatal_error_in_the_last_test_of_a_suite_ends_the_run_in_any_robot() {
    for folder in robot_folders() {
        let config = format!("[run]\nrobot = ['{}']", folder.join("robot").display());
        let project = project(&config, &[("a", "TESTS\nA\n  Fatal Error  smoke"), LAST]);
        let ran = run(&project, &[]).exits(1);
        assert_eq!(states(&ran), ["A failed real", "Last not-run"], "{folder:?}");
    }
    let project = project("", &[("a", "TESTS\nA\n  Fail  no"), LAST]);
    assert_eq!(states(&run(&project, &["--", "-X"]).exits(1)), ["A failed real", "Last not-run"]);
}

#[test]
fn two_signals_that_come_together_are_one_request() {
    let project = project(TEAR_DOWN, &[SLOW]);
    let child = start(&project);
    signal(&project, &format!("kill -INT {0}; kill -TERM {0}", child.id()));
    assert_eq!(states(&let_finish(&project, child)), ["Slow passed", "Later not-run"]);
    assert_eq!(journal(&project), ["waiting go", "teardown", "suite teardown", "down"]);
}

#[test]
fn a_prompt_on_the_terminal_fails_its_test_and_hangs_nothing() {
    let project = project("", &[("a", "TESTS\nAsks\n  Evaluate  open('/dev/tty').read(1)"), LAST]);
    let mut script = project.command("script");
    script.env("TESTSIEVE", binary()).args(["-qec", r#""$TESTSIEVE" run -p p"#, "/dev/null"]);
    let printed = Ran::of(&mut script).exits(1).stdout;
    assert!(printed.contains("cannot use the terminal"), "{printed}");
    assert_eq!(journal(&project), ["last"]);
}
