//! A checkout's strategies, with what their rules need to know of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::strategy::{DEFAULT_STRATEGY, Strategy};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Priorities {
    pub default: Option<String>,
    pub strategies: BTreeMap<String, Strategy>,
    /// By suite file, the tags of each test. Only if some rule asks for tags.
    pub tags: BTreeMap<String, Vec<Vec<String>>>,
    /// Recent commits, newest first, each with the requirement tags that its message names.
    pub commits: Vec<(String, BTreeSet<String>)>,
}

/// Shares are checked to be numbers when the configuration is read.
impl Eq for Priorities {}

impl Priorities {
    /// The strategy that is asked for, or else the default, with its name.
    pub fn strategy<'a>(&'a self, asked: Option<&'a str>) -> Result<(&'a str, Strategy), String> {
        let name = asked.or(self.default.as_deref()).unwrap_or(DEFAULT_STRATEGY);
        Ok((name, Strategy::named(name, &self.strategies)?))
    }

    pub fn tags_of(&self, suite: &str, test: usize) -> &[String] {
        self.tags.get(suite).and_then(|tests| tests.get(test)).map_or(&[], Vec::as_slice)
    }

    /// The folded requirement tags of the commits since `tested`, or of all recent commits if
    /// `tested` is not among them.
    pub fn requirements_since(&self, tested: Option<&str>) -> BTreeSet<&str> {
        let untested =
            self.commits.iter().take_while(|(commit, _)| Some(commit.as_str()) != tested);
        untested.flat_map(|(_, tags)| tags).map(String::as_str).collect()
    }
}
