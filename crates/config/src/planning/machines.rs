//! The test machines of a suite: those of every set that it runs in.

use std::collections::BTreeSet;

use testsieve_core::plan::{PlannedSet, PlannedSuite};

use crate::Config;

fn sets_of(suite: &PlannedSuite) -> BTreeSet<usize> {
    suite.tests.iter().flat_map(|test| &test.sets).map(|set| *set as usize).collect()
}

pub fn machines_of(config: &Config, sets: &[PlannedSet], suite: &PlannedSuite) -> BTreeSet<String> {
    let configured =
        sets_of(suite).into_iter().flat_map(|set| config.test_sets.get(&sets[set].name));
    configured.flat_map(|set| set.machines.keys().cloned()).collect()
}

/// Makes each set's passes depend on the machines that its suites get.
pub fn add_machines_to_inputs(config: &Config, sets: &mut [PlannedSet], suites: &[PlannedSuite]) {
    if config.machines.is_empty() {
        return;
    }
    let of_set = |set: &PlannedSet| match config.machine_settings(&set.name) {
        settings if settings.is_empty() => settings,
        settings => [&settings, &set.inputs[..]].concat(),
    };
    let of_machines: Vec<_> = sets.iter().map(of_set).collect();
    let together: BTreeSet<_> = suites.iter().map(sets_of).collect();
    for (index, set) in sets.iter_mut().enumerate() {
        let sharing = together.iter().filter(|sets| sets.contains(&index)).flatten();
        let added = sharing.flat_map(|other| &of_machines[*other]);
        set.inputs = set.inputs.iter().chain(added).cloned().collect();
    }
}
