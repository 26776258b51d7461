//! The present state of what tests used outside the checkout's lists. Each value is made as the
//! listener makes it, so that the two can be compared.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use testsieve_core::observation::{ABSENT, Fact, Kind};
use testsieve_core::path;
use testsieve_core::rule::facts::Surroundings;

use crate::{Workspace, robot_version};

/// A smaller file may be a secret, which a plain digest would give away, unless it is code.
const LEAST_PLAIN_BYTES: u64 = 4096;
const CODE: &[&str] =
    &["py", "pyi", "robot", "resource", "sh", "c", "h", "cc", "cpp", "hpp", "s", "ld", "mk"];
/// Of a program's start and of its end. Linkers put a build id near the start.
const PROGRAM_SAMPLE_BYTES: u64 = 65536;
const OUTPUT_OPTIONS: &[&str] = &[
    "--outputdir",
    "-d",
    "--output",
    "-o",
    "--log",
    "-l",
    "--report",
    "-r",
    "--xunit",
    "-x",
    "--debugfile",
    "-b",
    "--loglevel",
    "-L",
    "--metadata",
    "-M",
    "--name",
    "-N",
    "--doc",
    "-D",
    "--logtitle",
    "--reporttitle",
    "--console",
    "--consolewidth",
    "-W",
    "--consolecolors",
    "-C",
];

/// What the listener has noted of the Python in which it ran.
#[derive(Deserialize)]
struct Python {
    bin: PathBuf,
    site: Vec<PathBuf>,
}

struct Host<'a> {
    root: &'a Path,
    key: Option<String>,
    /// Python's search path, if this machine runs tests.
    search_path: Option<Vec<PathBuf>>,
}

impl Workspace {
    /// `is_about_to_run` says that Robot will be started here.
    pub fn surroundings(&self, facts: Vec<Fact>, is_about_to_run: bool) -> Surroundings {
        let state = state_folder();
        let own_key = state.as_ref().and_then(|state| fs::read_to_string(state.join("key")).ok());
        let site = self.site_folders(state.as_deref(), is_about_to_run);
        let given = std::env::var_os("PYTHONPATH").unwrap_or_default();
        let given = std::env::split_paths(&given).map(|folder| self.root.join(folder));
        let host = Host {
            root: &self.root,
            key: variable("TESTSIEVE_KEY").or(own_key.clone()),
            search_path: site.map(|site| given.chain(site).collect()),
        };
        let id = own_key.filter(|_| host.search_path.is_some());
        let seen = facts.into_par_iter().filter_map(|fact| Some((host.value_of(&fact)?, fact)));
        Surroundings {
            host: id.map(|key| hex(&[b"host\0", key.as_bytes()])[..16].into()).unwrap_or_default(),
            facts: seen.map(|(value, fact)| (fact, value)).collect(),
            is_report: is_about_to_run && host.search_path.is_some(),
            rig: variable("TESTSIEVE_RIG").unwrap_or_default(),
            profile: None,
        }
    }

    /// `None` unless tests run here: in this workspace, or with the `robot` that is on the path.
    fn site_folders(&self, state: Option<&Path>, is_about_to_run: bool) -> Option<Vec<PathBuf>> {
        let read = |folder: PathBuf| -> Option<Python> {
            serde_json::from_slice(&fs::read(folder.join("python.json")).ok()?).ok()
        };
        let workspaces = state.map(|state| state.join("workspaces"));
        let name = &hex(&[self.root.as_os_str().as_encoded_bytes()])[..16];
        let own = workspaces.as_ref().and_then(|all| read(all.join(name)));
        let command = self.config.run.robot();
        let launcher = robot_version::launcher(&command, &self.root);
        let Some(launcher) = launcher else { return own.map(|python| python.site) };
        let is_its_own = |python: &Python| launcher.parent() == Some(&python.bin);
        let all = workspaces.iter().flat_map(fs::read_dir).flatten().flatten();
        let has_run_here = own.is_some();
        // Robot may have been started by its full path, from an environment that is not active.
        let known =
            own.filter(|python| is_its_own(python) || !is_about_to_run && python.bin.exists());
        let known = known.or_else(|| all.filter_map(|it| read(it.path())).find(is_its_own));
        let unseen = || robot_version::site_folders(&launcher).filter(|it| it.is_dir()).collect();
        let unseen = (has_run_here || is_about_to_run).then(unseen);
        known.map(|python| python.site).or(unseen.filter(|site: &Vec<_>| !site.is_empty()))
    }
}

impl Host<'_> {
    /// `None` for what cannot be seen from here.
    fn value_of(&self, fact: &Fact) -> Option<String> {
        let Fact(kind, name) = fact;
        let place = || match path::below(name, "~") {
            Some(rest) => Some(std::env::home_dir()?.join(rest)),
            None => Some(self.root.join(name)),
        };
        // A sibling repository is part of the workspace, wherever that has one.
        let is_beside = || path::is_within(name, "..") && self.root.join(name).exists();
        if self.search_path.is_none() && !fact.is_in_repository() && !is_beside() {
            return None;
        }
        let value = match kind {
            Kind::File => self.of_file(&place()?),
            Kind::Folder => of_folder(&place()?),
            Kind::Package => {
                let mut files = self.search_path.iter().flatten().map(|folder| folder.join(name));
                files
                    .find(|file| file.is_file())
                    .ok_or(io::ErrorKind::NotFound.into())
                    .and_then(|file| digest_of(&[], File::open(file)?))
            }
            Kind::Tool => {
                which::which(name).map_err(|_| io::ErrorKind::NotFound.into()).and_then(of_program)
            }
            Kind::Env => return Some(self.of_variable(name)),
            _ => return None,
        };
        Some(value.unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ABSENT.into(),
            _ => "?".into(),
        }))
    }

    fn of_file(&self, file: &Path) -> io::Result<String> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(if metadata.is_dir() { "dir" } else { "?" }.into());
        }
        if metadata.len() >= LEAST_PLAIN_BYTES || path::has_extension(&file.to_string_lossy(), CODE)
        {
            return digest_of(&[], File::open(file)?);
        }
        Ok(self.keyed(&fs::read(file)?))
    }

    fn of_variable(&self, name: &str) -> String {
        let value = std::env::var_os(name).map(|value| match name {
            "ROBOT_OPTIONS" => without_output_options(&value.to_string_lossy()).into_bytes(),
            _ => value.into_encoded_bytes(),
        });
        match value.filter(|value| !value.is_empty() || name != "ROBOT_OPTIONS") {
            Some(value) => self.keyed(&[name.as_bytes(), b"=", &value].concat()),
            None => ABSENT.into(),
        }
    }

    fn keyed(&self, bytes: &[u8]) -> String {
        let Some(key) = self.key.as_ref().map(String::as_bytes) else { return "?".into() };
        format!("{:.8}:{:.32}", hex(&[b"id\0", key]), hex(&[key, b"\0", bytes]))
    }
}

fn without_output_options(options: &str) -> String {
    let (mut words, mut kept) = (options.split_whitespace(), Vec::new());
    while let Some(word) = words.next() {
        let (name, has_value) =
            word.split_once('=').map_or((word, false), |(name, _)| (name, true));
        let name = if name.starts_with("--") { name.to_lowercase() } else { name.into() };
        if !OUTPUT_OPTIONS.contains(&&*name) {
            kept.push(word);
        } else if !has_value {
            words.next();
        }
    }
    kept.join(" ")
}

fn of_folder(folder: &Path) -> io::Result<String> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    let mut names: Vec<String> = names.collect::<io::Result<_>>()?;
    names.retain(|it| {
        it != "__pycache__" && it != ".git" && !it.ends_with(".log") && !it.ends_with(".pyc")
    });
    names.sort_unstable();
    digest_of(names.join("\n").as_bytes(), io::empty())
}

fn of_program(file: PathBuf) -> io::Result<String> {
    let (mut start, mut end) = (File::open(&file)?, File::open(&file)?);
    let size = start.metadata()?.len();
    end.seek(SeekFrom::Start(size.saturating_sub(PROGRAM_SAMPLE_BYTES)))?;
    digest_of(format!("{size}\n").as_bytes(), start.by_ref().take(PROGRAM_SAMPLE_BYTES).chain(end))
}

fn digest_of(start: &[u8], mut rest: impl Read) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new_with_prefix(start), vec![0; 1 << 16]);
    loop {
        match rest.read(&mut buffer)? {
            0 => return Ok(format!("{:.32}", to_hex(&hasher.finalize()))),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn hex(parts: &[&[u8]]) -> String {
    to_hex(&Sha256::digest(parts.concat()))
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Holds this machine's key, and what the listener remembers of each workspace.
fn state_folder() -> Option<PathBuf> {
    let chosen = variable("XDG_STATE_HOME").map(PathBuf::from);
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("testsieve"))
}
