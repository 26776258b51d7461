//! Finds the mistakes in a description of test machines.

use std::collections::{BTreeMap, BTreeSet};

use testsieve_core::text::suggest;

use super::{Catalog, Instances, SNAPSHOT_PREFIX, SnapshotFile, variable_suffix};
use crate::parse::{Mistake, at};
use crate::{Config, check_name};

/// The largest cost, number of runs or number of instances.
const LARGEST: f64 = 1e9;
const MOST_COMPONENTS: usize = 500;
const MOST_IMAGES: usize = 200;
const MOST_MACHINES: usize = 200;

impl SnapshotFile {
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        self.catalog().check()?;
        for (name, test) in &self.tests {
            check_amount(&format!("`runs` of `{name}`"), test.runs)
                .map_err(at(&["tests", name, "runs"]))?;
            self.catalog().check_instances(["tests", name], &test.machines)?;
        }
        for (name, component) in &self.components {
            if component.cost.is_none() {
                let message = format!("`{name}` has no cost; write `{{ cost = 5 }}`");
                return Err(at(&["components", name])(message));
            }
        }
        let missing = || at(&[])("there is no `snapshot-cost`; put it above the tables".into());
        self.snapshot_cost.map(drop).ok_or_else(missing)
    }
}

impl Config {
    pub(crate) fn check_machines(&self) -> Result<(), Mistake> {
        self.catalog().check()?;
        for (name, set) in &self.test_sets {
            self.catalog().check_instances(["test-sets", name], &set.machines)?;
        }
        if let Some(name) = self.images.keys().find(|name| name.starts_with(SNAPSHOT_PREFIX)) {
            let message = format!("only snapshots start with `{SNAPSHOT_PREFIX}`; rename `{name}`");
            return Err(at(&["images", name])(message));
        }
        for (name, component) in &self.components {
            if component.install.as_ref().is_some_and(|command| command.trim().is_empty()) {
                let message =
                    format!("`install` of `{name}` is empty; give a command, or `true` for none");
                return Err(at(&["components", name, "install"])(message));
            }
        }
        // Tests get lists of components as words, and a variable for each machine.
        if let Some(name) = self.components.keys().find(|name| name.contains(char::is_whitespace)) {
            return Err(at(&["components", name])(format!("write `{name}` without spaces")));
        }
        let mut suffixes = BTreeMap::new();
        for name in self.machines.keys() {
            if let Some(other) = suffixes.insert(variable_suffix(name).replace('_', ""), name) {
                let message = format!("`{other}` and `{name}` are one name to Robot; rename one");
                return Err(at(&["machines", name])(message));
            }
        }
        Ok(())
    }
}

impl<'a> Catalog<'a> {
    fn check(&self) -> Result<(), Mistake> {
        for (table, names, most) in [
            ("components", Vec::from_iter(self.components.keys()), MOST_COMPONENTS),
            ("images", Vec::from_iter(self.images.keys()), MOST_IMAGES),
            ("machines", Vec::from_iter(self.machines.keys()), MOST_MACHINES),
        ] {
            if names.len() > most {
                let message = format!("there are {} {table}; the limit is {most}", names.len());
                return Err(at(&[table])(message));
            }
            names.iter().try_for_each(|name| check_name(name).map_err(at(&[table, name])))?;
        }
        for (key, amount) in [
            ("snapshot-cost", self.snapshot_cost.unwrap_or_default()),
            ("storage-cost", self.storage_cost),
            ("max-snapshots", self.max_snapshots.unwrap_or_default() as f64),
        ] {
            check_amount(&format!("`{key}`"), amount).map_err(at(&[key]))?;
        }
        for (name, component) in self.components {
            check_amount(&format!("the cost of `{name}`"), component.cost.unwrap_or_default())
                .map_err(at(&["components", name, "cost"]))?;
            for (key, list) in [("needs", &component.needs), ("conflicts", &component.conflicts)] {
                self.check_known(list).map_err(at(&["components", name, key]))?;
            }
        }
        for (table, contents) in [("images", self.images), ("machines", self.machines)] {
            for (name, list) in contents {
                self.check_known(list).map_err(at(&[table, name]))?;
            }
        }
        let mut sound = BTreeSet::new();
        for name in self.components.keys() {
            self.check_cycles(name, &mut Vec::new(), &mut sound)?;
        }
        self.check_conflicts()
    }

    fn check_known(&self, components: &[String]) -> Result<(), String> {
        let known = self.components.keys().map(String::as_str);
        match components.iter().find(|name| !self.components.contains_key(*name)) {
            Some(name) => Err(format!("unknown component `{name}`; {}", suggest(name, known))),
            None => Ok(()),
        }
    }

    fn check_cycles(
        &self,
        name: &'a str,
        way: &mut Vec<&'a str>,
        sound: &mut BTreeSet<&'a str>,
    ) -> Result<(), Mistake> {
        if sound.contains(name) {
            return Ok(());
        }
        if let Some(start) = way.iter().position(|earlier| *earlier == name) {
            let cycle = way[start..].join("` needs `");
            let message = format!("a dependency cycle: `{cycle}` needs `{name}`; remove one need");
            return Err(at(&["components", name, "needs"])(message));
        }
        way.push(name);
        for need in &self.components[name].needs {
            self.check_cycles(need, way, sound)?;
        }
        sound.extend(way.pop());
        Ok(())
    }

    fn check_conflicts(&self) -> Result<(), Mistake> {
        let refuse = |table: &str, name: &str, verb: &str, components: &[&str]| {
            self.clash(components).map_or(Ok(()), |(one, other)| {
                let message = format!("`{name}` {verb} `{one}` and `{other}`, which conflict");
                Err(at(&[table, name])(message))
            })
        };
        for (name, component) in self.components {
            if component.conflicts.contains(name) {
                let message = format!("`{name}` conflicts with itself");
                return Err(at(&["components", name, "conflicts"])(message));
            }
            refuse("components", name, "takes", &self.with_needs([name]))?;
        }
        for (name, holds) in self.images {
            refuse("images", name, "holds", &Vec::from_iter(holds.iter().map(String::as_str)))?;
        }
        for name in self.machines.keys() {
            let needs = self.needs_of(name);
            refuse("machines", name, "needs", &needs)?;
            let rivals = self.rivals(needs);
            let fits = |holds: &Vec<String>| holds.iter().all(|held| !rivals.contains(&**held));
            if !self.images.values().any(fits) {
                let message = format!(
                    "there is no image that `{name}` can start from; add `bare = []` to [images]"
                );
                return Err(at(&["machines", name])(message));
            }
        }
        Ok(())
    }

    fn check_instances(&self, [table, user]: [&str; 2], of: &Instances) -> Result<(), Mistake> {
        for (name, instances) in of {
            let place = [table, user, "machines", name];
            if !self.machines.contains_key(name) {
                let hint = suggest(name, self.machines.keys().map(String::as_str));
                return Err(at(&place)(format!("unknown machine `{name}`; {hint}")));
            }
            check_amount(&format!("the number of `{name}` in `{user}`"), *instances as f64)
                .map_err(at(&place))?;
        }
        Ok(())
    }
}

fn check_amount(what: &str, amount: f64) -> Result<(), String> {
    let fault = match amount {
        0.0..=LARGEST => return Ok(()),
        ..0.0 => "negative",
        _ => "out of range",
    };
    Err(format!("{what} is {fault} ({amount:?}); give a number from 0 to {LARGEST:e}"))
}
