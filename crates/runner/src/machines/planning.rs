//! Works out which snapshots are worth making, from a selection or from recent runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use testsieve_api::SelectRequest;
use testsieve_client::{Destination, Terms};
use testsieve_config::{FILE_NAME, SnapshotFile};
use testsieve_core::time::{self, Period};
use testsieve_snapshots::{Demand, Plan, Problem, Recipes};
use testsieve_system::disk;
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use super::site::Site;

const MOST_FILE_BYTES: u64 = 4 << 20;

pub struct Planning {
    /// The products whose current selections are the demand.
    pub products: Vec<String>,
    /// Without products, the demand is the runs that the ledger has for this last period.
    pub period: Option<Period>,
    pub time_limit: Period,
    pub terms: Terms,
}

#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub plan: Plan,
    /// The snapshots that no longer match the configuration, each with the cause.
    pub stale: BTreeMap<String, String>,
}

fn read(file: &Path) -> Result<SnapshotFile> {
    let name = file.to_string_lossy();
    let (bytes, _) = disk::read_with_time(file, MOST_FILE_BYTES)
        .with_context(|| format!("cannot read {name}"))?;
    let text =
        String::from_utf8(bytes).with_context(|| format!("cannot read {name} as UTF-8 text"))?;
    let parsed = SnapshotFile::parse(&name, &text);
    if let Err(error) = &parsed {
        ensure!(!file.ends_with(FILE_NAME), "{error}\nto plan for the configuration, name no file");
    }
    Ok(parsed?)
}

impl Planning {
    /// For the machines of a file.
    pub fn of_file(&self, file: &Path) -> Result<Answer> {
        Ok(Answer { plan: self.solve(&Problem::of_file(&read(file)?)), stale: BTreeMap::new() })
    }

    /// For the machines of the configuration.
    pub fn of_workspace(&self, destination: &Destination, workspace: &Workspace) -> Result<Answer> {
        let site = Site::of(workspace)?;
        self.answer(destination, &site, &site.checked_recipes()?)
    }

    fn solve(&self, problem: &Problem) -> Plan {
        let mut plan = problem.plan(Duration::from_micros(self.time_limit.0 as u64));
        if !plan.optimal {
            warn("this is the best plan found, but not proven optimal; raise --time-limit");
            // Drop no snapshot, since a better plan may need any of them.
            plan.drop.clear();
        }
        plan
    }

    pub(super) fn answer(
        &self,
        destination: &Destination,
        site: &Site,
        recipes: &Recipes,
    ) -> Result<Answer> {
        let (config, registry) = (&site.workspace.config, site.read()?);
        let demand = match self.products[..] {
            [] => self.recent_demand(destination, site)?,
            _ => self.selected_demand(destination, site)?,
        };
        registry.assumptions(config).into_iter().for_each(warn);
        let (current, stale) = registry.sort(config, recipes);
        let mut plan = self.solve(&Problem::new(config.catalog(), &demand, &registry, &current));
        // An empty ledger, or a single selection, does not show that a snapshot is unwanted.
        plan.drop.retain(|_| self.products.is_empty() && !demand.is_empty());
        let stale = stale.into_iter().map(|(made, cause)| (made.name.clone(), cause)).collect();
        Ok(Answer { plan, stale })
    }

    fn recent_demand(&self, destination: &Destination, site: &Site) -> Result<Demand> {
        let (workspace, mut demand) = (site.workspace, Demand::default());
        let period = self.period.unwrap_or(workspace.config.snapshots.period);
        let since = time::micros(SystemTime::now()).saturating_sub(period.0).max(1);
        let past = testsieve_client::past::ledger_since(
            &*destination.connect_and_deliver(Some(workspace))?,
            since,
        )?;
        for (name, product) in &workspace.config.products {
            let (_, plan) = workspace.plan_without_git(product);
            demand.add_history(&workspace.config, name, &plan, &past);
        }
        if demand.is_empty() {
            let period = String::from(period);
            warn(format!("no set with machines ran in the last {period}; try --product"));
        }
        Ok(demand)
    }

    fn selected_demand(&self, destination: &Destination, site: &Site) -> Result<Demand> {
        let mut demand = Demand::default();
        for product in BTreeSet::from_iter(&self.products) {
            let request =
                SelectRequest { product: product.clone(), preview: true, ..Default::default() };
            let selected = self.terms.select_tests(destination, site.workspace, request)?;
            for set in &selected.selection.test_sets {
                demand.add_set(&site.workspace.config, set, 1.0);
            }
        }
        Ok(demand)
    }
}
