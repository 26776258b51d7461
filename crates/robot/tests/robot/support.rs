//! Checkouts in memory and on disk, and the installed versions of Robot.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use testsieve_core::suite::{Inventory, Outcome, RobotOutput};
use testsieve_robot::{Options, Source, inventory, read_output};

pub struct Robot {
    python: PathBuf,
    /// Major and minor.
    pub version: (u32, u32),
}

/// Newest first.
pub fn robots() -> &'static [Robot] {
    static ROBOTS: std::sync::OnceLock<Vec<Robot>> = std::sync::OnceLock::new();
    ROBOTS.get_or_init(|| {
        let pythons = std::env::var_os("TESTSIEVE_TEST_PYTHONS")
            .expect("TESTSIEVE_TEST_PYTHONS is not set: run `cargo xtask test`");
        let robot = |python: PathBuf| {
            let mut robot = Robot { python, version: (0, 0) };
            let version = robot.script("import robot; print(robot.get_version())", Path::new("."));
            let mut numbers = version.trim().split('.').map(|number| number.parse().unwrap());
            robot.version = (numbers.next().unwrap(), numbers.next().unwrap());
            robot
        };
        std::env::split_paths(&pythons).map(robot).collect()
    })
}

pub fn for_each_robot(check: impl Fn(&Robot)) {
    for robot in robots() {
        println!("Robot Framework {:?}", robot.version);
        check(robot);
    }
}

impl Robot {
    pub fn python(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.python);
        command.current_dir(folder).env("PYTHONUTF8", "1").env_remove("ROBOT_OPTIONS");
        command
    }

    pub fn script(&self, code: &str, folder: &Path) -> String {
        let output = self.python(folder).args(["-c", code]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn run(&self, folder: &Path, arguments: &[&str]) -> Output {
        self.tool("robot", folder, arguments)
    }

    pub fn rebot(&self, folder: &Path, arguments: &[&str]) -> Output {
        self.tool("robot.rebot", folder, arguments)
    }

    fn tool(&self, module: &str, folder: &Path, arguments: &[&str]) -> Output {
        let mut command = self.python(folder);
        command.args(["-m", module, "--log", "NONE", "--report", "NONE"]).args(arguments);
        command.output().unwrap()
    }

    /// Runs Robot and reads `output.xml`.
    pub fn results(&self, folder: &Path, arguments: &[&str]) -> RobotOutput {
        let _ = std::fs::remove_file(folder.join("output.xml"));
        let run = self.run(folder, arguments);
        assert!(run.status.code().is_some_and(|code| code < 250), "{run:?}");
        read(&folder.join("output.xml"))
    }
}

pub fn read(path: &Path) -> RobotOutput {
    read_output(std::fs::File::open(path).unwrap()).unwrap()
}

pub fn outcomes(output: &RobotOutput) -> Vec<(&str, Outcome)> {
    let tests = output.suites.iter().flat_map(|suite| &suite.tests);
    tests.map(|test| (test.name.as_str(), test.outcome)).collect()
}

#[derive(Default, Clone)]
pub struct Checkout {
    files: BTreeMap<String, Vec<u8>>,
    pub unreadable: Vec<&'static str>,
    pub python_path: Vec<String>,
}

impl Checkout {
    pub fn new(files: &[(&str, &str)]) -> Self {
        files.iter().fold(Self::default(), |checkout, (path, text)| checkout.with(path, text))
    }

    pub fn with(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.insert(path.to_owned(), content.as_ref().to_owned());
        self
    }

    pub fn with_empty(self, paths: &[&str]) -> Self {
        paths.iter().fold(self, |checkout, path| checkout.with(path, ""))
    }

    pub fn write_to(&self, folder: &Path) {
        for (path, content) in &self.files {
            let path = folder.join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
    }

    pub fn on_disk(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        self.write_to(folder.path());
        folder
    }

    pub fn inventory(&self, root: &str) -> Inventory {
        let paths = self.files.keys().map(String::as_str).collect();
        let options = Options {
            root,
            python_path: &self.python_path,
            steps: &[],
            build_folders: &[],
            formats: None,
        };
        inventory(&Listed { checkout: self, paths }, &options)
    }
}

struct Listed<'a> {
    checkout: &'a Checkout,
    paths: Vec<&'a str>,
}

impl Source for Listed<'_> {
    fn paths(&self) -> &[&str] {
        &self.paths
    }

    fn read(&self, path: &str) -> std::io::Result<Vec<u8>> {
        if self.checkout.unreadable.contains(&path) {
            return Err(std::io::ErrorKind::PermissionDenied.into());
        }
        Ok(self.checkout.files[path].clone())
    }

    fn is_tracked(&self, _: &str) -> bool {
        true
    }

    fn read_folder(&self, folder: &str) -> (Vec<String>, Vec<String>) {
        let (mut folders, mut files) = (Vec::new(), Vec::new());
        let prefix = format!("{folder}/");
        for path in self.checkout.files.keys() {
            match path.strip_prefix(&prefix).map(|inside| inside.split_once('/')) {
                Some(Some((name, _))) => folders.push(format!("{prefix}{name}")),
                Some(None) => files.push(path.clone()),
                None => {}
            }
        }
        folders.dedup();
        (folders, files)
    }
}

/// A suite with these settings and one test with these steps, each on a line of its own.
pub fn suite(settings: &str, steps: &str) -> String {
    let steps = steps.replace('\n', "\n    ");
    format!("*** Settings ***\n{settings}\n*** Test Cases ***\nT\n    {steps}\n    No Operation\n")
}
