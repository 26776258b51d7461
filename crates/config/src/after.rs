//! `after` on a test set.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::parse::{Mistake, at};
use super::{Config, ConfigError, check_name};

impl Config {
    /// The sets that `set` comes after, directly or through others.
    pub fn predecessors(&self, set: &str) -> BTreeSet<&str> {
        self.ways_back(set).into_keys().collect()
    }

    /// Each predecessor of `set`, with the set that names it; `None` stands for `set` itself.
    fn ways_back(&self, set: &str) -> BTreeMap<&str, Option<&str>> {
        let (mut found, mut open) = (BTreeMap::new(), VecDeque::from([None]));
        while let Some(follower) = open.pop_front() {
            let configured = self.test_sets.get(follower.unwrap_or(set));
            for earlier in configured.into_iter().flat_map(|set| &set.after).map(String::as_str) {
                found.entry(earlier).or_insert_with(|| {
                    open.push_back(Some(earlier));
                    follower
                });
            }
        }
        found
    }

    /// A set need not be configured, so only the suites can tell whether a name is known.
    pub(super) fn check_after(&self) -> Result<(), Mistake> {
        for (name, set) in &self.test_sets {
            let here = || at(&["test-sets", name, "after"]);
            set.after.iter().try_for_each(|earlier| check_name(earlier)).map_err(here())?;
            let ways = self.ways_back(name);
            if ways.contains_key(name.as_str()) {
                let mut circle =
                    Vec::from_iter(std::iter::successors(Some(&**name), |it| ways[it]));
                circle.push(name);
                circle.reverse();
                return Err(here()(format!(
                    "a set cannot come after itself, as in `{}`; remove one of these",
                    circle.join("` after `")
                )));
            }
        }
        Ok(())
    }

    /// Gives each product the predecessors of its sets, and notes where they are named.
    pub(super) fn complete_after(&mut self, file: &str, text: &str) {
        let mut products = std::mem::take(&mut self.products);
        for sets in products.values_mut().filter_map(|product| product.test_sets.as_mut()) {
            let mut added: BTreeSet<&str> =
                sets.iter().flat_map(|set| self.predecessors(set)).collect();
            added.retain(|set| sets.iter().all(|own| own != set));
            sets.splice(..0, added.into_iter().map(String::from));
        }
        self.products = products;
        for (name, set) in self.test_sets.iter_mut().filter(|(_, set)| !set.after.is_empty()) {
            let place = ConfigError::at(file, text, &["test-sets", name, "after"], String::new());
            set.after_place = (place.file, place.line);
        }
    }
}
