//! The present state of what tests used outside the checkout's lists. Each value is made as the
//! listener makes it, so that the two can be compared.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use testsieve_core::observation::{ABSENT, Fact, Kind};
use testsieve_core::rule::facts::Surroundings;
use testsieve_core::{path, secret};
use testsieve_system::child;
use testsieve_system::disk::{self, RealPath};

use crate::Workspace;
use crate::host_state::{self, to_hex};

/// Equals no value.
const UNKNOWN: &str = "?";
/// Of a program's start and of its end. Linkers put a build id near the start.
const PROGRAM_SAMPLE_BYTES: u64 = 65536;
/// With these a script finds the folder that it lies in.
const OWN_PLACE: [&str; 6] = ["dirname", "readlink", "realpath", "${0%", "BASH_SOURCE", "__file__"];
/// As in the listener's options.py.
const OUTPUT_OPTIONS: &str = "--outputdir -d --output -o --log -l --report -r --xunit -x \
    --debugfile -b --loglevel -L --metadata -M --name -N --doc -D --logtitle --reporttitle \
    --console --consolewidth -W --consolecolors -C";

struct Host<'a> {
    root: &'a Path,
    /// Python's, if this machine runs tests.
    search_path: Option<Vec<PathBuf>>,
}

impl Workspace {
    /// `profile` is that of `testsieve run`. `is_about_to_run`: Robot will be started here.
    pub fn surroundings(
        &self,
        facts: Vec<Fact>,
        profile: Option<&str>,
        is_about_to_run: bool,
    ) -> Surroundings {
        let settings = self.config.profile(profile.filter(|name| !name.is_empty()));
        let robot = settings.unwrap_or_default().robot();
        let search_path = self.search_path(&robot, is_about_to_run);
        let (runs_tests, host) = (search_path.is_some(), Host { root: &self.root, search_path });
        let seen = facts.into_par_iter().filter_map(|fact| Some((host.value_of(&fact)?, fact)));
        Surroundings {
            host: runs_tests.then(host_state::host_id).flatten().unwrap_or_default(),
            facts: seen.map(|(value, fact)| (fact, value)).collect(),
            is_report: is_about_to_run && runs_tests,
            rig: host_state::variable("TESTSIEVE_RIG").unwrap_or_default(),
            profile: profile.map(str::to_owned),
        }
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
        let sibling = || name.split_inclusive('/').take_while(|part| *part == "../").count() + 1;
        let top = || name.split_inclusive('/').take(sibling()).collect::<String>();
        let is_beside = || fact.is_beside_repository() && self.root.join(top()).exists();
        if self.search_path.is_none() && !fact.is_in_repository() && !is_beside() {
            return None;
        }
        let value = match kind {
            Kind::File => of_file(&place()?),
            Kind::Folder => names_in(&place()?).and_then(of_names),
            Kind::Remainder => {
                let (folder, root) = (place()?, self.root);
                let mut names = names_in(&folder).unwrap_or_default();
                names.retain(|it| host_state::stamp_of_written(root, &folder.join(it)).is_none());
                of_names(names)
            }
            Kind::Seeded => self.of_seeded(&place()?),
            Kind::Package => {
                let mut files = self.search_path.iter().flatten().map(|folder| folder.join(name));
                files
                    .find(|file| file.is_file())
                    .ok_or(io::ErrorKind::NotFound.into())
                    .and_then(|file| digest_of(&[], File::open(file)?))
            }
            Kind::Tool => {
                let found = which::which(name).map_err(|_| io::ErrorKind::NotFound.into());
                found.and_then(|file| of_program(&file, self.root))
            }
            Kind::Env => return Some(self.of_variable(name)),
            _ => return None,
        };
        Some(value.unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ABSENT.into(),
            _ => UNKNOWN.into(),
        }))
    }

    /// A file that is as a run left it counts as absent: the next run would make it again.
    fn of_seeded(&self, file: &Path) -> io::Result<String> {
        file.metadata()?;
        Ok(if host_state::is_as_a_run_left_it(self.root, file) { ABSENT } else { "edited" }.into())
    }

    fn of_variable(&self, name: &str) -> String {
        let value = std::env::var_os(name);
        let text = || Some(value.as_ref()?.to_string_lossy());
        let unless_empty = |text: String| (!text.is_empty()).then(|| text.into_bytes());
        let value = match (name, name.strip_suffix('*')) {
            ("PATH" | "PYTHONPATH", _) => return self.own_entries(&value.unwrap_or_default()),
            ("ROBOT_OPTIONS", _) => text().and_then(|it| unless_empty(without_output_options(&it))),
            (_, Some(prefix)) => {
                let names = child::variables().map(|(name, _)| name);
                let names = BTreeSet::from_iter(names.filter(|name| name.starts_with(prefix)));
                unless_empty(Vec::from_iter(names).join(" "))
            }
            _ => value.map(OsString::into_encoded_bytes),
        };
        value.map_or(ABSENT.into(), |value| keyed(&[name.as_bytes(), b"=", &value].concat()))
    }

    /// Digests a search path's entries inside the repository. What the other entries lead to counts
    /// as a tool or a package.
    fn own_entries(&self, search_path: &OsStr) -> String {
        let root = self.root.real().unwrap_or_default();
        let entries = std::env::split_paths(search_path).filter(|it| !it.as_os_str().is_empty());
        let real = entries.map(|it| root.join(it)).map(|it| it.real().unwrap_or(it));
        let inside = real.filter_map(|it| Some(disk::text_of(it.strip_prefix(&root).ok()?)));
        let inside: Vec<String> = inside.collect();
        (!inside.is_empty()).then(|| of_names(inside).ok()).flatten().unwrap_or(ABSENT.into())
    }
}

fn keyed(bytes: &[u8]) -> String {
    host_state::keyed(bytes).unwrap_or(UNKNOWN.into())
}

fn of_file(file: &Path) -> io::Result<String> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(if metadata.is_dir() { "dir" } else { UNKNOWN }.into());
    } else if metadata.len() > secret::MOST_BYTES {
        return digest_of(&[], File::open(file)?);
    }
    let content = fs::read(file)?;
    match secret::may_be_in_file(&disk::text_of(file), &content) {
        true => Ok(keyed(&content)),
        false => digest_of(&content, io::empty()),
    }
}

fn without_output_options(options: &str) -> String {
    let mut quote = None;
    let ends_word = |letter: char| {
        if quote == Some(letter) || quote.is_none() && "\"'".contains(letter) {
            quote = quote.xor(Some(letter));
        }
        quote.is_none() && letter.is_whitespace()
    };
    let (mut words, mut kept) = (options.split(ends_word).filter(|it| !it.is_empty()), Vec::new());
    while let Some(word) = words.next() {
        let (name, has_value) =
            word.split_once('=').map_or((word, false), |(name, _)| (name, true));
        let name = if name.starts_with("--") { name.to_lowercase() } else { name.into() };
        if !OUTPUT_OPTIONS.split(' ').any(|option| option == name) {
            kept.push(word);
        } else if !has_value {
            words.next();
        }
    }
    kept.join(" ")
}

/// Sorted.
fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    let mut names: Vec<String> = names.collect::<io::Result<_>>()?;
    names.retain(|it| {
        it != "__pycache__" && it != ".git" && !it.ends_with(".log") && !it.ends_with(".pyc")
    });
    names.sort_unstable();
    Ok(names)
}

fn of_names(names: Vec<String>) -> io::Result<String> {
    digest_of(names.join("\n").as_bytes(), io::empty())
}

fn of_program(file: &Path, root: &Path) -> io::Result<String> {
    let (mut start, mut end) = (File::open(file)?, File::open(file)?);
    let size = start.metadata()?.len();
    // A package's script names its Python, which may move with the workspace.
    let script = if size < PROGRAM_SAMPLE_BYTES { fs::read(file)? } else { Vec::new() };
    for (folder, mark) in root.ancestors().zip(["#!./", "#!../"]) {
        if let Some(rest) = script.strip_prefix(format!("#!{}/", folder.display()).as_bytes()) {
            return digest_of(mark.as_bytes(), rest);
        }
    }
    end.seek(SeekFrom::Start(size.saturating_sub(PROGRAM_SAMPLE_BYTES)))?;
    let mut first = Vec::new();
    start.by_ref().take(PROGRAM_SAMPLE_BYTES).read_to_end(&mut first)?;
    let mut head = format!("{size}\n").into_bytes();
    // The same script starts another version of its program from another folder.
    let text = String::from_utf8_lossy(if first.starts_with(b"#!") { &first } else { &[] });
    if OWN_PLACE.iter().any(|sign| text.contains(sign)) {
        let (file, root) = (file.real()?, root.real()?);
        let beside = root.parent().and_then(|parent| file.strip_prefix(parent).ok());
        let place = beside.unwrap_or(&file).with_file_name("");
        head.extend(place.into_os_string().into_encoded_bytes());
    }
    digest_of(&head, first.chain(end))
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
