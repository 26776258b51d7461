//! The paper's table: a row for each build, with the modules that changed and each test's result.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use testsieve_core::history::{Batch, PastOutcome};

use super::modules_of;

pub(super) struct Table<'a> {
    pub builds: Vec<&'a str>,
    /// Sorted.
    pub modules: Vec<&'a str>,
    /// For each build, sorted indices of modules.
    pub changed: Vec<Vec<usize>>,
    /// For each test, the builds in which it was executed, in order.
    pub tests: BTreeMap<&'a str, Vec<Run>>,
}

#[derive(Clone, Copy)]
pub(super) struct Run {
    pub build: usize,
    /// On any product.
    pub failed: bool,
}

/// In the order of their first batches. In a ledger, the batches of two builds can alternate.
pub(super) fn builds_of(history: &[Batch]) -> Vec<Vec<&Batch>> {
    let mut places: HashMap<&str, usize> = HashMap::default();
    let mut builds: Vec<Vec<&Batch>> = Vec::new();
    for batch in history {
        let place = *places.entry(&batch.build).or_insert(builds.len());
        builds.resize_with(builds.len().max(place + 1), Vec::new);
        builds[place].push(batch);
    }
    builds
}

impl<'a> Table<'a> {
    pub fn of(history: &'a [Batch]) -> Self {
        let builds = builds_of(history);
        let changed: Vec<BTreeSet<&str>> = builds
            .iter()
            .map(|build| build.iter().flat_map(|batch| modules_of(&batch.changes)).collect())
            .collect();
        let modules = Vec::from_iter(changed.iter().flatten().copied().collect::<BTreeSet<_>>());
        let index = |module: &&str| modules.partition_point(|other| other < module);
        let mut tests: HashMap<&str, Vec<Run>> = HashMap::default();
        for (build, batches) in builds.iter().enumerate() {
            for result in batches.iter().flat_map(|batch| &batch.results) {
                let runs = tests.entry(&result.test).or_default();
                let failed = result.outcome == PastOutcome::Fail;
                match runs.last_mut() {
                    _ if result.outcome == PastOutcome::Skip => {}
                    Some(run) if run.build == build => run.failed |= failed,
                    _ => runs.push(Run { build, failed }),
                }
            }
        }
        Self {
            builds: builds.iter().map(|build| build[0].build.as_str()).collect(),
            changed: changed.iter().map(|build| build.iter().map(index).collect()).collect(),
            tests: tests.into_iter().collect(),
            modules,
        }
    }

    pub fn has_changed(&self, build: usize, module: usize) -> bool {
        self.changed[build].binary_search(&module).is_ok()
    }
}
