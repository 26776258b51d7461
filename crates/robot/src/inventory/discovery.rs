//! Robot's rules for which files are suites, in which order, and under which names.

use testsieve_config::SuiteFormats;
use testsieve_core::path::{self, file_name};

/// A file that Robot parses as a suite. It may turn out to hold no tests.
pub struct Candidate<'a> {
    pub path: &'a str,
    /// From the test root down to the file itself.
    pub levels: Vec<Level<'a>>,
}

#[derive(Clone)]
pub struct Level<'a> {
    /// The name unless a `Name` setting overrides it.
    pub default_name: String,
    /// A folder's init file, or the suite file.
    pub file: Option<&'a str>,
}

impl<'a> Candidate<'a> {
    pub fn files(&self) -> impl Iterator<Item = &'a str> {
        self.levels.iter().filter_map(|level| level.file)
    }
}

/// In the order in which Robot runs them.
pub fn candidates<'a>(
    paths: &[&'a str],
    root: &'a str,
    repository_name: &str,
    formats: &SuiteFormats,
) -> Vec<Candidate<'a>> {
    if paths.binary_search(&root).is_ok() {
        let name = file_name(root);
        let stem = formats.stem(name).or(name.rsplit_once('.').map(|(stem, _)| stem));
        let level = Level { default_name: suite_name(stem.unwrap_or(name)), file: Some(root) };
        return vec![Candidate { path: root, levels: vec![level] }];
    }
    let inside = if root.is_empty() { 0 } else { root.len() + 1 };
    let mut init_files = foldhash::HashMap::default();
    let mut suites = Vec::new();
    for &path in path::slice_below(paths, root, |path| path) {
        let Some(stem) = formats.stem(path).map(file_name) else { continue };
        if stem.eq_ignore_ascii_case("__init__") {
            init_files.entry(path::parent(path)).or_insert(path);
        } else if !path[inside..].split('/').any(is_ignored) {
            suites.push(path);
        }
    }
    suites.sort_by_cached_key(|path| {
        path[inside..].split('/').map(|name| (name.to_lowercase(), name)).collect::<Vec<_>>()
    });

    let folder_level = |folder: &str| Level {
        default_name: suite_name(if folder.is_empty() {
            repository_name
        } else {
            file_name(folder)
        }),
        file: init_files.get(folder).copied(),
    };
    let top = folder_level(root);
    let candidate = |path: &'a str| {
        let mut levels = vec![top.clone()];
        let slashes = path.match_indices('/').filter(|(offset, _)| *offset >= inside);
        levels.extend(slashes.map(|(offset, _)| folder_level(&path[..offset])));
        let stem = formats.stem(file_name(path)).unwrap_or_default();
        levels.push(Level { default_name: suite_name(stem), file: Some(path) });
        Candidate { path, levels }
    };
    suites.into_iter().map(candidate).collect()
}

fn is_ignored(name: &str) -> bool {
    name.starts_with(['_', '.']) || name == "CVS"
}

fn suite_name(stem: &str) -> String {
    let name = match stem.split_once("__") {
        Some((_, rest)) if !rest.is_empty() => rest,
        _ => stem,
    };
    let name = name.replace('_', " ");
    let name = name.trim();
    if name.chars().any(char::is_uppercase) { name.to_owned() } else { title_case(name) }
}

/// Like Python's `str.title`, for which a digit or an apostrophe also ends a word.
fn title_case(lower: &str) -> String {
    let mut title = String::with_capacity(lower.len());
    let mut in_word = false;
    for character in lower.chars() {
        if in_word {
            title.push(character);
        } else {
            let mut upper = character.to_uppercase();
            title.extend(upper.next());
            title.extend(upper.flat_map(char::to_lowercase));
        }
        in_word = character.is_lowercase();
    }
    title
}
