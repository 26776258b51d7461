use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Ran, binary, names, robot_folders, source_root};

/// A git repository in a scratch folder.
#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// Added to the environment of every command.
    pub env: Vec<(String, String)>,
    scratch: Arc<TempDir>,
}

impl Project {
    /// With no commit yet.
    pub fn empty() -> Self {
        let scratch = Arc::new(TempDir::new().unwrap());
        let project = Self {
            root: scratch.path().canonicalize().unwrap().join("project"),
            env: Vec::new(),
            scratch,
        };
        fs::create_dir(&project.root).unwrap();
        project.sh("git init -q -b main");
        project
    }

    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        files.iter().for_each(|(path, content)| project.write(path, content));
        project.commit("Start");
        project
    }

    /// A committed copy of a folder of testsieve's own repository, such as `docs/example`.
    pub fn copy_of(folder: &str) -> Self {
        let project = Self::empty();
        Ran::of(
            Command::new("cp")
                .arg("-R")
                .arg(source_root().join(folder).join("."))
                .arg(&project.root),
        )
        .ok();
        project.sh("git clean -qfdX");
        project.commit("Start");
        project
    }

    /// The same scratch folder and environment, at another path from the root.
    pub fn at(&self, path: &str) -> Self {
        Self { root: self.root.join(path).canonicalize().unwrap(), ..self.clone() }
    }

    /// A path beside the repository.
    pub fn outside(&self, name: &str) -> String {
        self.scratch.path().canonicalize().unwrap().join(name).to_str().unwrap().into()
    }

    pub fn with_env(&self, name: &str, value: &str) -> Self {
        let mut project = self.clone();
        project.env.push((name.into(), value.into()));
        project
    }

    /// With testsieve and the newest `robot` on the path.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let system = std::env::var_os("PATH").unwrap();
        let folders = [binary().parent().unwrap().into(), robot_folders().remove(0)]
            .into_iter()
            .chain(std::env::split_paths(&system));
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::join_paths(folders).unwrap());
        command
            .env("HOME", self.scratch.path())
            .env("LANG", "C.UTF-8")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command.envs(self.env.iter().cloned());
        command
    }

    #[track_caller]
    pub fn try_sh(&self, script: &str) -> Ran {
        Ran::of(self.command("sh").args(["-ec", script]))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Ran {
        self.try_sh(script).ok()
    }

    #[track_caller]
    pub fn testsieve(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(binary()).args(arguments))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Commits everything, and returns the commit.
    #[track_caller]
    pub fn commit(&self, message: &str) -> String {
        self.with_env("MESSAGE", message)
            .sh(r#"git add -A; git commit -q --allow-empty -m "$MESSAGE"; git rev-parse HEAD"#)
            .stdout
            .trim()
            .into()
    }

    /// With the product's configured command.
    #[track_caller]
    pub fn build(&self, product: &str) -> Ran {
        self.testsieve(&["build", "--product", product]).ok()
    }

    #[track_caller]
    pub fn select(&self, product: &str, options: &[&str]) -> Value {
        self.testsieve(&[&["select", "--product", product, "--format", "json"], options].concat())
            .ok()
            .json()
    }

    /// The test sets that would run now.
    #[track_caller]
    pub fn owed_sets(&self, product: &str) -> Vec<String> {
        names(&self.select(product, &[])["test_sets"], "")
    }

    /// Selects, and runs the real Robot on that. Returns the path of its output.xml.
    #[track_caller]
    pub fn run_robot(
        &self,
        product: &str,
        select_options: &[&str],
        robot_options: &[&str],
    ) -> String {
        let folder = TempDir::new_in(self.scratch.path()).unwrap().keep();
        let arguments = self
            .testsieve(
                &[&["select", "--product", product, "--format", "robot"], select_options].concat(),
            )
            .ok()
            .stdout;
        fs::write(folder.join("selection.args"), arguments).unwrap();
        let mut robot = self.command("robot");
        robot
            .args(["--log", "NONE", "--report", "NONE", "--nostatusrc", "--outputdir"])
            .arg(&folder);
        let ran =
            Ran::of(robot.args(robot_options).arg("-A").arg(folder.join("selection.args"))).ok();
        assert_eq!(ran.stderr, "");
        folder.join("output.xml").to_str().unwrap().into()
    }

    /// Selects, runs and records.
    #[track_caller]
    pub fn test(&self, product: &str) -> Ran {
        self.testsieve(&["record", "--product", product, &self.run_robot(product, &[], &[])]).ok()
    }

    /// The products that `affected` flags.
    #[track_caller]
    pub fn affected(&self, options: &[&str]) -> Vec<String> {
        let answer =
            self.testsieve(&[&["affected", "--format", "json"], options].concat()).ok().json();
        let flagged = answer["products"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|product| product["affected"] == true);
        flagged.map(|product| product["name"].as_str().unwrap().to_owned()).collect()
    }
}
