//! How many instances of each machine are expected.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use testsieve_config::{Config, Instances};
use testsieve_core::history::Batch;
use testsieve_core::plan::Plan;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Demand(BTreeMap<String, f64>);

impl Demand {
    pub fn add(&mut self, machines: &Instances, runs: f64) {
        for (machine, instances) in machines {
            *self.0.entry(machine.clone()).or_default() += runs * *instances as f64;
        }
    }

    pub fn add_set(&mut self, config: &Config, set: &str, runs: f64) {
        config.test_sets.get(set).iter().for_each(|set| self.add(&set.machines, runs));
    }

    /// On each build and in each environment, a set ran as often as its most repeated test.
    pub fn add_history(&mut self, config: &Config, product: &str, plan: &Plan, past: &[Batch]) {
        let mut sets_of_tests: HashMap<String, BTreeSet<u32>> = HashMap::new();
        for suite in &plan.suites {
            for (position, test) in suite.tests.iter().enumerate() {
                sets_of_tests.entry(suite.full_name(position)).or_default().extend(&test.sets);
            }
        }
        let mut results: HashMap<_, usize> = HashMap::new();
        let mut runs: BTreeMap<_, usize> = BTreeMap::new();
        for batch in past.iter().filter(|batch| batch.product == product) {
            let occasion = (&batch.build, &batch.environment);
            for result in &batch.results {
                let count = results.entry((occasion, &result.test)).or_default();
                *count += 1;
                for set in sets_of_tests.get(&result.test).into_iter().flatten() {
                    let most = runs.entry((*set, occasion)).or_default();
                    *most = (*count).max(*most);
                }
            }
        }
        for ((set, _), runs) in runs {
            self.add_set(config, &plan.sets[set as usize].name, runs as f64);
        }
    }

    pub fn instances_of(&self, machine: &str) -> f64 {
        self.0.get(machine).copied().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.values().all(|instances| *instances == 0.0)
    }
}
