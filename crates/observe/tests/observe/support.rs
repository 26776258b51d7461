//! A repository on disk, and the uses in Robot's output.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use quick_xml::events::Event;
use serde_json::Value;
use tempfile::TempDir;

/// Newest first; that one has pabot.
pub fn pythons() -> Vec<PathBuf> {
    let pythons = std::env::var_os("TESTSIEVE_TEST_PYTHONS")
        .expect("TESTSIEVE_TEST_PYTHONS is not set: run `cargo xtask test`");
    std::env::split_paths(&pythons).collect()
}

pub struct Project {
    _folder: TempDir,
    pub root: PathBuf,
    pub python: PathBuf,
    pub environment: Vec<(&'static str, String)>,
}

pub fn for_each_robot(files: &[(&str, &str)], check: impl Fn(Project)) {
    for python in pythons() {
        println!("{}", python.display());
        check(Project::new(python, files));
    }
}

impl Project {
    pub fn new(python: PathBuf, files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("jobs/repository");
        let project = Self { _folder: folder, root, python, environment: Vec::new() };
        project.write("testsieve.toml", "");
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.environment.push((name, value.into()));
    }

    pub fn robot(&self, plan: &str, arguments: &str) -> Observed {
        self.run(&["-m", "robot", "--quiet"], plan, arguments)
    }

    /// Every test must pass, and nothing be printed.
    pub fn run(&self, program: &[&str], plan: &str, arguments: &str) -> Observed {
        self.write("../../any name.py", &testsieve_observe::listener(plan));
        let output = Command::new(&self.python)
            .current_dir(&self.root)
            .args(program)
            .args(["--listener", "../../any name.py", "-d", "results", "-l", "NONE", "-r", "NONE"])
            .args(arguments.split(' '))
            .env_remove("ROBOT_OPTIONS")
            .env_remove("PYTHONDONTWRITEBYTECODE")
            .env("XDG_STATE_HOME", self.root.join("../../state"))
            .env("TESTSIEVE_DEBUG_LISTENER", "1")
            .envs(self.environment.clone())
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let xml = fs::read_to_string(self.root.join("results/output.xml")).unwrap();
        let failures: Vec<_> = xml.lines().filter(|line| line.contains("\"FAIL\"")).collect();
        assert!(output.status.success(), "{failures:#?}");
        assert!(output.stdout.is_empty() || !program.contains(&"--quiet"));
        Observed::read(xml)
    }
}

pub struct Observed {
    pub xml: String,
    pub entries: Vec<Value>,
    pub tests: BTreeMap<String, Uses>,
}

impl Observed {
    fn read(xml: String) -> Self {
        let mut reader = quick_xml::Reader::from_str(&xml);
        let (mut entries, mut open_suites) = (Vec::new(), Vec::new());
        // For each entry, the first of the entries below its suite.
        let mut firsts = Vec::new();
        loop {
            match reader.read_event().unwrap() {
                Event::Start(tag) if tag.starts_with("suite ") => open_suites.push(entries.len()),
                Event::End(tag) if &*tag == "suite" => drop(open_suites.pop()),
                Event::Start(tag) if tag.contains("name=\"testsieve-uses-") => {
                    let rest = &xml[reader.buffer_position() as usize..];
                    let text = quick_xml::escape::unescape(&rest[..rest.find('<').unwrap()]);
                    entries.push(serde_json::from_str::<Value>(&text.unwrap()).unwrap());
                    firsts.push(*open_suites.last().unwrap());
                }
                Event::Eof => break,
                _ => {}
            }
        }
        let group = |id: &Value| {
            let mut defined = entries.iter().map(|entry| &entry["groups"][id.as_str().unwrap()]);
            defined.find_map(Value::as_array).unwrap().clone()
        };
        let mut tests = BTreeMap::new();
        for (index, entry) in entries.iter().enumerate() {
            let above = (index..entries.len()).filter(|later| firsts[*later] <= index);
            let shared = above.flat_map(|own| entries[own]["suite"].as_array().unwrap());
            for test in entry["tests"].as_array().unwrap() {
                assert!(xml.contains(&format!("={}", test[1])), "no test started at {}", test[1]);
                let ids = shared.clone().chain(test[2].as_array().unwrap());
                tests.insert(test[0].as_str().unwrap().into(), Uses::of(ids.flat_map(group)));
            }
        }
        Self { xml, entries, tests }
    }
}

/// Each is a kind, a name, a value, and through whom it counts.
#[derive(Debug, PartialEq)]
pub struct Uses(pub BTreeSet<[String; 4]>);

impl Uses {
    pub fn of(uses: impl IntoIterator<Item = Value>) -> Self {
        let fields = |own: Value| [0, 1, 2, 3].map(|at| own[at].as_str().unwrap_or("").into());
        Self(uses.into_iter().map(fields).collect())
    }

    /// A pattern is `KIND NAME`, and then perhaps ` = VALUE` or ` by WHOM`.
    fn find(&self, pattern: &str) -> Option<&[String; 4]> {
        self.0.iter().find(|[kind, name, value, by]| {
            pattern.strip_prefix(&format!("{kind} {name}")).is_some_and(|rest| {
                rest.is_empty() || rest == format!(" = {value}") || rest == format!(" by {by}")
            })
        })
    }

    /// The patterns are separated by commas.
    #[track_caller]
    pub fn has(&self, patterns: &str) -> &Self {
        let lacking: Vec<_> = split(patterns).filter(|own| self.find(own).is_none()).collect();
        assert!(lacking.is_empty(), "{lacking:?} are not among {:?}", self.0);
        self
    }

    #[track_caller]
    pub fn lacks(&self, patterns: &str) -> &Self {
        let found: Vec<_> = split(patterns).filter_map(|own| self.find(own)).collect();
        assert!(found.is_empty(), "{found:?} are among the uses");
        self
    }

    #[track_caller]
    pub fn value(&self, pattern: &str) -> &str {
        &self.has(pattern).find(pattern).unwrap()[2]
    }
}

fn split(patterns: &str) -> impl Iterator<Item = &str> {
    patterns.split(',').map(str::trim_start)
}
