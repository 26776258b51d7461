//! `testsieve run`, with real Robot processes.

mod aborts;
mod formats;
mod order;
mod overturned;
mod pool;
mod results;
mod retries;
mod stopping;

use serde_json::Value;
use testsieve_test_support::{Project, Ran};

/// Each keyword writes a line to `~/journal`, which is outside the repository.
const LIBRARY: &str = r#"
import os, subprocess, time
from pathlib import Path

HOME = Path(os.environ["HOME"])

def note(*words):
    with open(HOME / "journal", "a") as journal:
        journal.write(" ".join(words) + "\n")

def wait_for(name):
    note("waiting", name)
    deadline = time.time() + 120
    while not (HOME / name).exists():
        assert time.time() < deadline, "nobody made " + name
        time.sleep(0.02)

def signal(name):
    (HOME / name).touch()

def fail_once(name):
    note("tried", name)
    if not (HOME / name).exists():
        signal(name)
        raise AssertionError("first try")

def hold(name):
    (HOME / name).mkdir()
    time.sleep(0.4)
    (HOME / name).rmdir()

def leave_a_daemon():
    daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
    (HOME / "daemon").write_text(str(daemon.pid))

def run_script(name):
    subprocess.run(["sh", HOME / "wait.sh", name], check=True)

def crash():
    os._exit(9)
"#;

/// Each suite is `path` below `tests`, and its sections after a `Settings` header.
fn project(config: &str, suites: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    let product = "[products.p]\nbuild = 'echo 1 > fw.bin'\nartifacts = ['fw.bin']\n";
    project.write(
        "testsieve.toml",
        format!("strategy = 'file-order'\n[tests]\npython-path = ['lib']\n{product}{config}"),
    );
    project.write(".gitignore", "fw.bin\n__pycache__\n");
    project.write("lib/bench.py", LIBRARY);
    for (path, text) in suites {
        let text = text.replace("TESTS\n", "*** Test Cases ***\n");
        project.write(
            &format!("tests/{path}.robot"),
            format!("*** Settings ***\nLibrary  bench\n{text}\n"),
        );
    }
    project.commit("Start");
    project.build("p");
    project
}

#[track_caller]
fn run(project: &Project, options: &[&str]) -> Ran {
    project.testsieve(&[&["run", "-p", "p", "--format", "json"], options].concat())
}

/// Each test as `name state`, with its class if it has one.
#[track_caller]
fn states(ran: &Ran) -> Vec<String> {
    let describe = |test: &Value| {
        let name = test["test"].as_str().unwrap().rsplit('.').next();
        let words = [name, test["state"].as_str(), test["class"].as_str()];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    ran.json()["run"]["tests"].as_array().unwrap().iter().map(describe).collect()
}

fn journal(project: &Project) -> Vec<String> {
    let text = std::fs::read_to_string(project.outside("journal")).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

/// The tests of the merged output, as Robot's own reader sees them.
#[track_caller]
fn merged(project: &Project) -> Vec<String> {
    let script = "from robot.api import ExecutionResult
def walk(suite):
    for test in suite.tests: print(test.name, test.status)
    for child in suite.suites: walk(child)
walk(ExecutionResult('results/output.xml').suite)";
    Ran::of(project.command("python").args(["-c", script]))
        .ok()
        .stdout
        .lines()
        .map(str::to_owned)
        .collect()
}
