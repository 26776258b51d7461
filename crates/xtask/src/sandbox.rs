//! A scratch git repository whose commands see none of the user's git, Robot or testsieve settings.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

use crate::process::Run;
use crate::project;
use crate::python::{Environment, ROBOT_VERSIONS};
use crate::sidecar::Sidecar;

/// Variables that start like this are not passed on.
const FOREIGN_VARIABLES: &[&str] =
    &["GIT_", "TESTSIEVE_", "ROBOT_", "PYTHON", "MAKEFLAGS", "MFLAGS"];

const SQLITE_LEDGER: &str = "ledger.sqlite";
/// A server's address without a database. Each sidecar then gets a new database there.
const POSTGRES: &str = "BENCH_POSTGRES";

const GIT_CONFIG: &str = "\
[user]
name = xtask
email = xtask@example.invalid
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
";

/// A `PATH` that starts with a fresh testsieve and the newest Robot Framework.
#[derive(Clone)]
pub struct SearchPath(OsString);

impl SearchPath {
    pub fn prepare(cargo_profile: &str) -> Result<Self> {
        let mut binaries = project::build_testsieve(cargo_profile)?;
        binaries.pop();
        let robot = Environment::with_robot(ROBOT_VERSIONS[0])?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [binaries, robot.bin].into_iter().chain(std::env::split_paths(&inherited));
        Ok(Self(std::env::join_paths(folders)?))
    }
}

pub struct Sandbox {
    // Before `scratch`, so that it stops before its folder is removed.
    sidecar: Option<Sidecar>,
    postgres: Option<String>,
    scratch: TempDir,
    search_path: SearchPath,
}

impl Sandbox {
    pub fn new(search_path: &SearchPath) -> Result<Self> {
        let mut scratch = TempDir::with_prefix("testsieve-")?;
        scratch.disable_cleanup(std::env::var_os("BENCH_KEEP").is_some());
        let sandbox =
            Self { sidecar: None, postgres: None, scratch, search_path: search_path.clone() };
        fs::write(sandbox.beside("gitconfig"), GIT_CONFIG)?;
        fs::create_dir(sandbox.repository())?;
        sandbox.run("git init")?;
        Ok(sandbox)
    }

    pub fn repository(&self) -> PathBuf {
        self.beside("repository")
    }

    /// A scratch file outside the repository. Commands reach it as `../NAME`.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Later commands use this sidecar. Returns its address.
    pub fn start_sidecar(&mut self) -> Result<String> {
        let mut database = SQLITE_LEDGER.to_owned();
        if let Ok(server) = std::env::var(POSTGRES) {
            let name = format!("bench_{}", fastrand::u64(..));
            psql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"))?;
            database = self.postgres.insert(format!("{server}/{name}")).clone();
        }
        let sidecar = Sidecar::start(self.command("testsieve"), self.scratch.path(), &database)?;
        Ok(self.sidecar.insert(sidecar).url.clone())
    }

    /// Of the sidecar's ledger.
    pub fn ledger_bytes(&self) -> Result<u64> {
        let size =
            |end| self.beside(&format!("{SQLITE_LEDGER}{end}")).metadata().map(|it| it.len());
        match &self.postgres {
            Some(url) => {
                Ok(psql(url, "SELECT pg_database_size(current_database())")?.trim().parse()?)
            }
            None => Ok(size("")? + size("-wal").unwrap_or(0)),
        }
    }

    pub fn sidecar_process_id(&self) -> Option<u32> {
        self.sidecar.as_ref().map(Sidecar::process_id)
    }

    /// `line` is split at spaces. No shell reads it.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(self.repository()).stdin(Stdio::null());
        for (name, _) in std::env::vars_os() {
            if FOREIGN_VARIABLES.iter().any(|start| name.to_string_lossy().starts_with(start)) {
                command.env_remove(name);
            }
        }
        command
            .env("PATH", &self.search_path.0)
            .env("GIT_CONFIG_GLOBAL", self.beside("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("XDG_CONFIG_HOME", self.scratch.path())
            .env("XDG_STATE_HOME", self.beside("state"))
            .envs(["no_proxy", "NO_PROXY"].map(|name| (name, "127.0.0.1")))
            .envs(self.sidecar.iter().map(|sidecar| ("TESTSIEVE_SERVER", &sidecar.url)));
        command
    }

    /// Returns the standard output.
    pub fn run(&self, line: &str) -> Result<String> {
        self.command(line).read()
    }

    pub fn json(&self, line: &str) -> Result<Value> {
        serde_json::from_str(&self.run(line)?).with_context(|| format!("`{line}` printed no JSON"))
    }

    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.repository().join(file))
            .with_context(|| format!("cannot read {file}"))
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.make_room_for(file)?, content)
            .with_context(|| format!("cannot write {file}"))
    }

    pub fn copy_tracked_files(&self, from: &Path) -> Result<()> {
        for file in project::tracked_files(from)? {
            fs::copy(from.join(&file), self.make_room_for(&file)?)?;
        }
        Ok(())
    }

    fn make_room_for(&self, file: &str) -> Result<PathBuf> {
        let path = self.repository().join(file);
        path.parent().map(fs::create_dir_all).transpose()?;
        Ok(path)
    }
}

fn psql(url: &str, sql: &str) -> Result<String> {
    Command::new("psql").args([url, "--no-align", "--tuples-only", "--command", sql]).read()
}
