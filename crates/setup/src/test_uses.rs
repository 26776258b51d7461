//! The files and folders that a product's tests were last seen to use.

use std::collections::BTreeSet;

use testsieve_config::{Config, Product, TestSets};
use testsieve_core::Change;
use testsieve_core::observation::{Kind, LastUses, Use};
use testsieve_core::rule::changes::{Changes, Touched};
use testsieve_core::suite::Inventory;

#[derive(Debug, Default)]
pub struct TestUses {
    pub uses: BTreeSet<Use>,
    /// The suite files that `uses` speaks for.
    pub observed: BTreeSet<String>,
    pub unobserved: BTreeSet<String>,
}

impl TestUses {
    /// A suite that the product no longer runs claims nothing.
    pub fn new(config: &Config, product: &Product, inventory: &Inventory, last: &LastUses) -> Self {
        let sets = TestSets::new(config, inventory);
        let (mut own, mut groups) = (Self::default(), BTreeSet::new());
        for (set, members) in sets.suites.iter().filter(|(set, _)| product.uses_set(set)) {
            let suites = members.iter().map(|at| &inventory.suites[*at]);
            for suite in suites.filter(|suite| sets.runs_any(product, set, suite)) {
                let tests = last.suites.get(&suite.path);
                groups.extend(tests.into_iter().flat_map(|tests| tests.values().flatten()));
                let list = if tests.is_some() { &mut own.observed } else { &mut own.unobserved };
                list.insert(suite.path.clone());
            }
        }
        let uses = groups.into_iter().filter_map(|digest| last.groups.get(digest)).flatten();
        own.uses =
            uses.filter(|used| used.0.is_file() || used.0 == Kind::Folder).cloned().collect();
        own
    }

    /// Takes in another product's.
    pub fn absorb(&mut self, other: Self) {
        self.uses.extend(other.uses);
        self.observed.extend(other.observed);
        self.unobserved.extend(other.unobserved);
    }

    pub fn is_complete(&self) -> bool {
        !self.observed.is_empty() && self.unobserved.is_empty()
    }

    /// Doubtful evidence claims nothing.
    pub fn claimed(&self) -> BTreeSet<&str> {
        let firm = self.uses.iter().filter(|used| matches!(used.0, Kind::File | Kind::Import));
        firm.map(|used| used.1.as_str()).collect()
    }

    /// Whether these changes would run a test. Doubtful evidence counts here.
    pub fn notice(&self, changed: &[Change]) -> bool {
        let (mut changes, mut touched) = (Changes::default(), Touched::default());
        changed
            .iter()
            .for_each(|it| changes.add_file(&it.path, it.old.is_none() || it.new.is_none()));
        self.uses.iter().for_each(|used| changes.touch(used, |_| false, &mut touched));
        !touched.is_empty()
    }
}
