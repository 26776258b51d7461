//! Globs for the files of a repository. Each is checked when it is made.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::path;

/// The limit for one pattern, and for a group compiled together: globset refuses a large automaton.
const MOST_BYTES: usize = 16 << 10;

/// A glob in which only `**` crosses folders.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(String);

fn glob(text: &str) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text)
        .literal_separator(true)
        .empty_alternates(true)
        .backslash_escape(false)
        .build()
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        if typed.len() > MOST_BYTES {
            return Err(format!("a pattern may have {MOST_BYTES} bytes; write several"));
        }
        let text = path::tidy(&typed);
        let text = if text.is_empty() && !typed.is_empty() { "**".into() } else { text };
        match glob(&text) {
            Ok(_) if text.is_empty() => Err("a pattern cannot be empty".into()),
            Ok(_) => Ok(Self(text)),
            Err(error) => Err(format!("`{typed}` is not a glob: {}", error.kind())),
        }
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The leading components that hold no wildcard, and whether that is all of it.
    pub fn fixed_part(&self) -> (&str, bool) {
        match self.0.find(['*', '?', '[', '{']) {
            Some(at) => (path::parent(&self.0[..=at]), false),
            None => (&self.0, true),
        }
    }
}

/// Patterns that match a file, or a folder above it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Patterns {
    patterns: Vec<Pattern>,
    #[serde(skip)]
    whole: OnceLock<Vec<GlobSet>>,
    /// Compiled from the patterns without a slash.
    #[serde(skip)]
    names: OnceLock<Vec<GlobSet>>,
}

impl FromIterator<Pattern> for Patterns {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        Self { patterns: patterns.into_iter().collect(), ..Self::default() }
    }
}

impl Patterns {
    pub fn parse<S: AsRef<str>>(texts: &[S]) -> Result<Self, String> {
        texts.iter().map(|text| Pattern::try_from(text.as_ref().to_owned())).collect()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Pattern> {
        self.patterns.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// As in `.gitignore`, a pattern without a slash matches a name at any depth.
    pub fn matches(&self, file: &str) -> bool {
        let names = self
            .names
            .get_or_init(|| compile(self.iter().filter(|pattern| !pattern.0.contains('/'))));
        names.iter().any(|set| file.split('/').any(|name| set.is_match(name)))
            || self.matches_from_root(file)
    }

    /// For patterns that name particular files, such as artifacts.
    pub fn matches_from_root(&self, file: &str) -> bool {
        let folders = path::ancestors(file).filter(|folder| !folder.is_empty());
        std::iter::once(file).chain(folders).any(|path| self.matches_itself(path))
    }

    /// Without regard to the folders above it.
    pub fn matches_itself(&self, path: &str) -> bool {
        self.whole.get_or_init(|| compile(self.iter())).iter().any(|set| set.is_match(path))
    }
}

fn compile<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> Vec<GlobSet> {
    let readings = patterns.flat_map(|Pattern(text)| {
        // A name with brackets or braces also matches itself.
        let literal = text.contains(['[', '{']).then(|| globset::escape(text));
        [Some(text.clone()), literal, text.strip_prefix('/').map(str::to_owned)]
    });
    let texts: std::collections::BTreeSet<String> = readings.flatten().collect();
    let mut groups: Vec<Vec<Glob>> = Vec::new();
    let mut bytes = 0;
    for text in &texts {
        groups.resize_with(bytes / MOST_BYTES + 1, Vec::new);
        groups[bytes / MOST_BYTES].extend(glob(text).ok());
        bytes += text.len();
    }
    groups.into_iter().map(|group| GlobSet::new(group).expect("each glob was checked")).collect()
}
