//! The answer, with names again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Serialize, Serializer};
use testsieve_config::variable_suffix;

use crate::Problem;
use crate::choice::{Choice, Snapshot};
use crate::problem::Components;

const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Plan {
    #[serde(serialize_with = "plain")]
    pub cost: f64,
    /// With the best of the images that exist.
    #[serde(serialize_with = "plain")]
    pub cost_without_snapshots: f64,
    /// False if the search ended before it had a proof.
    pub optimal: bool,
    pub snapshots: Vec<NewSnapshot>,
    pub machines: BTreeMap<String, Start>,
    /// The images that are no longer worth keeping, each after the one that it was made from.
    pub drop: Vec<String>,
    /// The part of `cost` that is for keeping images.
    #[serde(serialize_with = "plain")]
    pub storage: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NewSnapshot {
    pub name: String,
    pub from: String,
    /// All that it holds.
    pub components: Vec<String>,
    /// What is installed to make it, in that order.
    pub adds: Vec<String>,
    #[serde(serialize_with = "plain")]
    pub cost: f64,
}

/// How the instances of a machine start.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Start {
    pub image: String,
    /// What the image lacks, in the order of installation.
    pub installs: Vec<String>,
    #[serde(serialize_with = "plain")]
    pub instances: f64,
    /// For all instances.
    #[serde(serialize_with = "plain")]
    pub cost: f64,
}

/// `25`, not `25.0`.
fn plain<S: Serializer>(amount: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    match *amount as u64 {
        whole if whole as f64 == *amount => serializer.serialize_u64(whole),
        _ => serializer.serialize_f64(*amount),
    }
}

/// Without the noise of sums such as 0.1 + 0.2, or the sign of an empty one.
fn rounded(amount: f64) -> f64 {
    format!("{:.12e}", amount.abs()).parse().unwrap_or(amount)
}

impl Problem {
    pub fn plan(&self, time_limit: Duration) -> Plan {
        let solved = crate::solve::solve(self, Instant::now() + time_limit.min(LONGEST));
        let best = &solved.best;
        let names = (1..).map(|number| format!("snapshot-{number}"));
        let names = names.filter(|name| self.images.iter().all(|image| image.name != *name));
        let describe = |(Snapshot { from, holds }, name): (&Snapshot, String)| {
            let base = &self.images[*from];
            NewSnapshot {
                name,
                from: base.name.clone(),
                components: self.names(holds.ones()),
                adds: self.names(holds.difference(&base.holds)),
                cost: rounded(self.snapshot_cost + self.cost_of_adding(holds, &base.holds)),
            }
        };
        let snapshots: Vec<NewSnapshot> = best.new.iter().zip(names).map(describe).collect();
        let unused = self.images.iter().zip(&best.kept);
        let unused = unused.filter(|(image, kept)| !**kept && !image.holds.is_clear());
        Plan {
            cost: rounded(best.cost()),
            cost_without_snapshots: rounded(solved.without_snapshots.cost()),
            optimal: solved.is_optimal,
            machines: self.starts_of(best, &snapshots),
            snapshots,
            drop: unused.map(|(image, _)| image.name.clone()).collect(),
            storage: rounded(best.storage),
        }
    }

    /// For each machine, the best of the images that exist, whatever keeping them costs.
    pub fn starts(mut self) -> BTreeMap<String, Start> {
        (self.storage_cost, self.cap) = (0.0, None);
        let choice = Choice::among(&self, &[], &[]);
        self.starts_of(&choice.expect("each machine was checked to fit a listed image"), &[])
    }

    fn starts_of(&self, choice: &Choice, named: &[NewSnapshot]) -> BTreeMap<String, Start> {
        let existing = self.images.iter().map(|image| (&image.name, &image.holds));
        let new = named.iter().zip(&choice.new).map(|(named, new)| (&named.name, &new.holds));
        let images: Vec<(&String, &Components)> = existing.chain(new).collect();
        let starts = self.machines.iter().zip(&choice.starts).map(|(machine, image)| {
            let (name, holds) = images[*image];
            let start = Start {
                image: name.clone(),
                installs: self.names(machine.needs.difference(holds)),
                instances: rounded(machine.instances),
                cost: rounded(machine.instances * self.cost_of_adding(&machine.needs, holds)),
            };
            (machine.name.clone(), start)
        });
        starts.collect()
    }

    fn names(&self, components: impl Iterator<Item = usize>) -> Vec<String> {
        components.map(|component| self.components[component].name.clone()).collect()
    }
}

impl Plan {
    pub fn rename(&mut self, snapshot: usize, name: String) {
        let old = std::mem::replace(&mut self.snapshots[snapshot].name, name.clone());
        let users = self.machines.values_mut().filter(|start| start.image == old);
        users.for_each(|start| start.image.clone_from(&name));
    }
}

impl Start {
    /// What tests and steps are told of the machine.
    pub fn variables(&self, machine: &str) -> [(String, String); 2] {
        let suffix = variable_suffix(machine);
        [
            (format!("TESTSIEVE_IMAGE_{suffix}"), self.image.clone()),
            (format!("TESTSIEVE_INSTALL_{suffix}"), self.installs.join(" ")),
        ]
    }
}
