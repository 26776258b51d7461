//! A small firmware, built with real compilers and tested with real Robot Framework.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use testsieve_core::execution::{Execution, Function};
use testsieve_functions::{MeasuredRuns, MeasuredSuite, Orders, Reports, Result, RobotRun, Tools};
use testsieve_functions::{prepare, read_reports, read_runs};

#[derive(Debug)]
pub struct MeasuredRun {
    pub functions: Vec<Function>,
    pub suites: Vec<MeasuredSuite>,
}

pub const GCC: &str = "gcc --coverage";
pub const CLANG: &str = "clang -fprofile-instr-generate -fcoverage-mapping";

/// Runs the commands in its arguments; after `serve`, those on its standard input.
const MAIN: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "shared.h"
void radio(void);
void power(void);
static void boot(void) {
    puts("boot");
}
static void halt(void) {
    puts("halt");
}
static void helper(void) {
    printf("%d\n", twice(1));
}
static void obey(const char *word) {
    if (!strcmp(word, "boot")) boot();
    if (!strcmp(word, "halt")) halt();
    if (!strcmp(word, "helper")) helper();
    if (!strcmp(word, "radio")) radio();
    if (!strcmp(word, "power")) power();
    if (!strcmp(word, "hang")) { puts("hanging"); fflush(stdout); sleep(20); }
    if (!strcmp(word, "vanish")) _exit(0);
    if (!strcmp(word, "quit")) exit(0);
}
int main(int count, char **words) {
    char word[64];
    for (int at = 1; at < count; at++) obey(words[at]);
    while (!strcmp(words[count - 1], "serve") && scanf("%63s", word) == 1) {
        obey(word);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
"#;

const RADIO: &str = r#"#include <stdio.h>
#include "shared.h"
static void helper(void) {
    printf("%d\n", twice(2));
}
void radio(void) {
    helper();
}
void power(void) {
    puts("power");
}
"#;

const LIBRARY: &str = r#"import os, pty, subprocess
EARLY = dict(os.environ)
servers = []
def firmware(*words):
    subprocess.run(["out/fw", *words], check=True, stdout=subprocess.DEVNULL)
def firmware_with_early_environment(word):
    subprocess.run(["out/fw", word], check=True, env=EARLY, stdout=subprocess.DEVNULL)
def firmware_with_own_prefix(word):
    subprocess.run(["out/fw", word], check=True, env={"GCOV_PREFIX": os.path.abspath("own")})
def shell(line):
    subprocess.run(line, shell=True)
def system(line):
    os.system(line)
def kill_in_terminal():
    pid, terminal = pty.fork()
    if not pid:
        os.execv("out/fw", ["fw", "hang"])
    os.read(terminal, 1)
    os.kill(pid, 9)
    os.waitpid(pid, 0)
def start(*command):
    servers.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
def send(word):
    servers[-1].stdin.write(word.encode() + b"\n")
    servers[-1].stdin.flush()
    while servers[-1].stdout.readline() not in (b"done\n", b""):
        pass
def stop():
    servers.pop().communicate()
def kill():
    servers[-1].kill()
    stop()
"#;

/// The interpreters with Robot Framework, newest first.
pub fn pythons() -> Vec<PathBuf> {
    let pythons = std::env::var_os("TESTSIEVE_TEST_PYTHONS")
        .expect("TESTSIEVE_TEST_PYTHONS is not set: run `cargo xtask test`");
    std::env::split_paths(&pythons).collect()
}

pub struct Project {
    scratch: TempDir,
    pub root: PathBuf,
    pub path_map: BTreeMap<String, String>,
    pub gcov: Option<&'static str>,
    pub programs: Vec<PathBuf>,
    pub python: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let project = Self {
            root: scratch.path().join("work space"),
            scratch,
            path_map: BTreeMap::new(),
            gcov: None,
            programs: vec!["out/fw".into()],
            python: pythons().remove(0),
        };
        project.write("src/main.c", MAIN);
        project.write("src/radio.c", RADIO);
        project.write("src/shared.h", "static inline int twice(int n) {\n    return 2 * n;\n}\n");
        project.write("rig.py", LIBRARY);
        project
    }

    pub fn built(compiler: &str) -> Self {
        let project = Self::new();
        project.build(compiler);
        project
    }

    pub fn build(&self, compiler: &str) {
        self.shell(&format!(
            "mkdir -p out && cd out && {compiler} -c ../src/*.c && {compiler} *.o -o fw"
        ));
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.root.join(path)).unwrap()
    }

    pub fn shell(&self, line: &str) {
        let done = Command::new("sh").args(["-c", line]).current_dir(&self.root).output().unwrap();
        assert!(done.status.success(), "{line}: {}", String::from_utf8_lossy(&done.stderr));
    }

    /// Each test is a name and its steps, with `;` between them.
    pub fn suite(&self, name: &str, settings: &str, tests: &[(&str, &str)]) {
        let mut text = format!("*** Settings ***\nLibrary  rig\n{settings}\n");
        if !tests.is_empty() {
            text += "*** Test Cases ***\n";
        }
        for (name, steps) in tests {
            text += &format!("{name}\n    {}\n", steps.replace("; ", "\n    "));
        }
        self.write(&format!("tests/{name}.robot"), text);
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join("trace: 1")
    }

    /// Robot's command, with the listener in a fresh folder.
    pub fn robot(&self, dump: Option<&str>) -> Command {
        let _ = fs::remove_dir_all(self.folder());
        let mut robot = Command::new(&self.python);
        robot.args("-m robot -P . -o NONE -l NONE -r NONE".split(' '));
        robot.arg("--listener").arg(self.prepare(dump).unwrap()).current_dir(&self.root);
        robot
    }

    pub fn prepare(&self, dump: Option<&str>) -> Result<PathBuf> {
        let (root, variables) = (&self.root, BTreeMap::new());
        prepare(&self.folder(), &Orders { root, dump, variables, traces: None })
    }

    pub fn finish(&self, robot: &mut Command) -> Result<MeasuredRun> {
        let done = robot.arg("tests").output().unwrap();
        println!("{}", String::from_utf8_lossy(&[done.stdout, done.stderr].concat()));
        self.read_run()
    }

    pub fn measurement(&self, dump: Option<&str>) -> MeasuredRun {
        self.finish(&mut self.robot(dump)).unwrap()
    }

    pub fn read_run(&self) -> Result<MeasuredRun> {
        let run = RobotRun { folder: self.folder(), rig: 0 };
        let MeasuredRuns { functions, mut runs } = read_runs(&[run], &[], &self.tools())?;
        Ok(MeasuredRun { functions, suites: runs.remove(0)? })
    }

    pub fn reports(&self, paths: &[&str]) -> Result<Reports> {
        read_reports(&Vec::from_iter(paths.iter().map(|path| self.root.join(path))), &self.tools())
    }

    /// What the one entry of the reports executed, and left idle.
    pub fn report(&self, path: &str) -> (String, String) {
        let reports = self.reports(&[path]).unwrap();
        let [(_, execution)] = &reports.tests[..] else { panic!("{reports:?}") };
        names(&reports.functions, execution)
    }

    fn tools(&self) -> Tools<'_> {
        let root: &Path = &self.root;
        Tools { root, path_map: &self.path_map, gcov: self.gcov, programs: &self.programs }
    }
}

/// The executed and the idle functions, as `file:name`.
pub fn names(functions: &[Function], execution: &Execution) -> (String, String) {
    let name = |at: usize| format!("{}:{}", functions[at].file, functions[at].name);
    let list = |set: Vec<usize>| set.into_iter().map(name).collect::<Vec<_>>().join(" ");
    (list(execution.executed.ones().collect()), list(execution.idle.ones().collect()))
}

fn execution<'a>(run: &'a MeasuredRun, test: &str) -> &'a Result<Execution, String> {
    let mut tests = run.suites.iter().flat_map(|suite| &suite.tests);
    &tests.find(|one| one.name == test).expect(test).execution
}

/// Which of the firmware's commands a test executed. The others must be idle.
#[track_caller]
pub fn commands(run: &MeasuredRun, test: &str) -> String {
    let execution = execution(run, test).as_ref().expect(test);
    let ran = |command: &&str| {
        let at = run.functions.iter().position(|function| function.name == *command).unwrap();
        assert_ne!(execution.executed[at], execution.idle[at], "{command} in {test}");
        execution.executed[at]
    };
    ["boot", "halt", "power", "radio"].into_iter().filter(ran).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn functions(run: &MeasuredRun, test: &str) -> (String, String) {
    names(&run.functions, execution(run, test).as_ref().expect(test))
}

#[track_caller]
pub fn assert_refused(run: &MeasuredRun, test: &str, cause: &str) {
    let said = execution(run, test).as_ref().expect_err(test);
    assert!(said.contains(cause), "{test}: {said}");
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let said = result.expect_err(cause).to_string();
    assert!(said.contains(cause), "{said}");
}

/// What `fw radio` executes, and leaves idle.
pub fn after_radio() -> (String, String) {
    let executed =
        "src/main.c:main src/main.c:obey src/radio.c:helper src/radio.c:radio src/shared.h:twice";
    (executed.into(), "src/main.c:boot src/main.c:halt src/main.c:helper src/radio.c:power".into())
}
