//! Which files Robot takes for suites.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Tests;

const DEFAULT_EXTENSIONS: [&str; 4] = ["robot", "robot.rst", "robot.md", "rbt"];

/// What Robot's options say of which files are suites, for one command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct ParseOptions {
    /// The last `--extension`. It takes the place of the configured list.
    pub extensions: Option<Vec<String>>,
    /// Each `--parser`, with its extensions once they are known.
    pub parsers: BTreeMap<String, Vec<String>>,
    /// Each `--parseinclude`. Robot adds a pattern's extension to the others.
    pub included: Vec<String>,
}

/// Extensions, in lower case and without a leading dot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SuiteFormats {
    standard: Vec<String>,
    /// The extensions of custom parsers, which go before Robot's own.
    custom: Vec<String>,
}

impl Default for SuiteFormats {
    fn default() -> Self {
        Self::new(None, [], [])
    }
}

impl SuiteFormats {
    fn new<'a>(
        listed: Option<&'a [String]>,
        added: impl IntoIterator<Item = &'a str>,
        custom: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        let listed = listed.map_or(DEFAULT_EXTENSIONS.into(), |listed| {
            listed.iter().map(String::as_str).collect::<Vec<_>>()
        });
        let normal = |extension: &str| extension.trim_start_matches('.').to_lowercase();
        let standard = listed.into_iter().chain(added).map(normal);
        Self {
            standard: standard.filter(|extension| !extension.is_empty()).collect(),
            custom: custom.into_iter().map(|extension| normal(extension)).collect(),
        }
    }

    /// `path` less its extension, if that is one of these.
    pub fn stem<'p>(&self, path: &'p str) -> Option<&'p str> {
        shortest_stem(path, self.standard.iter().chain(&self.custom))
    }

    pub fn has_custom_parser(&self, path: &str) -> bool {
        shortest_stem(path, self.custom.iter()).is_some()
    }
}

fn shortest_stem<'p, 'e>(
    path: &'p str,
    extensions: impl Iterator<Item = &'e String>,
) -> Option<&'p str> {
    let stem = |extension: &String| {
        let (head, tail) = path.split_at_checked(path.len().checked_sub(extension.len())?)?;
        head.strip_suffix('.').filter(|_| tail.eq_ignore_ascii_case(extension))
    };
    extensions.filter_map(stem).min_by_key(|stem| stem.len())
}

impl Tests {
    /// For this command, with the options that it gives to Robot.
    pub fn formats(&self) -> SuiteFormats {
        let added =
            self.given.included.iter().map(|pattern| testsieve_core::path::extension(pattern));
        let custom = self.parsers.values().chain(self.given.parsers.values()).flatten();
        SuiteFormats::new(self.listed_extensions(), added, custom)
    }

    /// For every command that gives Robot no options.
    pub fn configured_formats(&self) -> SuiteFormats {
        SuiteFormats::new(self.extensions.as_deref(), [], self.parsers.values().flatten())
    }

    /// `None` leaves them to Robot.
    pub fn listed_extensions(&self) -> Option<&[String]> {
        self.given.extensions.as_deref().or(self.extensions.as_deref())
    }

    /// The key that is wrong, and why.
    pub(super) fn check_formats(&self) -> Result<(), (&'static str, String)> {
        let is_valid = |extension: &String| {
            let mut parts = extension.trim_start_matches('.').split('.');
            parts.all(|part| {
                !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || "_-".contains(it))
            })
        };
        let standard = self.extensions.iter().map(|list| ("extensions", list));
        let mut lists = standard.chain(self.parsers.values().map(|list| ("parsers", list)));
        match lists.find(|(_, list)| list.is_empty() || !list.iter().all(is_valid)) {
            Some((key, _)) => {
                Err((key, r#"list one or more extensions, as in ["robot", "txt"]"#.into()))
            }
            None => Ok(()),
        }
    }
}
