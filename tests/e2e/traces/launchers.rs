//! Launchers that take suite files: the real `renode-test`, and a small one of a user's.

use testsieve_test_support::{Project, robot_folders};

use super::{DOSING, IN_INTERRUPT, IN_SERVICE, SERVICE, after_edit_of, pump, run};
use crate::fixture::tests_to_run;

const IN_RENODE: [&str; 2] = ["--variable", "TARGET:renode"];

fn with_renode(suites: &[&str]) -> Project {
    let launcher =
        std::env::var("TESTSIEVE_TEST_RENODE").expect("Renode is missing: run `cargo xtask test`");
    let project = pump(suites);
    project.replace("testsieve.toml", "\"renode-test\"", &format!("{launcher:?}"));
    project
}

#[test]
fn renode_runs_unedited_suites_and_is_traced_by_one_setting() {
    let project = with_renode(&["calendar", "dosing"]);
    project.write(
        "tests/saved/state.robot",
        "*** Settings ***\nResource    ../resources/pump.resource\n*** Test Cases ***\n\
         Saves\n    Power On\n    Answer Should Be    service 2027 1 1 2027 3 1    due in 121\n    Provides    serviced\n\
         Goes On\n    Requires    serviced\n    Create Terminal Tester    sysbus.uart\n    Start Emulation\n    \
         Answer Should Be    total    0\n",
    );
    run(&project, &["--profile", "renode", "--workers", "2"])
        .ok()
        .says("PASS Tests.Saved.State.Goes On")
        .says("recorded the function coverage of 10 tests");
    assert!(project.read("results/output.xml").contains("name=\"Saved\""));
    let after_edit = |edit| after_edit_of(&project, "pump", edit, &IN_RENODE);
    assert_eq!(after_edit(IN_SERVICE), [&SERVICE[..], &["Saves", "Goes On"]].concat());
    assert_eq!(after_edit(IN_INTERRUPT), DOSING);
    assert_eq!(after_edit(("board/pump.repl", "0x8000", "0x4000")).len(), 10);

    project.replace(IN_INTERRUPT.0, IN_INTERRUPT.1, IN_INTERRUPT.2);
    run(&project, &["--profile", "renode", "--retries", "1"])
        .exits(1)
        .says("run 3 of 10")
        .says("2 failed");
}

#[test]
fn renodes_own_traces_and_function_logs_are_read() {
    let project = with_renode(&["calendar"]);
    let resource = "tests/resources/renode.resource";
    let tracer = |options| {
        format!("cpu CreateExecutionTracing \"t\" \"%{{LOGS}}/${{TEST NAME}}.t\" {options}")
    };
    let commands = [
        tracer("PC"),
        tracer("PC true true"),
        tracer("Disassembly"),
        tracer("PCAndOpcode true") + "\n    Execute Command    t TrackMemoryAccesses",
        "logFile \"%{LOGS}/${TEST NAME}.t\" true\n    Execute Command    cpu LogFunctionNames true"
            .into(),
    ];
    let mut suite =
        String::from("*** Settings ***\nResource    resources/pump.resource\n*** Test Cases ***\n");
    let mut keywords = String::new();
    for (index, command) in commands.iter().enumerate() {
        suite += &format!(
            "Format {index}\n    Power On\n    Answer Should Be    service 2027 1 1 2027 3 1    due in 121\n"
        );
        keywords += &format!("\nTrace Format {index}\n    Execute Command    {command}\n");
    }
    // Renode writes its log in the background, and does not finish it when it ends.
    suite += "    Execute Command    pause
    Wait Until Keyword Succeeds    2 min    0.1 s    Log Should Have Ended
*** Keywords ***\nLog Should Have Ended
    Should Be True    'Machine paused' in open(r'%{LOGS}/${TEST NAME}.t').readlines()[-1]\n";
    project.write("tests/calendar.robot", suite);
    project.replace(
        resource,
        "    Create Terminal",
        "    Run Keyword    Trace ${TEST NAME}\n    Create Terminal",
    );
    project.append(resource, &keywords);
    project.replace("testsieve.toml", "coverage.from = \"trace\"", "coverage = {}");
    project.sh("mkdir ../logs");
    let project = project.with_env("LOGS", &project.outside("logs"));
    project.replace("testsieve.toml", "[tests]\n", "[tests]\nvolatile = [\"../logs/**\"]\n");
    run(&project, &["--profile", "renode"]).ok();
    let import = [&["coverage", "import", "-p", "pump", "../logs"], &IN_RENODE[..]].concat();
    project.testsieve(&import).ok().says("coverage of 5 tests");
    assert_eq!(after_edit_of(&project, "pump", IN_INTERRUPT, &IN_RENODE), [""; 0]);
    assert_eq!(after_edit_of(&project, "pump", IN_SERVICE, &IN_RENODE).len(), 5);
}

const LAUNCHER: &str = "\
import os, subprocess, sys
from robot.api import TestSuiteBuilder
here = os.path.dirname(os.path.abspath(__file__))
emulator = subprocess.Popen(['sh', os.path.join(here, 'emulator.sh')], stdin=subprocess.PIPE)
for path in sys.argv[2:]:
    for round in range(int(os.environ.get('ROUNDS', 1))):
        suite = TestSuiteBuilder().build(path)
        suite.run(variable=[f'ROUND:{round}'], outputdir=sys.argv[1], log=None, report=None)
emulator.communicate()
sys.exit(int(os.environ.get('STATUS', 0)))
";

fn launched() -> Project {
    let suite = |step: &str| format!("*** Test Cases ***\nOne\n    {step}\n");
    let project = Project::with_files(&[
        (".gitignore", "/out\n"),
        (
            "testsieve.toml",
            "[products.p]\nbuild = 'mkdir -p out; echo 1 > out/fw'\nartifacts = ['out/fw']\nvariables = { GIVEN = 'yes' }\n\
            [test-sets.second]\npaths = ['tests/second.robot']\nafter = ['first']\n[test-sets.first]\npaths = ['tests/first.robot']\n\
            [run]\nrobot = ['launch', '{results}', '{suites}']\n",
        ),
        ("tests/first.robot", &suite("Should Be Equal    ${GIVEN}${ROUND}    yes0")),
        ("tests/second.robot", &suite("No Operation")),
    ]);
    for version in ["1", "2"] {
        project.write(&format!("../{version}/launch.py"), LAUNCHER);
        project.write(&format!("../{version}/emulator.sh"), format!("# {version}\nread line\n"));
        project.write(
            &format!("../{version}/launch"),
            "#!/bin/sh\nexec python \"$(dirname \"$0\")/launch.py\" \"$@\"\n",
        );
    }
    project.sh("chmod +x ../*/launch");
    project.build("p");
    project
}

fn with_launcher(project: &Project, version: &str, robot: usize) -> Project {
    let binary = testsieve_test_support::binary().with_file_name("");
    let (robot, system) = (&robot_folders()[robot], std::env::var("PATH").unwrap());
    project.with_env(
        "PATH",
        &format!("{}:{}:{}:{system}", project.outside(version), binary.display(), robot.display()),
    )
}

#[test]
fn any_launcher_of_suite_files_works_with_each_robot() {
    for robot in 0..robot_folders().len() {
        let project = with_launcher(&launched(), "1", robot);
        project.testsieve(&["run", "-p", "p"]).ok().says("PASS Tests.Second.One").says("2 passed");
        project.testsieve(&["run", "-p", "p"]).ok().says("run 0 of 2");
        assert_eq!(tests_to_run(&project, "p", &[]), [""; 0]);
    }
}

#[test]
fn the_launchers_emulator_counts_for_a_pass() {
    let project = with_launcher(&launched(), "1", 0);
    project.testsieve(&["run", "-p", "p"]).ok();
    assert_eq!(tests_to_run(&project, "p", &[]), [""; 0]);
    assert_eq!(tests_to_run(&with_launcher(&project, "2", 0), "p", &[]).len(), 2);
    project.append("../1/emulator.sh", "# A newer one\n");
    assert_eq!(tests_to_run(&project, "p", &[]).len(), 2);
}

#[test]
fn a_failure_stands_when_the_launcher_runs_a_suite_twice() {
    let project = with_launcher(&launched(), "1", 0).with_env("ROUNDS", "2");
    project.testsieve(&["run", "-p", "p"]).exits(1).says("1 failed");
    assert!(tests_to_run(&project, "p", &[]).contains(&"Tests.First.One".into()));
}

#[test]
fn a_launcher_that_fails_by_itself_gives_no_pass() {
    let project = with_launcher(&launched(), "1", 0);
    project
        .with_env("STATUS", "3")
        .testsieve(&["run", "-p", "p"])
        .exits(1)
        .says("though no test failed");
    assert_eq!(tests_to_run(&project.with_env("STATUS", "3"), "p", &[]).len(), 2);
}

#[test]
fn what_the_launchers_emulator_reads_counts_also_for_later_suites() {
    let project = with_launcher(&launched(), "1", 0);
    project.replace("testsieve.toml", "after = ['first']\n", "");
    project.replace("testsieve.toml", "[products.p]", "unclaimed = 'observe'\n[products.p]");
    project.append("testsieve.toml", "one-process = true\n");
    project.write("board/model.py", "VALUE = 7\n");
    project.write("../1/share/platform", "uart\n");
    // It reads once, when the first test asks it to.
    project.write("../1/emulator.sh", "until [ -e out/asked ]; do sleep 0.05; done\ncat board/mod* \"$(dirname $0)\"/sh*/pl*\ntouch out/done\nread line\n");
    project.write("tests/first.robot", "*** Settings ***\nLibrary    OperatingSystem\n*** Test Cases ***\nOne\n    Touch    out/asked\n    Wait Until Created    out/done\n");
    project.commit("Add a model");
    project.build("p");
    project.testsieve(&["run", "-p", "p"]).ok();
    for file in ["board/model.py", "../1/share/platform"] {
        let before = project.read(file);
        assert!(!tests_to_run(&project, "p", &[]).contains(&"Tests.Second.One".into()));
        project.append(file, "# More\n");
        assert_eq!(tests_to_run(&project, "p", &[]).len(), 2, "{file}");
        project.write(file, before);
    }
}
