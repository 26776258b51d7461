//! `snapshots plan`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_core::text::count;
use testsieve_core::time::Period;
use testsieve_runner::machines::{Answer, Planning};

use crate::global::Global;
use crate::terminal::{self, Format};
use crate::terms::TermsOptions;

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve snapshots plan machines.toml --format json
  testsieve snapshots plan --product gateway")]
pub struct PlanCommand {
    /// Components, images, machines and tests [default: those of the configuration]
    #[arg(conflicts_with_all = ["products", "period"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    planning: PlanningOptions,
}

#[derive(Args)]
#[command(
    mut_arg("builds", |option| option.requires("products")),
    mut_arg("sets", |option| option.requires("products"))
)]
pub struct PlanningOptions {
    /// Plan for this product's current selection; may be repeated [default: for the ledger's rate]
    #[arg(long = "product", short, value_name = "PRODUCT")]
    products: Vec<String>,
    /// Expect as many runs as the ledger has in this last period [default: the configured one, or
    /// 7d]
    #[arg(long, conflicts_with = "products")]
    period: Option<Period>,
    /// When to settle for the best plan so far
    #[arg(long, value_name = "PERIOD", default_value = "4s")]
    time_limit: Period,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten, next_help_heading = "With --product, as for `select`")]
    terms: TermsOptions,
}

impl PlanCommand {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let planning = self.planning.planning();
        let answer = match &self.file {
            Some(file) => planning.of_file(file)?,
            None => planning.of_workspace(&global.destination, &global.workspace()?)?,
        };
        self.planning.print(&answer, false)
    }
}

impl PlanningOptions {
    pub fn planning(&self) -> Planning {
        let (products, terms) = (self.products.clone(), self.terms.terms());
        Planning { products, period: self.period, time_limit: self.time_limit, terms }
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
