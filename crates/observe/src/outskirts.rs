//! Where outside the repository a step may read. Not every folder can be watched, so its command
//! leads the way. The listener's outskirts.py does the same for a test's children.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Every program on the machine reads there.
const SYSTEM: [&str; 11] =
    ["/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr", "/var"];
const SCRIPTS: [&str; 5] = [".sh", ".py", ".mk", ".cfg", "akefile"];
const MOST_SCRIPT_BYTES: u64 = 1 << 20;

/// `robots_packages` is asked only if the command leads to a Python.
pub fn outskirts(
    root: &Path,
    command: &str,
    variables: &BTreeMap<&str, &str>,
    robots_packages: impl FnOnce() -> Vec<PathBuf>,
) -> BTreeSet<PathBuf> {
    let (mut folders, mut has_python) = (BTreeSet::new(), false);
    let (mut texts, mut seen) = (vec![(root.to_owned(), command.to_owned())], BTreeSet::new());
    while let Some((folder, text)) = texts.pop() {
        for word in words(&text, variables) {
            let program = which::which(&word).ok().filter(|_| !word.contains('/'));
            let named = [root.join(&word), folder.join(word.trim_start_matches('/'))];
            let makefile = (word == "make").then(|| root.join("Makefile"));
            for path in named.iter().filter(|_| word.contains('/')) {
                // The word may be the start of a path whose end is computed.
                let own = if path.is_dir() { Some(&**path) } else { path.parent() };
                folders.extend(own.into_iter().flat_map(|own| around(own, root)));
            }
            for file in named.into_iter().chain(program).chain(makefile) {
                if !file.is_file() || !seen.insert(file.canonicalize().unwrap_or(file.clone())) {
                    continue;
                }
                if word.rsplit('/').next().is_some_and(is_python) {
                    has_python = true;
                    folders.extend(site_folders(&file).filter(|folder| folder.is_dir()));
                }
                let parent = file.parent().unwrap_or(root).to_owned();
                texts.extend(script_text(&file).map(|text| (parent, text)));
            }
        }
    }
    folders.extend(has_python.then(robots_packages).into_iter().flatten());
    folders
}

/// The folders in which the Python of this program may have its packages.
pub fn site_folders(program: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let prefix = program.ancestors().nth(2).unwrap_or(program);
    let libraries = ["lib", "local/lib"].map(|library| fs::read_dir(prefix.join(library)));
    let pythons = libraries.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    let pythons = pythons.chain([prefix.join("Lib")]);
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
}

fn is_python(name: &str) -> bool {
    name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') == "python"
}

/// With the value of each variable that they name.
fn words(text: &str, variables: &BTreeMap<&str, &str>) -> BTreeSet<String> {
    let home = std::env::home_dir().unwrap_or_default().display().to_string();
    let is_in_word = |it: char| it.is_alphanumeric() || "_./~+-".contains(it);
    let text = text.replace("${", "$").replace("}/", "/").replace(")/", "/");
    let expanded = |word: &str| {
        let (name, rest) = word.split_at(word.find('/').unwrap_or(word.len()));
        let given =
            variables.get(name).map(ToString::to_string).or_else(|| std::env::var(name).ok());
        let value = if name == "~" { Some(home.clone()) } else { given };
        [word.to_owned(), rest.to_owned(), value.unwrap_or_default() + rest]
    };
    let words = text.split(|it| !is_in_word(it)).filter(|word| !word.is_empty());
    words.flat_map(expanded).filter(|word| !word.is_empty()).collect()
}

fn script_text(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|file| file.len() <= MOST_SCRIPT_BYTES)?;
    let (name, text) = (file.to_string_lossy(), fs::read_to_string(file).ok()?);
    (text.starts_with("#!") || SCRIPTS.iter().any(|end| name.ends_with(end))).then_some(text)
}

/// The folder itself, and the repository's sibling that holds it.
fn around(folder: &Path, root: &Path) -> Vec<PathBuf> {
    let (Ok(folder), Ok(root)) = (folder.canonicalize(), root.canonicalize()) else {
        return Vec::new();
    };
    let wide = [root.clone(), std::env::home_dir().unwrap_or_default(), std::env::temp_dir()];
    if folder.starts_with(&root) || wide.iter().any(|own| own.starts_with(&folder)) {
        return Vec::new();
    }
    let parent = root.parent().filter(|parent| parent.parent().is_some());
    match folder.ancestors().find(|own| parent.is_some() && own.parent() == parent) {
        Some(sibling) => vec![sibling.to_owned(), folder],
        None if SYSTEM.iter().any(|own| folder.starts_with(own)) => Vec::new(),
        None => vec![folder],
    }
}
