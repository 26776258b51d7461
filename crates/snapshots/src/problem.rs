//! A planning problem, with numbers in place of names.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use testsieve_config::{Catalog, SnapshotFile};

use crate::{Demand, Made, Registry};

/// Indices into [`Problem::components`].
pub type Components = FixedBitSet;

#[derive(Debug, Clone)]
pub struct Problem {
    /// Each after its needs.
    pub(crate) components: Vec<Component>,
    /// Each after its parent.
    pub(crate) images: Vec<Image>,
    pub(crate) machines: Vec<Machine>,
    pub(crate) snapshot_cost: f64,
    pub(crate) storage_cost: f64,
    /// Counts new snapshots, and those made earlier that are kept.
    pub(crate) cap: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Component {
    pub name: String,
    pub cost: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Image {
    pub name: String,
    pub holds: Components,
    /// Only a snapshot that testsieve made has one.
    pub parent: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Machine {
    pub name: String,
    pub instances: f64,
    pub needs: Components,
    /// What conflicts with its needs.
    pub rivals: Components,
    /// What cannot be installed without one of the rivals.
    pub bars: Components,
}

impl Problem {
    pub fn of_file(file: &SnapshotFile) -> Self {
        let mut demand = Demand::default();
        file.tests.values().for_each(|test| demand.add(&test.machines, test.runs));
        Self::new(file.catalog(), &demand, &Registry::default(), &[])
    }

    /// `times` gives the costs that the catalog leaves out, and `made` are further images.
    pub fn new(catalog: Catalog, demand: &Demand, times: &Registry, made: &[&Made]) -> Self {
        let order = catalog.with_needs(catalog.components.keys());
        let numbers: HashMap<&str, usize> = order.iter().copied().zip(0..).collect();
        let set = |names: &mut dyn Iterator<Item = &str>| {
            let mut set = Components::with_capacity(order.len());
            set.extend(names.map(|name| numbers[name]));
            set
        };
        let component = |name: &&str| Component {
            name: name.to_string(),
            cost: catalog.components[*name].cost.unwrap_or_else(|| times.install_cost(name)),
        };
        let listed = catalog.images.iter().map(|(name, holds)| Image {
            name: name.clone(),
            holds: set(&mut holds.iter().map(String::as_str)),
            parent: None,
        });
        let mut images: Vec<Image> = listed.collect();
        for made in made {
            let parent = images.iter().position(|image| image.name == made.from);
            let holds = set(&mut made.components.iter().map(String::as_str));
            images.push(Image { name: made.name.clone(), holds, parent });
        }
        let machine = |name: &String| {
            let needs = catalog.needs_of(name);
            let rivals = set(&mut catalog.rivals(needs.iter().copied()).into_iter());
            let mut bars = rivals.clone();
            for (number, name) in order.iter().enumerate() {
                if catalog.components[*name].needs.iter().any(|need| bars[numbers[&**need]]) {
                    bars.insert(number);
                }
            }
            let (instances, needs) = (demand.instances_of(name), set(&mut needs.into_iter()));
            Machine { name: name.clone(), instances, needs, rivals, bars }
        };
        Self {
            components: order.iter().map(component).collect(),
            images,
            machines: catalog.machines.keys().map(machine).collect(),
            snapshot_cost: catalog.snapshot_cost.unwrap_or_else(|| times.snapshot_cost()),
            storage_cost: catalog.storage_cost,
            cap: catalog.max_snapshots.map(|most| most as usize),
        }
    }

    /// Of installing what `wanted` has and `held` lacks.
    pub(crate) fn cost_of_adding(&self, wanted: &Components, held: &Components) -> f64 {
        wanted.difference(held).map(|component| self.components[component].cost).sum()
    }

    /// For one instance; `None` if the machine cannot start from such an image.
    pub(crate) fn start_cost(&self, machine: &Machine, held: &Components) -> Option<f64> {
        machine.rivals.is_disjoint(held).then(|| self.cost_of_adding(&machine.needs, held))
    }

    pub(crate) fn storage_of(&self, image: usize) -> f64 {
        if self.images[image].holds.is_clear() { 0.0 } else { self.storage_cost }
    }

    /// Keeping it takes neither money nor a place under the cap.
    pub(crate) fn is_free(&self, image: usize) -> bool {
        self.storage_of(image) == 0.0 && (self.cap.is_none() || self.images[image].parent.is_none())
    }

    /// The image, and those that it was made from.
    pub(crate) fn lineage(&self, image: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(image), |image| self.images[*image].parent)
    }
}
