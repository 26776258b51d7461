//! Test machines, their components and snapshots, in `testsieve.toml` or in a file of their own.

mod check;
mod reads;

use std::collections::{BTreeMap, BTreeSet};

pub use reads::Reads;
use schemars::JsonSchema;
use serde::Deserialize;
use testsieve_core::time::{DAY, Period};
use testsieve_core::{Digest, Fields, File};

use super::{Config, Patterns, Step, TestSet};

/// Starts the name of each snapshot that testsieve makes, and may delete.
pub const SNAPSHOT_PREFIX: &str = "testsieve-";

/// Lists of components, by the name of an image or a machine.
pub type Contents = BTreeMap<String, Vec<String>>;
/// How many instances of each machine one run starts.
pub type Instances = BTreeMap<String, i64>;

/// Something that is installed on test machines.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Component {
    /// The cost of installing it once, in seconds. Default: as measured.
    pub cost: Option<f64>,
    /// Components that are installed before it.
    pub needs: Vec<String>,
    /// Components that cannot be on the same machine.
    pub conflicts: Vec<String>,
    /// A shell command that installs it on `$INSTANCE`.
    pub install: Option<String>,
    /// The files that `install` reads without naming them. They count for the sets that use the
    /// component, and for its snapshots.
    pub inputs: Patterns,
    /// The time limit for `install`. Default: that of `[snapshots]`.
    pub timeout: Option<Period>,
}

/// How machines are started, and snapshots made of them.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Snapshots {
    /// A shell command that makes the machine `$INSTANCE` from `$IMAGE`.
    pub clone: Option<String>,
    /// A shell command that saves `$INSTANCE` as `$IMAGE`.
    pub snapshot: Option<String>,
    /// A shell command that removes `$INSTANCE`, if it exists.
    pub discard: Option<String>,
    /// A shell command that removes `$IMAGE`, if it exists.
    pub delete: Option<String>,
    /// The time limit for each command. Default: `"10m"`.
    pub timeout: Period,
    /// A plan expects as many runs as the ledger has in this last period. Default: `"7d"`.
    pub period: Period,
    /// The folder that remembers the snapshots and set-up times, absolute or from the repository
    /// root. Default: in the git directory.
    pub state: Option<String>,
}

impl Default for Snapshots {
    fn default() -> Self {
        Self {
            clone: None,
            snapshot: None,
            discard: None,
            delete: None,
            timeout: super::run::default_timeout(),
            period: Period(7 * DAY),
            state: None,
        }
    }
}

/// A whole problem for `snapshots plan FILE`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct SnapshotFile {
    pub snapshot_cost: Option<f64>,
    pub storage_cost: f64,
    pub max_snapshots: Option<i64>,
    pub components: BTreeMap<String, Component>,
    pub images: Contents,
    pub machines: Contents,
    pub tests: BTreeMap<String, Workload>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    pub runs: f64,
    pub machines: Instances,
}

/// The keys that both kinds of file have.
#[derive(Debug, Clone, Copy)]
pub struct Catalog<'a> {
    pub snapshot_cost: Option<f64>,
    pub storage_cost: f64,
    pub max_snapshots: Option<i64>,
    pub components: &'a BTreeMap<String, Component>,
    pub images: &'a Contents,
    pub machines: &'a Contents,
}

impl SnapshotFile {
    pub fn catalog(&self) -> Catalog<'_> {
        let Self { snapshot_cost, storage_cost, max_snapshots, .. } = *self;
        let Self { components, images, machines, .. } = self;
        Catalog { snapshot_cost, storage_cost, max_snapshots, components, images, machines }
    }
}

impl Config {
    pub fn catalog(&self) -> Catalog<'_> {
        let Self { snapshot_cost, storage_cost, max_snapshots, .. } = *self;
        let Self { components, images, machines, .. } = self;
        Catalog { snapshot_cost, storage_cost, max_snapshots, components, images, machines }
    }

    /// `timeout` is the command's own, if it has one.
    pub fn machine_step(&self, run: &str, timeout: Option<Period>) -> Step {
        Step { run: run.into(), timeout: timeout.unwrap_or(self.snapshots.timeout) }
    }

    /// What a pass of the set depends on beside its files, in the form of files. Costs and
    /// snapshots are no part of it: they only decide when a component is installed.
    pub fn machine_settings(&self, set: &str) -> Vec<File> {
        let Some(set) = self.test_sets.get(set).filter(|set| !set.machines.is_empty()) else {
            return Vec::new();
        };
        let catalog = self.catalog();
        let mut images = Fields::default();
        for image in self.images.keys() {
            images.digest(self.base_id(image));
        }
        let machines = set.machines.iter().map(|(machine, instances)| {
            let needs = of_names(catalog.needs_of(machine));
            File::new(format!("[machines.{machine}] × {instances}"), needs, ())
        });
        let components = self.components_of(set).into_iter().map(|name| {
            let mut id = Fields::default();
            id.digest(self.components[name].id()).digest(of_names(catalog.rivals([name])));
            File::new(format!("[components.{name}]"), id.finish(), ())
        });
        machines.chain(components).chain([File::new("[images]", images.finish(), ())]).collect()
    }

    /// A digest of a listed machine image, and of the commands that derive others from it.
    pub fn base_id(&self, image: &str) -> Digest {
        let holds = self.images.get(image).into_iter().flatten().map(String::as_str);
        let mut id = Fields::default();
        id.text(image).digest(of_names(holds));
        for command in [&self.snapshots.clone, &self.snapshots.snapshot] {
            id.text(command.as_deref().unwrap_or_default());
        }
        id.finish()
    }

    fn components_of(&self, set: &TestSet) -> Vec<&str> {
        self.catalog().with_needs(set.machines.keys().flat_map(|machine| &self.machines[machine]))
    }

    /// A set claims the `inputs` of its components.
    pub(super) fn add_component_inputs(&mut self) {
        let of_set = |set: &TestSet| {
            let used = self.components_of(set).into_iter();
            let inputs = used.flat_map(|name| self.components[name].inputs.iter());
            set.inputs.iter().chain(inputs).cloned().collect()
        };
        let sets = self.test_sets.iter().filter(|(_, set)| !set.machines.is_empty());
        let inputs: Vec<(String, Patterns)> =
            sets.map(|(name, set)| (name.clone(), of_set(set))).collect();
        for (name, inputs) in inputs {
            self.test_sets.entry(name).or_default().inputs = inputs;
        }
    }
}

impl Component {
    /// A digest of how the component is installed, files aside.
    pub fn id(&self) -> Digest {
        let mut id = Fields::default();
        id.text(self.install.as_deref().unwrap_or_default());
        id.digest(of_names(self.needs.iter().map(String::as_str))).finish()
    }
}

/// A digest of the names, whatever their order.
fn of_names<'a>(names: impl IntoIterator<Item = &'a str>) -> Digest {
    BTreeSet::from_iter(names).into_iter().fold(&mut Fields::default(), Fields::text).finish()
}

/// The end of the names of the variables that tell a machine's image.
pub fn variable_suffix(machine: &str) -> String {
    machine.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

impl<'a> Catalog<'a> {
    /// These components and all that they need, each after its needs.
    pub fn with_needs(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
        let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
        names.into_iter().for_each(|name| self.visit(name, &mut seen, &mut order));
        order
    }

    fn visit(&self, name: &'a str, seen: &mut BTreeSet<&'a str>, order: &mut Vec<&'a str>) {
        if seen.insert(name) {
            self.components[name].needs.iter().for_each(|need| self.visit(need, seen, order));
            order.push(name);
        }
    }

    pub fn needs_of(&self, machine: &str) -> Vec<&'a str> {
        self.with_needs(&self.machines[machine])
    }

    /// The components that conflict with any of these, whichever of the two says so.
    pub fn rivals<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> BTreeSet<&'a str> {
        let names: BTreeSet<&str> = names.into_iter().collect();
        let mut rivals = BTreeSet::new();
        for (name, component) in self.components {
            for other in &component.conflicts {
                rivals.extend(names.contains(name.as_str()).then_some(other.as_str()));
                rivals.extend(names.contains(other.as_str()).then_some(name.as_str()));
            }
        }
        rivals
    }

    /// Two of these components that conflict.
    pub fn clash<'n>(&self, names: &[&'n str]) -> Option<(&'n str, &'a str)> {
        names.iter().find_map(|name| {
            let mut others = self.components[*name].conflicts.iter().map(String::as_str);
            Some((*name, others.find(|other| names.contains(other))?))
        })
    }
}
