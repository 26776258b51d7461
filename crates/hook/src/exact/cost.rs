//! The rig time that a change will cost, by the recorded durations of the sets that it affects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use testsieve_api::{Durations, ProductQuery};
use testsieve_client::Destination;
use testsieve_core::text::count;
use testsieve_core::time::spoken;
use testsieve_workspace::Workspace;

use crate::Affected;

/// By product. One whose durations could not be had is missing.
#[derive(Default, Serialize, Deserialize)]
pub struct Costs(BTreeMap<String, Durations>);

impl Costs {
    pub fn of(workspace: &Workspace, destination: &Destination, products: &[Affected]) -> Self {
        let products = Vec::from_iter(products.iter().filter(|it| it.affected).map(|it| &it.name));
        let is_there = !products.is_empty() && destination.exists(workspace);
        let ledger = is_there.then(|| destination.connect(Some(workspace)).ok()).flatten();
        let ask = |product: &String| {
            let query = ProductQuery { product: product.clone() };
            Some((product.clone(), ledger.as_ref()?.durations(&query).ok()?))
        };
        Self(products.into_iter().map_while(ask).collect())
    }

    /// The seconds, and how many sets have no recorded duration.
    pub fn sum(&self, products: &[Affected]) -> (f64, usize) {
        let (mut seconds, mut unknown) = (0.0, 0);
        for product in products.iter().filter(|it| it.affected && !it.test_sets.is_empty()) {
            let durations = self.0.get(&product.name);
            seconds += durations.map_or(0.0, |it| it.steps);
            for set in &product.test_sets {
                match durations.and_then(|it| it.test_sets.get(set)) {
                    Some(own) => seconds += own,
                    None => unknown += 1,
                }
            }
        }
        (seconds, unknown)
    }

    pub fn line(&self, products: &[Affected]) -> String {
        let cost = match self.sum(products) {
            (0.0, 0) => "costs no rig time".into(),
            (0.0, _) => "costs an unknown rig time: no durations of these tests are at hand".into(),
            (seconds, 0) => format!("costs about {} of rig time", spoken(seconds)),
            (seconds, unknown) => format!(
                "costs about {} of rig time, plus {} with no recorded duration",
                spoken(seconds),
                count(unknown, "test set")
            ),
        };
        format!("testsieve: this change {cost}\n")
    }
}
