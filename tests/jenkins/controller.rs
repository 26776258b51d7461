//! Drives the stand-in for Jenkins in `stub/`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use testsieve_test_support::{Project, source_root};

pub const TOKEN: &str = "s3cret-$(touch${IFS}pwned)-'\"";

pub fn example(name: &str) -> String {
    std::fs::read_to_string(source_root().join("jenkins/examples").join(name)).unwrap()
}

pub struct Controller {
    groovy: Child,
    answers: BufReader<ChildStdout>,
    /// Environment variables of single agents, by label.
    pub agents: BTreeMap<&'static str, BTreeMap<&'static str, String>>,
    /// Those of the Lockable Resources plugin, each with a `name`, a `label` and a `port`.
    pub resources: Vec<Value>,
}

#[derive(Debug, Deserialize)]
pub struct Build {
    result: String,
    pub log: String,
    stages: BTreeMap<String, String>,
    /// Of every `parallel`.
    pub branches: Vec<String>,
    /// What each `lock` took.
    pub locks: Vec<String>,
    /// The text of every `sh` and `bat`.
    pub scripts: Vec<String>,
    /// What `junit` was given.
    pub reports: Vec<String>,
    pub archive: PathBuf,
    pub description: String,
}

impl Controller {
    /// Keeps its workspaces beside the project.
    pub fn start(project: &Project) -> Self {
        let home = project.outside("jenkins");
        std::fs::create_dir(&home).unwrap();
        let stub = source_root().join("tests/jenkins/stub");
        let mut groovy = project
            .command("groovy")
            .env("JAVA_HOME", java_home(project))
            .env("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dfile.encoding=UTF-8")
            .arg("-cp")
            .args([
                &stub,
                &stub.join("main.groovy"),
                &source_root().join("jenkins"),
                Path::new(&home),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("groovy is missing: run `cargo xtask test`");
        let answers = BufReader::new(groovy.stdout.take().unwrap());
        Self { groovy, answers, agents: BTreeMap::new(), resources: Vec::new() }
    }

    /// Builds the repository's HEAD, with its environment on every agent.
    #[track_caller]
    pub fn run(&mut self, job: &str, repository: &Project, jenkinsfile: &str) -> Build {
        let command = repository.command("sh");
        let env: BTreeMap<_, _> = command
            .get_envs()
            .map(|(name, value)| (name.to_str(), value.unwrap().to_str()))
            .collect();
        let request = json!({
            "name": job,
            "repository": repository.root,
            "jenkinsfile": jenkinsfile,
            "env": env,
            "agents": self.agents,
            "resources": self.resources,
            "credentials": { "testsieve-token": TOKEN },
        });
        writeln!(self.groovy.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        let build: Build = serde_json::from_str(&answer).expect("groovy gave no answer");
        assert_ne!(build.result, "BROKEN", "{}", build.log);
        assert!(!build.log.contains(TOKEN), "the token is in the log");
        assert!(!build.scripts.concat().contains(TOKEN), "the token is in a script");
        build
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        let _ = self.groovy.kill();
        let _ = self.groovy.wait();
    }
}

/// Debian's groovy looks only for Debian's default Java.
fn java_home(project: &Project) -> PathBuf {
    std::env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let java = Path::new(project.sh("command -v java").stdout.trim()).canonicalize().unwrap();
        java.ancestors().nth(2).unwrap().into()
    })
}

impl Build {
    #[track_caller]
    pub fn ends(self, result: &str) -> Self {
        assert_eq!(self.result, result, "{}", self.log);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.ends("SUCCESS")
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.log.contains(text), "no {text:?} in:\n{}", self.log);
        self
    }

    /// Checks which stages of test sets ended as `passed`, `failed`, `skipped`, `unstable` or `cut`.
    #[track_caller]
    pub fn has(self, status: &str, expected: &[&str]) -> Self {
        let of_sets =
            self.stages.iter().filter(|(name, ended)| name.contains(": ") && *ended == status);
        let names: Vec<&String> = of_sets.map(|(name, _)| name).collect();
        assert_eq!(names, expected, "{status} stages of:\n{}", self.log);
        self
    }

    /// Checks how many tests Robot ran, by its own account.
    #[track_caller]
    pub fn ran_tests(self, expected: usize) -> Self {
        assert_eq!(tests_run(&self.log), expected, "{}", self.log);
        self
    }
}

/// `run` prints a line for each test. Robot prints totals for each suite, and those of all last.
pub fn tests_run(console: &str) -> usize {
    let total = |run: &str| {
        let line = run.lines().rfind(|line| line.contains(" passed, "))?;
        line.split(' ').next()?.parse::<usize>().ok()
    };
    let progress = Regex::new(r"(?m)^\[\d+/\d+\] .*: (PASS|FAIL|SKIP) ").unwrap();
    console.split("\nOutput: ").filter_map(total).sum::<usize>()
        + progress.find_iter(console).count()
}
