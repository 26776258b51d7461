//! How a build folder was configured, by its `CMakeCache.txt`.

use std::collections::BTreeMap;

use testsieve_core::path;

use super::{Findings, shell_word};
use crate::read_text;

pub struct Cache<'a> {
    pub folder: &'a str,
    /// By name: the type and the value.
    entries: BTreeMap<String, (String, String)>,
}

impl<'a> Cache<'a> {
    /// The caches of the build folders, without those of the sub-builds inside them.
    pub fn outermost(found: &Findings<'a>) -> Vec<Self> {
        let is_build = |folder: &str| found.cmake_folders.iter().any(|it| it == folder);
        let is_inner =
            |folder: &str| path::ancestors(folder).any(|it| !it.is_empty() && is_build(it));
        let read = |folder: &'a String| {
            let text = read_text(found.read, &path::joined(folder, "CMakeCache.txt"));
            let entry = |line: &str| {
                let (key, value) = line.split_once('=')?;
                let (name, kind) = key.split_once(':')?;
                Some((name.into(), (kind.into(), value.into())))
            };
            let lines = text.lines().filter(|line| !line.starts_with(['#', '/']));
            Self { folder, entries: lines.filter_map(entry).collect() }
        };
        found.cmake_folders.iter().filter(|it| !it.is_empty() && !is_inner(it)).map(read).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.entries.get(name).map(|(_, value)| &**value).filter(|value| !value.is_empty())
    }

    /// The path from the repository root, if `full` lay in the repository at the time.
    pub fn in_repository(&self, full: &str) -> Option<String> {
        let folder = path::tidy(self.get("CMAKE_CACHEFILE_DIR")?);
        let (root, full) =
            (folder.strip_suffix(self.folder)?.trim_end_matches('/'), path::tidy(full));
        // Windows's drive letters come in either case.
        let (start, _) = full.split_at_checked(root.len())?;
        path::below(&full, start).filter(|_| start.eq_ignore_ascii_case(root)).map(String::from)
    }

    /// ` -DNAME=VALUE` for what the user's command line set, and for the names in `declared`, whose
    /// entries no longer show who set them.
    pub fn options(&self, declared: &[&str], is_of_front_end: impl Fn(&str) -> bool) -> String {
        let option = |(name, (kind, _)): (&String, &(String, String))| {
            let value = self.get(name)?;
            // Zephyr moves Kconfig's options there.
            let moved = name.strip_prefix("CLI_").filter(|it| it.starts_with("CONFIG_"));
            let is_given = kind == "UNINITIALIZED" && !is_of_front_end(name);
            let word = match self.in_repository(value) {
                Some(file) => format!("\"$PWD\"/{}", shell_word(&file)),
                None => shell_word(value),
            };
            (is_given || moved.is_some() || declared.contains(&&**name))
                .then(|| format!(" -D{}={word}", shell_word(moved.unwrap_or(name))))
        };
        self.entries.iter().filter_map(option).collect()
    }
}
