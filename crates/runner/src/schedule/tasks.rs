//! The suites to run and the rigs to run them on.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use jiff::civil::Date;
use testsieve_config::{Config, Profile, Quarantine};
use testsieve_core::after::Predecessors;
use testsieve_core::history::Status;
use testsieve_core::plan::Plan;
use testsieve_core::selection::Selection;
use testsieve_core::suite::Inventory;
use testsieve_core::{order, path, tags};

use testsieve_config::planning::machines_of;

const EXCLUSIVE: &str = "testsieve:exclusive:";
const NEEDS: &str = "testsieve:needs:";
const WORKER: &str = "TESTSIEVE_WORKER";
const RIG: &str = "TESTSIEVE_RIG";

/// The selected tests of one suite file.
#[derive(Debug, Clone, Default)]
pub struct Task {
    /// An index into the plan's suites.
    pub suite: usize,
    pub path: String,
    pub tests: Vec<TaskTest>,
    /// By recorded durations; zero if there are none.
    pub seconds: f64,
    /// One of its tests failed lately.
    pub suspect: bool,
    /// No two tasks hold one of these at a time.
    pub exclusive: BTreeSet<String>,
    /// What its rig must have.
    pub needs: BTreeSet<String>,
    /// The outermost init file with a setup or teardown, which each start of Robot repeats.
    pub shared_setup: Option<String>,
    /// The test machines whose snapshots it is told.
    pub machines: BTreeSet<String>,
    /// The tasks of the sets that it comes after. Each start of Robot for it runs them first.
    pub after: BTreeSet<usize>,
    /// Its file, or a folder above it, has an order prefix.
    pub is_numbered: bool,
}

#[derive(Debug, Clone, Default)]
pub struct TaskTest {
    /// Its index in the suite file.
    pub position: usize,
    pub name: String,
    pub set: String,
    pub flaky: bool,
    /// Until when, and why.
    pub quarantine: Option<String>,
}

/// In the order of the selection. `has_fixture` says whether an init file sets up or tears down.
pub fn tasks(
    config: &Config,
    (selection, plan, inventory): (&Selection, &Plan, &Inventory),
    today: Date,
    mut has_fixture: impl FnMut(&str) -> bool,
) -> Vec<Task> {
    let planned: HashMap<&str, usize> =
        plan.suites.iter().enumerate().map(|(index, suite)| (&*suite.path, index)).collect();
    let listed: HashMap<&str, _> =
        inventory.suites.iter().map(|suite| (&*suite.path, &suite.tests)).collect();
    let mut fixtures: HashMap<&str, bool> = HashMap::default();
    let mut places: HashMap<usize, usize> = HashMap::default();
    let mut tasks: Vec<Task> = Vec::new();
    for run in &selection.run {
        let Some(&index) = planned.get(&*run.source) else { continue };
        let suite = &plan.suites[index];
        let place = *places.entry(index).or_insert_with(|| {
            let inits = plan.files_of(suite).map(|file| file.path.as_str()).filter(|file| {
                path::stem(file) == "__init__"
                    && path::extension(file) != "py"
                    && path::is_within(&suite.path, path::parent(file))
                    && *fixtures.entry(file).or_insert_with(|| has_fixture(file))
            });
            let shared_setup = inits.min_by_key(|file| file.len()).map(str::to_owned);
            tasks.push(Task {
                suite: index,
                path: suite.path.clone(),
                shared_setup,
                is_numbered: suite.path.split('/').any(order::has_prefix),
                machines: machines_of(config, &plan.sets, suite),
                ..Task::default()
            });
            tasks.len() - 1
        });
        let task = &mut tasks[place];
        let own = listed.get(&*run.source).and_then(|tests| tests.get(run.position));
        let own_tags = own.map_or(&[][..], |test| &test.tags);
        let of_set = config.test_sets.get(&*run.set).into_iter().flat_map(|set| &set.exclusive);
        task.exclusive
            .extend(tags::values(own_tags, EXCLUSIVE).chain(of_set.map(|it| tags::fold(it))));
        task.needs.extend(tags::values(own_tags, NEEDS));
        task.seconds += run.seconds;
        task.suspect |= !matches!(run.status, Status::New | Status::Stable);
        let names = [run.test.as_str(), own.map_or("", |test| &test.name)];
        let covers = |entry: &&Quarantine| {
            today <= entry.until.0 && names.iter().any(|name| tags::is_like(&entry.test, name))
        };
        task.tests.push(TaskTest {
            position: run.position,
            name: run.test.clone(),
            set: run.set.to_string(),
            flaky: run.status == Status::Flaky,
            quarantine: config.quarantine.iter().find(covers).map(|entry| {
                let colon = if entry.reason.is_empty() { "" } else { ": " };
                format!("quarantined until {}{colon}{}", entry.until.0, entry.reason)
            }),
        });
    }
    tasks.iter_mut().for_each(|task| task.tests.sort_by_key(|test| test.position));
    link_predecessors(plan, &mut tasks);
    tasks
}

fn link_predecessors(plan: &Plan, tasks: &mut [Task]) {
    let Some(predecessors) = Predecessors::of(plan) else { return };
    let planned = |task: &Task| {
        let tests = &plan.suites[task.suite].tests;
        Vec::from_iter(task.tests.iter().filter_map(|test| tests.get(test.position)))
    };
    let mut members = vec![BTreeSet::new(); plan.sets.len()];
    for (index, task) in tasks.iter().enumerate() {
        let sets = planned(task).into_iter().flat_map(|test| &test.sets);
        sets.for_each(|set| _ = members[*set as usize].insert(index));
    }
    for (index, task) in tasks.iter_mut().enumerate() {
        let needed = predecessors.of_tests(planned(task));
        task.after = needed.into_iter().flat_map(|set| &members[set]).copied().collect();
        task.after.remove(&index);
    }
}

/// One member of the pool.
#[derive(Debug, Clone, Default)]
pub struct Worker {
    /// As it is shown.
    pub name: String,
    /// As it is recorded; empty if nobody named it.
    pub rig: String,
    pub variables: BTreeMap<String, String>,
    pub has: BTreeSet<String>,
}

/// `fixed` are the variables that are part of the fingerprint. A rig that is only named, and not
/// configured, has nothing of its own.
pub fn workers<'a>(
    config: &Config,
    profile: &Profile,
    product: &str,
    fixed: impl Iterator<Item = &'a str>,
) -> Result<Vec<Worker>, String> {
    let fixed: BTreeSet<String> = fixed.map(testsieve_core::variable::identity).collect();
    let named: Vec<&str> = profile.rigs.iter().flatten().map(String::as_str).collect();
    let mut workers = Vec::new();
    for name in if profile.rigs.is_some() { named } else { vec![""] } {
        let rig = config.rigs.get(name).cloned().unwrap_or_default();
        if rig.products.is_some_and(|products| products.iter().all(|own| own != product)) {
            continue;
        }
        if let Some(variable) = rig.variables.keys().find(|own| fixed.contains(&tags::fold(own))) {
            return Err(format!(
                "the rig {name} sets {variable}, which is part of the fingerprint of {product}; \
                 its passes would stand for another value"
            ));
        }
        let clones = profile.workers.map_or(1, usize::from);
        for clone in 0..clones {
            let own = rig.variables.iter().map(|(name, value)| (name.clone(), value.0.clone()));
            let given = [(WORKER.into(), workers.len().to_string()), (RIG.into(), name.into())];
            let shown = if name.is_empty() { "local" } else { name };
            workers.push(Worker {
                name: if clones > 1 { format!("{shown}-{clone}") } else { shown.into() },
                rig: name.into(),
                variables: own.chain(given).collect(),
                has: rig.has.iter().map(|item| tags::fold(item)).collect(),
            });
        }
    }
    if workers.is_empty() {
        Err(format!("no rig of the pool can test {product}"))
    } else {
        Ok(workers)
    }
}
