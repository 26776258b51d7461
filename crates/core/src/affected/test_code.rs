//! Which test sets reach code that a change alters. It plans both sides as `select` would.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::compare::test_changes;
use crate::config::{Config, Product};
use crate::plan::{Plan, PlannedSuite};
use crate::suite::Inventory;
use crate::{Digest, Reason, Why};

/// A changed path, by the index of the inventory's file that it is, holds or is the target of.
pub type ChangedFiles<'a> = HashMap<u32, Vec<&'a str>>;

pub struct TestCode<'a> {
    /// Both hold only the suites that the change may concern.
    old: Inventory,
    new: Inventory,
    /// By the path of an inventory's file, the changed paths behind it.
    changed: HashMap<&'a str, &'a [&'a str]>,
}

impl<'a> TestCode<'a> {
    /// `earlier` is the inventory with the old content of the files in `compared`. Each part of any
    /// other changed file counts as changed.
    pub fn new(
        inventory: &'a Inventory,
        changed: &'a ChangedFiles<'a>,
        earlier: Option<&Inventory>,
        compared: impl Fn(&str) -> bool,
    ) -> Self {
        let path = |file: u32| inventory.files[file as usize].as_str();
        let is_changed = |file: &u32| changed.contains_key(file);
        let sides = std::iter::once(inventory).chain(earlier).filter(|_| !changed.is_empty());
        // What a suite inherits from another lies outside its own files.
        let inheriting = sides.flat_map(|side| {
            side.suites.iter().filter(|suite| {
                let is_own = |part: u32| {
                    suite.depends_on.binary_search(&side.parts[part as usize].file).is_ok()
                };
                !suite.reach.parts().all(is_own)
            })
        });
        let using = inventory.suites.iter().filter(|suite| suite.depends_on.iter().any(is_changed));
        let paths: HashSet<&str> = using.chain(inheriting).map(|suite| &*suite.path).collect();
        let only_concerned = |all: &Inventory| {
            let suites = all.suites.iter().filter(|suite| paths.contains(&*suite.path));
            all.with_suites(suites.cloned().collect())
        };
        let (old, mut new) =
            (only_concerned(earlier.unwrap_or(inventory)), only_concerned(inventory));
        for part in new.parts.iter_mut().filter(|part| is_changed(&part.file)) {
            if earlier.is_none() || !compared(path(part.file)) {
                (part.id, part.name) = Default::default();
            }
        }
        let changed = changed.iter().map(|(file, paths)| (path(*file), &paths[..])).collect();
        Self { old, new, changed }
    }

    /// By test set, why the product would have to run some of it.
    pub fn changes(
        &self,
        config: &Config,
        name: &str,
        product: &Product,
    ) -> BTreeMap<String, BTreeSet<Reason>> {
        let plan = |inventory: &Inventory, id: &str| {
            let id =
                |file: &String| if self.changed.contains_key(&**file) { id } else { "" }.to_owned();
            let ids = inventory.files.iter().map(id).collect();
            Plan::new(config, product, &inventory.for_product(name), ids, BTreeMap::new())
        };
        let mut by_set: BTreeMap<String, BTreeSet<Reason>> = BTreeMap::new();
        if self.new.suites.is_empty() {
            return by_set;
        }
        let (old, new) = (plan(&self.old, "old"), plan(&self.new, "new"));
        let known: HashSet<(Digest, &str)> =
            old.units().into_iter().map(|unit| (unit.key, &*old.sets[unit.set].name)).collect();
        let old_suites: HashMap<&str, &PlannedSuite> =
            old.suites.iter().map(|suite| (&*suite.path, suite)).collect();
        let mut by_suite = HashMap::default();
        for unit in new.units() {
            let (suite, set) = (&new.suites[unit.suite], &new.sets[unit.set].name);
            if known.contains(&(unit.key, set)) {
                continue;
            }
            let changes = by_suite.entry(unit.suite).or_insert_with(|| {
                old_suites.get(&*suite.path).map(|then| test_changes((&old, then), (&new, suite)))
            });
            let own = changes.as_ref().map(|all| &all[unit.tests[0]]).filter(|own| !own.is_empty());
            let reasons = own.map_or_else(
                || vec![Why::TestChanged.at(&suite.path)],
                |own| self.at_changed_paths(own),
            );
            by_set.entry(set.clone()).or_default().extend(reasons);
        }
        by_set
    }

    /// Names the changed paths, where the reasons lead to any.
    fn at_changed_paths(&self, reasons: &[Reason]) -> Vec<Reason> {
        let mut own = Vec::new();
        for reason in reasons {
            let paths = reason.path.as_deref().and_then(|path| self.changed.get(path));
            let at = |path: &&str| Reason { path: Some((*path).to_owned()), ..reason.clone() };
            own.extend(paths.into_iter().copied().flatten().map(at));
        }
        if own.is_empty() { reasons.to_vec() } else { own }
    }
}
