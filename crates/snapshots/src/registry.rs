//! What is remembered between commands: the snapshots that were made, and how long set-up takes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use testsieve_config::{Config, SNAPSHOT_PREFIX};
use testsieve_core::Digest;
use testsieve_history::quantile::median;

use crate::NewSnapshot;

const VERSION: u32 = 1;
/// For a cost that is neither given nor measured.
const ASSUMED_SECONDS: f64 = 60.0;
const TIMES_KEPT: usize = 9;

/// By component, an id of its install command and of the files that this reads.
pub type Recipes = BTreeMap<String, Digest>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    /// Complete ones only, each after the one that it was made from.
    pub snapshots: Vec<Made>,
    pub leftovers: Vec<Leftover>,
    /// By component, the seconds of its last installations.
    install_times: BTreeMap<String, Vec<f64>>,
    snapshot_times: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Made {
    pub name: String,
    pub from: String,
    /// Of `from`, if that is a listed image.
    base: Option<Digest>,
    /// All that it holds.
    pub components: Vec<String>,
    added: Recipes,
}

/// A name under which something may exist that nobody must use: a snapshot that is being made or
/// deleted, or the instance that a snapshot was made on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Leftover {
    pub name: String,
    pub instance: bool,
    pub image: bool,
    /// To remove it.
    pub attempts: u32,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Registry {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let damaged = |error: serde_json::Error| {
            format!(
                "it is damaged: {error}; restore it, or delete it and all images named `{SNAPSHOT_PREFIX}*`"
            )
        };
        let head: Versioned<serde_json::Value> = serde_json::from_slice(json).map_err(damaged)?;
        match head.version {
            VERSION => serde_json::from_value(head.content).map_err(damaged),
            other => Err(format!("it has format {other}, not {VERSION}; upgrade testsieve")),
        }
    }

    pub fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec_pretty(&Versioned { version: VERSION, content: self })
    }

    /// The snapshots that today's configuration would make again, and the others with the cause.
    pub fn sort(&self, config: &Config, recipes: &Recipes) -> (Vec<&Made>, Vec<(&Made, String)>) {
        let (mut current, mut stale) = (Vec::new(), Vec::new());
        for made in &self.snapshots {
            match made.staleness(config, recipes, &current) {
                None => current.push(made),
                Some(cause) => stale.push((made, cause)),
            }
        }
        (current, stale)
    }

    /// Before anything is made under this name.
    pub fn begin(&mut self, name: &str) {
        self.leftovers.push(Leftover {
            name: name.into(),
            instance: true,
            image: true,
            attempts: 0,
        });
    }

    /// Forgets it if nothing of it remains.
    pub fn update(&mut self, leftover: Leftover) {
        let own = self.leftovers.iter_mut().filter(|earlier| earlier.name == leftover.name);
        own.for_each(|earlier| earlier.clone_from(&leftover));
        self.leftovers.retain(|leftover| leftover.instance || leftover.image);
    }

    pub fn register(&mut self, config: &Config, recipes: &Recipes, new: &NewSnapshot) {
        self.snapshots.push(Made {
            name: new.name.clone(),
            from: new.from.clone(),
            base: config.images.contains_key(&new.from).then(|| config.base_id(&new.from)),
            components: new.components.clone(),
            added: new.adds.iter().map(|name| (name.clone(), recipes[name])).collect(),
        });
        let own = self.leftovers.iter_mut().filter(|leftover| leftover.name == new.name);
        own.for_each(|leftover| leftover.image = false);
    }

    /// Turns these snapshots, and those made from them, into leftovers, the youngest first.
    /// Returns their names.
    pub fn retire(&mut self, names: &[String]) -> Vec<String> {
        let mut retired: Vec<String> = Vec::new();
        self.snapshots.retain(|made| {
            let goes = names.contains(&made.name) || retired.contains(&made.from);
            retired.extend(goes.then(|| made.name.clone()));
            !goes
        });
        for name in retired.iter().rev().cloned() {
            let earlier = self.leftovers.extract_if(.., |leftover| leftover.name == name);
            let instance = earlier.count() > 0;
            self.leftovers.push(Leftover { name, instance, image: true, attempts: 0 });
        }
        retired
    }

    pub fn note_install(&mut self, component: &str, seconds: f64) {
        note(self.install_times.entry(component.into()).or_default(), seconds);
    }

    /// Of cloning and saving.
    pub fn note_snapshot(&mut self, seconds: f64) {
        note(&mut self.snapshot_times, seconds);
    }

    pub(crate) fn install_cost(&self, component: &str) -> f64 {
        self.install_times.get(component).map_or(ASSUMED_SECONDS, |times| usual(times))
    }

    pub(crate) fn snapshot_cost(&self) -> f64 {
        usual(&self.snapshot_times)
    }

    /// A warning that names the costs that are neither given nor measured.
    pub fn assumptions(&self, config: &Config) -> Option<String> {
        let used = config.catalog().with_needs(config.machines.values().flatten()).into_iter();
        let mut unknown = Vec::from_iter(used.filter(|name| {
            config.components[*name].cost.is_none() && !self.install_times.contains_key(*name)
        }));
        let is_known = config.snapshot_cost.is_some() || !self.snapshot_times.is_empty();
        unknown.extend((!is_known).then_some("a snapshot"));
        let names = unknown.join(", ");
        (!unknown.is_empty())
            .then(|| format!("not measured yet, and taken as {ASSUMED_SECONDS} s each: {names}"))
    }
}

fn note(times: &mut Vec<f64>, seconds: f64) {
    times.push((seconds * 1000.0).ceil() / 1000.0);
    times.drain(..times.len().saturating_sub(TIMES_KEPT));
}

fn usual(times: &[f64]) -> f64 {
    median(times.iter().copied()).map_or(ASSUMED_SECONDS, |seconds| seconds.max(0.0))
}

impl Made {
    fn staleness(&self, config: &Config, recipes: &Recipes, current: &[&Made]) -> Option<String> {
        let Self { from, components, added, .. } = self;
        if let Some(name) = components.iter().find(|name| !config.components.contains_key(*name)) {
            return Some(format!("{name} is no longer a component"));
        }
        if let Some((name, _)) = added.iter().find(|(name, id)| recipes.get(*name) != Some(id)) {
            return Some(format!("the installation of {name} changed"));
        }
        let has_base = match self.base {
            Some(id) => config.images.contains_key(from) && config.base_id(from) == id,
            None => current.iter().any(|made| made.name == *from),
        };
        if !has_base {
            return Some(format!("{from} changed, or the commands that copy it"));
        }
        let held = Vec::from_iter(components.iter().map(String::as_str));
        config.catalog().clash(&held).map(|(one, other)| format!("{one} conflicts with {other}"))
    }
}
