//! `snapshots plan`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use testsieve_api::SelectRequest;
use testsieve_core::config::{FILE_NAME, SnapshotFile};
use testsieve_core::time::{self, Period};
use testsieve_coverage::disk;
use testsieve_snapshots::{Demand, Plan, Problem, Recipes};

use super::site::Site;
use crate::select::Terms;
use crate::terminal::{self, Format, count, warn};
use crate::{Global, history};

const MOST_FILE_BYTES: u64 = 4 << 20;

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve snapshots plan machines.toml --format json
  testsieve snapshots plan --product gateway")]
pub struct PlanCommand {
    /// Components, images, machines and tests [default: those of the configuration]
    #[arg(conflicts_with_all = ["products", "period"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    planning: Planning,
}

#[derive(Args)]
#[command(
    mut_arg("builds", |option| option.requires("products")),
    mut_arg("sets", |option| option.requires("products"))
)]
pub struct Planning {
    /// Plan for this product's current selection; may be repeated [default: for the ledger's rate]
    #[arg(long = "product", short, value_name = "PRODUCT")]
    products: Vec<String>,
    /// Expect as many runs as the ledger has in this last period [default: the configured one, or 7d]
    #[arg(long, conflicts_with = "products")]
    period: Option<Period>,
    /// When to settle for the best plan so far
    #[arg(long, value_name = "PERIOD", default_value = "4s")]
    time_limit: Period,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten, next_help_heading = "With --product, as for `select`")]
    terms: Terms,
}

#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub plan: Plan,
    /// The snapshots that no longer match the configuration, each with the cause.
    pub stale: BTreeMap<String, String>,
}

impl PlanCommand {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let answer = match &self.file {
            Some(file) => {
                let plan = self.planning.solve(&Problem::of_file(&read(file)?));
                Answer { plan, stale: BTreeMap::new() }
            }
            None => {
                let workspace = global.workspace()?;
                let site = Site::of(&workspace)?;
                self.planning.answer(global, &site, &site.recipes()?)?
            }
        };
        self.planning.print(&answer, false)
    }
}

fn read(file: &Path) -> Result<SnapshotFile> {
    let name = file.to_string_lossy();
    let text = disk::read_with_time(file, MOST_FILE_BYTES)
        .map_err(anyhow::Error::from)
        .and_then(|(bytes, _)| Ok(String::from_utf8(bytes)?))
        .with_context(|| format!("cannot read {name} as UTF-8 text"))?;
    let parsed = SnapshotFile::parse(&name, &text);
    if let Err(error) = &parsed {
        ensure!(!file.ends_with(FILE_NAME), "{error}\nto plan for the configuration, name no file");
    }
    Ok(parsed?)
}

impl Planning {
    fn solve(&self, problem: &Problem) -> Plan {
        let plan = problem.plan(Duration::from_micros(self.time_limit.0 as u64));
        if !plan.optimal {
            warn("this is the best plan found, but not proven optimal; raise --time-limit");
        }
        plan
    }

    pub fn answer(&self, global: &Global, site: &Site, recipes: &Recipes) -> Result<Answer> {
        let (config, registry) = (&site.workspace.config, site.read()?);
        let demand = match self.products[..] {
            [] => self.recent_demand(global, site)?,
            _ => self.selected_demand(global, site)?,
        };
        registry.assumptions(config).into_iter().for_each(warn);
        let (current, stale) = registry.sort(config, recipes);
        let mut plan = self.solve(&Problem::new(config.catalog(), &demand, &registry, &current));
        // A new ledger or a quiet commit says nothing against any image.
        plan.drop.retain(|_| !demand.is_empty());
        let stale = stale.into_iter().map(|(made, cause)| (made.name.clone(), cause)).collect();
        Ok(Answer { plan, stale })
    }

    fn recent_demand(&self, global: &Global, site: &Site) -> Result<Demand> {
        let (workspace, mut demand) = (site.workspace, Demand::default());
        let period = self.period.unwrap_or(workspace.config.snapshots.period);
        let since = time::micros(SystemTime::now()).saturating_sub(period.0).max(1);
        let past = history::ledger_since(&*global.connect_and_deliver(Some(workspace))?, since)?;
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

    fn selected_demand(&self, global: &Global, site: &Site) -> Result<Demand> {
        let mut demand = Demand::default();
        for product in BTreeSet::from_iter(&self.products) {
            let request =
                SelectRequest { product: product.clone(), preview: true, ..Default::default() };
            let selected = self.terms.select_tests(global, site.workspace, request)?;
            for set in &selected.selection.test_sets {
                demand.add_set(&site.workspace.config, set, 1.0);
            }
        }
        Ok(demand)
    }

    pub fn print(&self, answer: &Answer, is_applied: bool) -> Result<ExitCode> {
        match self.format {
            Format::Text => terminal::print_lines(lines(answer, is_applied)),
            Format::Json => terminal::print_json(answer),
        }
    }
}

fn lines(Answer { plan, stale }: &Answer, is_applied: bool) -> Vec<String> {
    let (cost, without) = (plan.cost, plan.cost_without_snapshots);
    let verb = if is_applied { "Made" } else { "Make" };
    let mut lines = vec![match plan.snapshots.len() {
        0 => format!("{verb} no snapshot: cost {cost}"),
        some => {
            format!("{verb} {}: cost {cost}, against {without} without", count(some, "snapshot"))
        }
    }];
    lines[0] += if plan.optimal { "" } else { " (not proven optimal)" };
    let snapshots = plan.snapshots.iter().map(|new| {
        let (from, holds) = (format!("from {}", new.from), new.components.join(", "));
        [new.name.clone(), from, format!("holds {holds}"), format!("cost {}", new.cost)]
    });
    lines.extend(terminal::table(snapshots));
    lines.push("Machines:".into());
    lines.extend(terminal::table(plan.machines.iter().map(|(machine, start)| {
        let installs = match &start.installs[..] {
            [] => "installs nothing".into(),
            some => format!("installs {}", some.join(", ")),
        };
        let machine = format!("{} × {machine}", start.instances);
        [machine, format!("from {}", start.image), installs, format!("cost {}", start.cost)]
    })));
    lines.extend((plan.storage > 0.0).then(|| format!("Storage: cost {}", plan.storage)));
    if !plan.drop.is_empty() {
        lines.push(format!("No longer worth keeping: {}", plan.drop.join(", ")));
    }
    lines.extend(stale.iter().map(|(name, cause)| format!("Out of date: {name}, since {cause}")));
    lines
}
