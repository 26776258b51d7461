//! Where outside the repository a step may read. Not every folder can be watched, so its command
//! leads the way. The listener's outskirts.py does the same for a test's children.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use testsieve_system::disk::RealPath;

/// Every program on the machine reads there.
const SYSTEM: [&str; 11] =
    ["/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr", "/var"];
const SCRIPTS: [&str; 6] = [".sh", ".py", ".mk", ".cfg", ".env", "akefile"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const ENTERING: [&str; 4] = ["cd", "pushd", "-C", "--directory"];
const EDITABLE: [&str; 3] = [".pth", ".egg-link", "_finder.py"];
const MOST_SCRIPT_BYTES: u64 = 1 << 20;

/// `robots_packages` is asked only if the command leads to a Python or to a script.
pub fn outskirts(
    root: &Path,
    command: &str,
    variables: &BTreeMap<&str, &str>,
    robots_packages: impl FnOnce() -> Vec<PathBuf>,
) -> BTreeSet<PathBuf> {
    let (mut folders, mut sites, mut may_start_python) = (BTreeSet::new(), BTreeSet::new(), false);
    let (mut texts, mut seen) = (vec![(root.to_owned(), command.to_owned())], BTreeSet::new());
    // The folders in which the command may come to work.
    let mut entered = BTreeSet::from([root.to_owned()]);
    while let Some((folder, text)) = texts.pop() {
        let tokens: Vec<&str> = text.split_whitespace().collect();
        let targets =
            tokens.windows(2).filter(|pair| ENTERING.iter().any(|it| pair[0].ends_with(it)));
        for word in targets.flat_map(|pair| words(pair[1], variables)) {
            let named = [root.join(&word), folder.join(word.trim_start_matches('/'))];
            entered.extend(named.iter().filter_map(|it| it.real().ok().filter(|it| it.is_dir())));
        }
        for word in words(&text, variables) {
            let program = which::which(&word).ok().filter(|_| !word.contains('/'));
            let mut named = Vec::from_iter(entered.iter().map(|own| own.join(&word)));
            named.push(folder.join(word.trim_start_matches('/')));
            for path in named.iter().filter(|path| word.contains('/') || path.is_symlink()) {
                // The word may be the start of a path whose end is computed.
                let path = path.real().unwrap_or(path.clone());
                let own = if path.is_dir() { Some(&*path) } else { path.parent() };
                folders.extend(own.into_iter().flat_map(|own| around(own, root)));
            }
            if word == "make" {
                named.extend(entered.iter().flat_map(|own| MAKEFILES.map(|name| own.join(name))));
            }
            for file in named.into_iter().chain(program) {
                if !file.is_file() || !seen.insert(file.real().unwrap_or(file.clone())) {
                    continue;
                }
                if word.rsplit('/').next().is_some_and(is_python) {
                    may_start_python = true;
                    sites.extend(site_folders(&file).filter(|folder| folder.is_dir()));
                }
                let parent = file.parent().unwrap_or(root).to_owned();
                texts.extend(script_text(&file).map(|text| (parent, text)));
                may_start_python |= !texts.is_empty();
            }
        }
    }
    sites.extend(may_start_python.then(robots_packages).into_iter().flatten());
    let editable = sites.iter().flat_map(|site| editable_in(site));
    folders.extend(editable.flat_map(|folder| around(&folder, root)));
    &folders | &sites
}

/// Where the packages lie that `pip install -e` has installed.
fn editable_in(site: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(site).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_note = |file: &PathBuf| EDITABLE.iter().any(|end| file.to_string_lossy().ends_with(end));
    let text: String =
        files.filter(is_note).flat_map(fs::read_to_string).map(|it| it + "\n").collect();
    let named = text.split(['\n', '"', '\'']).filter(|it| it.starts_with('/')).map(Path::new);
    named
        .filter_map(|it| if it.is_dir() { Some(it) } else { it.parent() })
        .map(Into::into)
        .collect()
}

/// The folders in which the Python of this program may have its packages.
pub fn site_folders(program: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let prefix = program.ancestors().nth(2).unwrap_or(program);
    let libraries = ["lib", "local/lib"].map(|library| fs::read_dir(prefix.join(library)));
    let pythons = libraries.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    let pythons = pythons.chain([prefix.join("Lib"), program.with_file_name("Lib")]);
    pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
}

fn is_python(name: &str) -> bool {
    name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') == "python"
}

/// The words of `text`, and also each word with its leading variable or `~` expanded.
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
pub fn around(folder: &Path, root: &Path) -> Vec<PathBuf> {
    let (Ok(folder), Ok(root)) = (folder.real(), root.real()) else {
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
