//! The files whose names stand in test code or in a step. They count for a pass that was not observed.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::{classify, path};

use super::{Options, Source};

const BUILD_TOOLS: &[&str] = &["make", "gmake", "cmake", "ninja", "west"];
const IDE_TOOLS: &[&str] = &["iarbuild", "uv4", "cbuild", "embuild", "msbuild"];
/// The names in such a file count in turn.
const SCRIPTS: &[&str] = &["py", "sh", "bash", "yaml", "yml", "json", "toml", "ini", "cfg", "gdb"];
/// A larger file is bulk data.
const MOST_BYTES: usize = 1 << 20;
/// Of the folders that one path with variables may stand for.
const MOST_FOLDERS: usize = 1000;

/// What one text may name.
#[derive(Default)]
pub struct Words {
    /// By their [`hash`], since most words name nothing. A collision only adds a file.
    names: HashSet<u64>,
    /// The parts between the dots of the names that have any.
    modules: HashSet<u64>,
    /// With `*` for each part that holds a variable, and each with the folder of its text.
    paths: HashSet<(String, String)>,
    names_a_build_tool: bool,
    /// For Python, which only the text can show to do so.
    pub may_set_global: bool,
}

fn hash(name: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(name)
}

#[inline]
fn is_in_name(character: char) -> bool {
    matches!(character, '.' | '_' | '-' | '+') || character.is_alphanumeric()
}

fn is_build_tool(name: &str) -> bool {
    // Those of Windows are written in any letter case, and often with their extension.
    let is_on_windows = |tool: &&str| {
        name.split_at_checked(tool.len()).is_some_and(|(stem, rest)| {
            tool.eq_ignore_ascii_case(stem) && (rest.is_empty() || rest.starts_with('.'))
        })
    };
    BUILD_TOOLS.contains(&name) || IDE_TOOLS.iter().any(is_on_windows)
}

impl Words {
    pub fn of(file: &str, text: &str) -> Self {
        Self::default().with(file, text)
    }

    pub fn with(self, file: &str, text: &str) -> Self {
        let mut words = self;
        words.may_set_global |= text.contains("set_global_variable");
        let text = text.replace("${/}", "/").replace("${CURDIR}", ".").replace("${EXECDIR}", ".");
        let is_in_path = |it: char| is_in_name(it) || matches!(it, '/' | '$' | '{' | '}' | '%');
        for token in text.split(|it: char| !is_in_path(it)).filter(|it| !it.is_empty()) {
            if token.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                words.note(token);
                continue;
            }
            for name in token.split(|it: char| !is_in_name(it)).map(|it| it.trim_end_matches('.')) {
                words.note(name);
                words.modules.extend(name.split('.').filter(|it| it.len() < name.len()).map(hash));
            }
            if token.contains(['/', '.']) && !token.ends_with(['}', '/', '.']) {
                let parts =
                    token.split('/').map(|it| if it.contains(['{', '$']) { "*" } else { it });
                words.paths.insert((path::parent(file).into(), Vec::from_iter(parts).join("/")));
            }
        }
        words
    }

    fn note(&mut self, name: &str) {
        if !name.is_empty() && self.names.insert(hash(name)) {
            self.names_a_build_tool |= is_build_tool(name);
        }
    }

    fn has(&self, name: &str) -> bool {
        self.names.contains(&hash(name))
    }

    /// Python names a module without its extension, and with its packages.
    fn name(&self, file: &str) -> bool {
        let name = path::file_name(file);
        let is_module = |module: &str| {
            !module.contains('.') && (self.has(module) || self.modules.contains(&hash(module)))
        };
        self.has(name) || name.strip_suffix(".py").is_some_and(is_module)
    }

    pub fn add(mut self, mut other: Self) -> Self {
        if other.names.len() > self.names.len() {
            std::mem::swap(&mut self, &mut other);
        }
        self.names.extend(other.names);
        self.modules.extend(other.modules);
        self.paths.extend(other.paths);
        self.names_a_build_tool |= other.names_a_build_tool;
        self.may_set_global |= other.may_set_global;
        self
    }
}

pub fn words_in(source: &dyn Source, files: &[&str]) -> Words {
    let of_file = |file: &&str| {
        let bytes = source.read(file).ok().filter(|bytes| bytes.len() <= MOST_BYTES);
        Words::of(file, &String::from_utf8_lossy(&bytes.unwrap_or_default()))
    };
    let scripts = files.par_iter().filter(|it| path::has_extension(it, SCRIPTS));
    scripts.map(of_file).reduce(Words::default, Words::add)
}

/// Follows the scripts that are named, less those that were `read` already. `words` gains theirs.
pub fn named_files(
    source: &dyn Source,
    options: &Options,
    words: &mut Words,
    read: &BTreeSet<&str>,
) -> BTreeSet<String> {
    let mut named = BTreeSet::new();
    let mut fresh = std::mem::take(words);
    while !fresh.names.is_empty() {
        let found = source.paths().par_iter().with_min_len(4096).filter(|file| fresh.name(file));
        let mut found: Vec<&str> = found.copied().collect();
        found.retain(|file| named.insert(file.to_string()) && !read.contains(file));
        let next = words_in(source, &found);
        *words = std::mem::take(words).add(std::mem::replace(&mut fresh, next));
    }
    if words.names_a_build_tool {
        let build_files = source.paths().iter().filter(|file| classify::is_build_file(file));
        named.extend(build_files.map(ToString::to_string));
    }
    named.extend(generated(source, options, words));
    named
}

/// Sorted, since thousands of paths may lead into one folder of thousands of files.
struct Listing {
    folders: Vec<String>,
    files: Vec<String>,
}

impl Listing {
    fn read(source: &dyn Source, folder: &str) -> Self {
        let (mut folders, mut files) = source.read_folder(folder);
        for paths in [&mut folders, &mut files] {
            paths.sort_unstable_by(|a, b| path::file_name(a).cmp(path::file_name(b)));
        }
        Self { folders, files }
    }
}

fn with_name(sorted: &[String], name: &str) -> Option<String> {
    let at = sorted.binary_search_by(|it| path::file_name(it).cmp(name)).ok()?;
    Some(sorted[at].clone())
}

/// Untracked files are looked for where a path leads, and by name where the builds put theirs.
fn generated(source: &dyn Source, options: &Options, words: &Words) -> Vec<String> {
    let mut listings: HashMap<String, Rc<Listing>> = HashMap::default();
    let mut list = |folder: &str| {
        listings
            .entry(folder.into())
            .or_insert_with(|| Listing::read(source, folder).into())
            .clone()
    };
    let mut found = Vec::new();
    for folder in options.build_folders {
        let files = list(folder).files.clone().into_iter();
        found.extend(files.filter(|file| words.has(path::file_name(file))));
    }
    let starts = words.paths.iter().flat_map(|(own, path)| [("", &**path), (&**own, &**path)]);
    for (start, written) in starts.collect::<BTreeSet<_>>() {
        let (way, name) = written.rsplit_once('/').unwrap_or(("", written));
        let mut folders = vec![start.to_owned()];
        for part in way.split('/').filter(|part| !matches!(*part, "" | ".")) {
            let step = |folder: &String| match part {
                ".." => Vec::from_iter((!folder.is_empty()).then(|| path::parent(folder).into())),
                "*" => list(folder).folders.clone(),
                _ => Vec::from_iter(with_name(&list(folder).folders, part)),
            };
            folders = folders.iter().flat_map(step).take(MOST_FOLDERS).collect();
        }
        for folder in folders {
            found.extend(with_name(&list(&folder).files, name));
        }
    }
    found.retain(|file| source.paths().binary_search(&file.as_str()).is_err());
    found
}
