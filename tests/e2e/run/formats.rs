//! Suites with other extensions than Robot's default ones.

use testsieve_test_support::{Project, robot_folders};

use super::{journal, project, run, states};

const FAILS_ONCE: &str =
    "*** Settings ***\nLibrary  bench\n*** Test Cases ***\nOld\n  Fail Once  old\n";
/// Each line of a file is a test that calls the keyword of its name.
const PARSER: &str = r#"
from robot.api import TestSuite

class Lines:
    def __init__(self, extension="lines"):
        self.extension = extension

    def parse(self, source):
        suite = TestSuite(name=source.stem.title(), source=source)
        for line in source.read_text().splitlines():
            suite.tests.create(line).body.create_keyword(line)
        return suite
"#;

fn mixed(config: &str) -> Project {
    let project = project(config, &[("a", "TESTS\nA\n  Note  a")]);
    project.write("tests/legacy/old.txt", FAILS_ONCE);
    project.write("tests/legacy/notes.txt", "No suite.\n");
    project.write("tests/spec/story.lines", "No Operation\nFail\n");
    project.write("lib/Lines.py", PARSER);
    project.commit("Add other formats");
    project
}

fn configure(project: &Project, keys: &str) {
    project.replace("testsieve.toml", "[tests]\n", &format!("[tests]\n{keys}\n"));
    project.commit("Configure");
}

#[test]
fn an_extension_counts_wherever_the_option_stands() {
    let project = mixed(
        "[profiles.listed]\narguments = ['-F', 'robot:txt']\n[profiles.command]\nrobot = ['robot', '--extension=robot:txt']",
    );
    project.write("../plain", "--extension .ROBOT:.TXT\n");
    project.write("../expanded", "# expandvars: true\n--extension ${KINDS}\n");
    let inherits = project.with_env("ROBOT_OPTIONS", "--extension robot:txt");
    for (project, options) in [
        (&project, &["--", "--extension", "robot:txt"][..]),
        (&project, &["--profile", "listed"]),
        (&project, &["--profile", "command"]),
        (&project, &["--", "-A", "../plain"]),
        (&project.with_env("KINDS", "robot:txt"), &["--", "-A", "../expanded"]),
        (&inherits, &[]),
    ] {
        project.sh("rm -f ~/old");
        let ran = run(project, &[&["--all"], options].concat()).exits(1);
        assert_eq!(states(&ran), ["A passed", "Old failed real"], "{options:?}");
        ran.says("Robot's options add 1 suite, such as tests/legacy/old.txt");
    }
    assert!(inherits.owed_sets("p").contains(&"legacy".into()));
}

#[test]
fn a_configured_extension_makes_a_set_that_is_retried_and_then_skipped_in_any_robot() {
    for folder in robot_folders() {
        let project = mixed(&format!("[run]\nrobot = ['{}']", folder.join("robot").display()));
        configure(&project, "extensions = ['robot', 'txt']");
        let ran = run(&project, &["--set", "legacy", "--retries", "1"]).ok();
        assert_eq!(states(&ran), ["Old passed transient"], "{folder:?}");
        assert_eq!(states(&run(&project, &[]).ok()), ["A passed", "Old passed"], "{folder:?}");
        assert_eq!(project.owed_sets("p"), [""; 0], "{folder:?}");
    }
}

#[test]
fn the_argument_file_and_the_hook_know_the_configured_formats() {
    let project = mixed("");
    configure(&project, "extensions = ['robot', 'txt']\nparsers = { 'lib/Lines.py' = ['lines'] }");
    project.test("p").says("4 tests, 2 failed");
    assert_eq!(project.owed_sets("p"), ["legacy", "spec"]);
    project.append("tests/legacy/old.txt", "  No Operation\n");
    project.sh("git add -A; testsieve affected").says("legacy");
}

#[test]
fn robot_tells_the_extensions_of_a_custom_parser_whose_suites_always_run() {
    let project = mixed("");
    let options = ["--", "--parser", "Lines"];
    let ran = run(&project, &options).exits(1);
    assert_eq!(states(&ran), ["A passed", "Fail failed real", "No Operation passed"]);

    project.sh("git rm -q tests/spec/story.lines; mkdir tests/spec; echo 'No Operation' > tests/spec/story.Tale");
    project.commit("Mend the story");
    let options = ["--", "--parser", "lib/Lines.py:tale"];
    run(&project, &options).ok();
    let again = run(&project, &options).ok().says("custom parser");
    assert_eq!(states(&again), ["No Operation passed"]);
}

#[test]
fn a_parser_that_cannot_be_asked_is_refused() {
    let project = mixed("");
    let ran = run(&project, &["--", "--parser", "Missing"]).exits(2);
    ran.says("cannot tell which files are suites").says("Missing");
    assert_eq!(journal(&project), [""; 0]);
}

#[test]
fn options_that_narrow_leave_the_rest_owed() {
    let project = mixed("");
    project.sh("touch ~/old");
    let ran = run(&project, &["--", "--extension", "txt"]).ok();
    assert_eq!(states(&ran), ["Old passed"]);
    ran.says("--extension leaves out 1 suite, such as tests/a.robot");
    let ran = run(&project, &["--all", "--", "--parseinclude", "*.txt"]).ok();
    assert_eq!(states(&ran), ["A not-run", "Old passed"]);
    assert_eq!(project.owed_sets("p"), ["a"]);
}

#[test]
fn a_suite_of_an_unlisted_extension_is_named_until_the_configuration_decides() {
    let project = mixed("");
    let select = || project.testsieve(&["select", "-p", "p", "--format", "sets"]);
    select().ok().says("the plan leaves out 1 suite, such as tests/legacy/old.txt");
    configure(&project, "extensions = ['robot']");
    assert!(!select().ok().stderr.contains("leaves out"));
    project.replace("testsieve.toml", "['robot']", "['robot:txt']");
    select().exits(2).says("list one or more extensions");
}
