//! Which suites and tests make up each test set.

use std::collections::BTreeMap;

use testsieve_core::suite::{Inventory, Suite, Test};
use testsieve_core::text::suggest;
use testsieve_core::{path, tags};

use crate::{Config, ConfigError, Product, TestSet};

/// The configured sets, and one for each child of the test root that they leave uncovered.
pub struct TestSets<'a> {
    /// By name, with indices into the inventory's suites.
    pub suites: BTreeMap<&'a str, Vec<usize>>,
    config: &'a Config,
}

impl<'a> TestSets<'a> {
    pub fn new(config: &'a Config, inventory: &'a Inventory) -> Self {
        let root = config.test_root();
        let mut suites: BTreeMap<&str, Vec<usize>> =
            config.test_sets.keys().map(|name| (&**name, Vec::new())).collect();
        for (index, suite) in inventory.suites.iter().enumerate() {
            let child = child_name(root, &suite.path);
            let mut covered = false;
            for (name, set) in
                config.test_sets.iter().filter(|(name, set)| set.holds(name, child, suite))
            {
                suites.entry(name).or_default().push(index);
                // A set that picks by tag from the whole root does not speak for the other tests.
                covered |= !set.paths.is_empty() || name == child;
            }
            if !covered {
                let own_set = suites.entry(child).or_default();
                own_set.extend((own_set.last() != Some(&index)).then_some(index));
            }
        }
        Self { suites, config }
    }

    pub fn configured(&self, set: &str) -> Option<&'a TestSet> {
        self.config.test_sets.get(set)
    }

    /// A misspelt predecessor would silently never run.
    pub fn check_after(&self) -> Result<(), ConfigError> {
        for (name, set) in &self.config.test_sets {
            if let Some(typed) = set.after.iter().find(|it| !self.suites.contains_key(it.as_str()))
            {
                let others = self.suites.keys().copied().filter(|other| other != name);
                let message = format!("unknown test set `{typed}`; {}", suggest(typed, others));
                let (file, line) = set.after_place.clone();
                return Err(ConfigError { file, line, message });
            }
        }
        Ok(())
    }

    /// The predecessors of `set`, as indices among the sets of `product`.
    pub fn planned_before(&self, product: &Product, set: &str) -> Vec<u32> {
        let earlier = self.config.predecessors(set);
        if earlier.is_empty() {
            return Vec::new();
        }
        let planned = self.suites.keys().filter(|name| product.uses_set(name)).zip(0..);
        planned.filter(|(name, _)| earlier.contains(**name)).map(|(_, index)| index).collect()
    }

    /// Adds to `flagged` the product's sets that come after one of them, and then what all of these
    /// come after.
    pub fn add_related(&self, product: &Product, inventory: &Inventory, flagged: &mut Vec<String>) {
        let has_tests = |set: &&str| {
            let mut suites = self.suites.get(set).into_iter().flatten();
            product.uses_set(set)
                && suites.any(|suite| self.runs_any(product, set, &inventory.suites[*suite]))
        };
        let follows = |set: &&str| {
            let earlier = self.config.predecessors(set);
            flagged.iter().any(|name| earlier.contains(name.as_str()))
        };
        let configured = self.config.test_sets.keys().map(String::as_str);
        let followers: Vec<&str> = configured.filter(follows).filter(has_tests).collect();
        flagged.extend(followers.into_iter().map(String::from));
        let earlier = Vec::from_iter(flagged.iter().flat_map(|set| self.config.predecessors(set)));
        flagged.extend(earlier.into_iter().filter(has_tests).map(String::from));
        flagged.sort();
        flagged.dedup();
    }

    /// Whether `product` runs `test`, from one of the set's suites, as part of `set`.
    pub fn runs(&self, product: &Product, set: &str, test: &Test) -> bool {
        !tags::has(&test.tags, "robot:exclude")
            && tags::chosen(&test.tags, &product.include, &product.exclude)
            && self
                .configured(set)
                .is_none_or(|set| tags::chosen(&test.tags, &set.include, &set.exclude))
    }

    /// Whether `product` runs anything of `suite`, one of the set's suites, as part of `set`.
    pub fn runs_any(&self, product: &Product, set: &str, suite: &Suite) -> bool {
        suite.doubt.is_some() || suite.tests.iter().any(|test| self.runs(product, set, test))
    }
}

impl TestSet {
    fn holds(&self, name: &str, child: &str, suite: &Suite) -> bool {
        if self.paths.is_empty() {
            name == child || !self.include.is_empty()
        } else {
            self.paths.matches_from_root(&suite.path)
        }
    }
}

/// The name of the root's child that holds `suite`: a folder, or the file less its extension.
pub fn child_name<'a>(root: &str, suite: &'a str) -> &'a str {
    let inside = path::below(suite, root)
        .filter(|inside| !inside.is_empty())
        .unwrap_or_else(|| path::file_name(suite));
    match inside.split_once('/') {
        Some((folder, _)) => folder,
        None => inside.rsplit_once('.').map_or(inside, |(name, _)| name),
    }
}
