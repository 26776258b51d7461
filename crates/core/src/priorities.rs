//! A checkout's strategies, with what their rules need to know of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::config::{Config, DEFAULT_STRATEGY, Rule, Strategy};
use crate::suite::Inventory;
use crate::tags;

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
    /// `commits` gives each with its message, and is only read if a rule asks for requirements.
    pub fn new(
        config: &Config,
        inventory: &Inventory,
        commits: impl Iterator<Item = (String, String)>,
    ) -> Self {
        let rules = || config.strategies.values().flat_map(Strategy::rules);
        let needs_tags =
            rules().any(|rule: &Rule| !rule.tags.is_empty() || rule.requirement.is_some());
        let suites = inventory.suites.iter().filter(|_| needs_tags);
        let tags: BTreeMap<String, Vec<Vec<String>>> = suites
            .map(|suite| {
                (suite.path.clone(), suite.tests.iter().map(|test| test.tags.clone()).collect())
            })
            .collect();
        let all: BTreeSet<&String> = tags.values().flatten().flatten().collect();
        let is_requirement = |tag: &&String| {
            rules()
                .filter_map(|rule| rule.requirement.as_ref())
                .any(|like| tags::is_like(like, tag))
        };
        let requirements: Vec<&String> = all.into_iter().filter(is_requirement).collect();
        let named = |(commit, message): (String, String)| {
            let message = message.to_lowercase();
            (
                commit,
                requirements
                    .iter()
                    .filter(|tag| names(&message, tag))
                    .map(|tag| tags::fold(tag))
                    .collect(),
            )
        };
        let commits =
            if requirements.is_empty() { Vec::new() } else { commits.map(named).collect() };
        Self {
            default: config.strategy.clone(),
            strategies: config.strategies.clone(),
            tags,
            commits,
        }
    }

    /// The strategy that is asked for, or else the default, with its name.
    pub fn strategy<'a>(&'a self, asked: Option<&'a str>) -> Result<(&'a str, Strategy), String> {
        let name = asked.or(self.default.as_deref()).unwrap_or(DEFAULT_STRATEGY);
        Ok((name, Strategy::named(name, &self.strategies)?))
    }

    pub fn tags_of(&self, suite: &str, test: usize) -> &[String] {
        self.tags.get(suite).and_then(|tests| tests.get(test)).map_or(&[], Vec::as_slice)
    }

    /// Folded. With no tested commit among them, all recent commits count.
    pub fn requirements_since(&self, tested: Option<&str>) -> BTreeSet<&str> {
        let untested =
            self.commits.iter().take_while(|(commit, _)| Some(commit.as_str()) != tested);
        untested.flat_map(|(_, tags)| tags).map(String::as_str).collect()
    }
}

/// `REQ-1` is not named by `REQ-12`.
fn names(message: &str, tag: &str) -> bool {
    let tag = tag.to_lowercase();
    message.match_indices(&tag).any(|(at, _)| {
        !message[..at].ends_with(char::is_alphanumeric)
            && !message[at + tag.len()..].starts_with(char::is_alphanumeric)
    })
}
