//! A project with three tests, and a writer of events.

use std::time::SystemTime;

use serde_json::{Value, json};
use testsieve_test_support::{Project, Ran, names, source_root};

/// The product `p`, whose test B fails while `~/fail-B` exists.
pub fn project() -> Project {
    let suite = |name: &str| {
        format!(
            "*** Settings ***\nLibrary  OperatingSystem\n*** Test Cases ***\n{name}\n  File Should Not Exist  /proc/self/root%{{HOME}}/fail-{name}\n"
        )
    };
    let project = Project::with_files(&[
        (
            "testsieve.toml",
            "[products.p]\nbuild = 'cat radio/radio.c power/power.c > fw.bin'\nartifacts = ['fw.bin']\n",
        ),
        (".gitignore", "fw.bin\n"),
        ("radio/radio.c", "1"),
        ("power/power.c", "1"),
        ("tests/a.robot", &suite("A")),
        ("tests/b.robot", &suite("B")),
        ("tests/c.robot", &suite("C")),
    ]);
    project.build("p");
    project
}

pub fn to_run(project: &Project, options: &[&str]) -> Vec<String> {
    names(&project.select("p", options)["run"], "test")
}

#[track_caller]
pub fn ask(project: &Project, arguments: &[&str]) -> Value {
    project.testsieve(&[&["eiffel"], arguments, &["--format", "json"]].concat()).ok().json()
}

#[track_caller]
pub fn import(project: &Project, events: &[Value], options: &[&str]) -> Value {
    project.write("../events.jsonl", lines(events));
    ask(project, &[&["import", "../events.jsonl"], options].concat())
}

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

pub fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Their types, without `Eiffel` and `Event`.
pub fn kinds(events: &[Value]) -> Vec<&str> {
    events
        .iter()
        .map(|event| event["meta"]["type"].as_str().unwrap())
        .map(|name| &name[6..name.len() - 5])
        .collect()
}

/// Runs `peer.py`, the other end, with the community's client.
pub fn peer(project: &Project, arguments: &[&str]) -> Ran {
    Ran::of(
        project.command("python").arg(source_root().join("tests/eiffel/peer.py")).args(arguments),
    )
    .ok()
}

/// Against the schemas of the versions that they declare.
pub fn validate(project: &Project, events: &[Value]) {
    project.write("../validate.jsonl", lines(events));
    assert_eq!(
        peer(project, &["validate", "../validate.jsonl"]).stdout.trim(),
        events.len().to_string()
    );
}

/// Each event comes a second after the last.
pub struct Flow {
    pub events: Vec<Value>,
    /// In milliseconds.
    pub time: i64,
    series: u32,
}

impl Flow {
    pub fn days_ago(days: u32) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        Self { events: Vec::new(), time: now - i64::from(days) * 86_400_000, series: days }
    }

    /// Returns its id.
    pub fn add(&mut self, kind: &str, data: Value, links: &[(&str, &str)]) -> String {
        let id = format!("{:08x}-0000-4000-8000-{:012x}", self.series, self.events.len());
        let links: Vec<_> =
            links.iter().map(|(link, id)| json!({ "type": link, "target": id })).collect();
        self.time += 1000;
        let meta = json!({ "id": id, "type": format!("Eiffel{kind}Event"), "version": "3.0.0", "time": self.time });
        self.events.push(json!({ "meta": meta, "data": data, "links": links }));
        id
    }

    pub fn change(&mut self, commit: &str, links: &[(&str, &str)]) -> String {
        let identifier = json!({ "commitId": commit, "repoUri": "https://example.com/firmware" });
        self.add("SourceChangeSubmitted", json!({ "gitIdentifier": identifier }), links)
    }

    /// Of the product `p`. Returns the composition and the artifact.
    pub fn artifact(&mut self, version: &str, links: &[(&str, &str)]) -> (String, String) {
        let composition =
            self.add("CompositionDefined", json!({ "name": "p", "version": version }), links);
        let identity = json!({ "identity": format!("pkg:generic/p@{version}") });
        let artifact = self.add("ArtifactCreated", identity, &[("COMPOSITION", &composition)]);
        (composition, artifact)
    }

    pub fn environment(&mut self, name: &str) -> String {
        self.add("EnvironmentDefined", json!({ "name": name }), &[])
    }

    pub fn trigger(&mut self, test: &str, item: &str) -> String {
        self.add("TestCaseTriggered", json!({ "testCase": { "id": test } }), &[("IUT", item)])
    }

    pub fn start(&mut self, trigger: &str, environment: Option<&str>) -> String {
        let used = environment.map(|id| ("ENVIRONMENT", id));
        let links: Vec<_> = [("TEST_CASE_EXECUTION", trigger)].into_iter().chain(used).collect();
        self.add("TestCaseStarted", json!({}), &links)
    }

    pub fn finish(&mut self, target: &str, verdict: &str) {
        let outcome = json!({ "outcome": { "verdict": verdict, "conclusion": "SUCCESSFUL" } });
        self.add("TestCaseFinished", outcome, &[("TEST_CASE_EXECUTION", target)]);
    }

    pub fn run(&mut self, test: &str, item: &str, environment: Option<&str>, verdict: &str) {
        let trigger = self.trigger(test, item);
        self.start(&trigger, environment);
        self.finish(&trigger, verdict);
    }

    /// The data of the last event.
    pub fn data(&mut self) -> &mut Value {
        &mut self.events.last_mut().unwrap()["data"]
    }

    /// A change, a build of it, and these verdicts in the environment `lab`.
    pub fn tested(mut self, commit: &str, verdicts: &[(&str, &str)]) -> Self {
        let change = self.change(commit, &[]);
        let (_, artifact) = self.artifact(&commit[..7], &[("ELEMENT", &change)]);
        let lab = self.environment("lab");
        verdicts.iter().for_each(|(test, verdict)| self.run(test, &artifact, Some(&lab), verdict));
        self
    }
}
