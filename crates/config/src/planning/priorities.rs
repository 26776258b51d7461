//! What the configured strategies need to know of a checkout.

use std::collections::{BTreeMap, BTreeSet};

use testsieve_core::priorities::Priorities;
use testsieve_core::strategy::{Rule, Strategy};
use testsieve_core::suite::Inventory;
use testsieve_core::tags;

use crate::Config;

/// `commits` gives each with its message, and is only read if a rule asks for requirements.
pub fn priorities(
    config: &Config,
    inventory: &Inventory,
    commits: impl Iterator<Item = (String, String)>,
) -> Priorities {
    let rules = || config.strategies.values().flat_map(Strategy::rules);
    let needs_tags = rules().any(|rule: &Rule| !rule.tags.is_empty() || rule.requirement.is_some());
    let suites = inventory.suites.iter().filter(|_| needs_tags);
    let tags: BTreeMap<String, Vec<Vec<String>>> = suites
        .map(|suite| {
            (suite.path.clone(), suite.tests.iter().map(|test| test.tags.clone()).collect())
        })
        .collect();
    let all: BTreeSet<&String> = tags.values().flatten().flatten().collect();
    let is_requirement = |tag: &&String| {
        rules().filter_map(|rule| rule.requirement.as_ref()).any(|like| tags::is_like(like, tag))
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
    let commits = if requirements.is_empty() { Vec::new() } else { commits.map(named).collect() };
    Priorities {
        default: config.strategy.clone(),
        strategies: config.strategies.clone(),
        tags,
        commits,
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
