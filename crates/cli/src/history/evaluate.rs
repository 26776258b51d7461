//! `history evaluate`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::json;
use testsieve_core::history::Batch;
use testsieve_core::strategy::{Budget, DEFAULT_STRATEGY, Strategy};
use testsieve_core::text::count;
use testsieve_rank::evaluate::{Ranking, evaluate};
use testsieve_rank::score::Score;

use crate::global::Global;
use crate::terminal::{self, Format};

/// `wang` takes long to fit, and `elbaum` only leaves out what `elbaum-order` puts last.
const COMPARED: &[&str] = &[DEFAULT_STRATEGY, "yoo", "elbaum-order", "cheapest"];

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve history evaluate
  testsieve history evaluate old-results --strategy ranking --strategy wang --budget 20m")]
pub struct Evaluate {
    /// Past results, as for `history import` [default: the ledger's]
    #[arg(value_name = "DIR")]
    source: Option<PathBuf>,
    /// A strategy to compare; may be repeated [default: ranking, yoo, elbaum-order, cheapest and
    /// the configured ones]
    #[arg(long = "strategy", value_name = "NAME")]
    strategies: Vec<String>,
    /// A budget to count the caught failures in; may be repeated
    #[arg(long = "budget", value_name = "BUDGET", default_values = ["10%", "25%", "50%"])]
    budgets: Vec<Budget>,
    /// Write the first strategy's order of every build to this CSV file
    #[arg(long, value_name = "FILE")]
    ranking: Option<PathBuf>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Named<'a> {
    name: &'a str,
    #[serde(flatten)]
    score: &'a Score,
}

impl Evaluate {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace_if_any()?;
        let configured =
            workspace.as_ref().map_or(BTreeMap::new(), |own| own.config.strategies.clone());
        let mut names: Vec<&str> = self.strategies.iter().map(String::as_str).collect();
        if names.is_empty() {
            let own = configured.keys().map(String::as_str).filter(|name| !COMPARED.contains(name));
            names = COMPARED.iter().copied().chain(own).collect();
        }
        let strategies =
            names.iter().map(|name| Strategy::named(name, &configured).map_err(anyhow::Error::msg));
        let strategies: Vec<Strategy> = strategies.collect::<Result<_>>()?;
        let history = match &self.source {
            Some(source) => testsieve_history::read(source, &Default::default())?,
            None => by_build(testsieve_client::past::whole_ledger(
                &*global.destination.connect_and_deliver(workspace.as_ref())?,
            )?),
        };
        ensure!(
            !history.is_empty(),
            "there are no results; record or import some, or name a folder"
        );

        let (scores, rankings) = evaluate(&history, &strategies, &self.budgets);
        if let Some(file) = &self.ranking {
            write_rankings(file, &rankings)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        let named: Vec<Named> =
            names.iter().zip(&scores).map(|(name, score)| Named { name, score }).collect();
        match self.format {
            Format::Json => {
                terminal::print_json(&json!({ "builds": rankings.len(), "strategies": named }))
            }
            Format::Text => terminal::print_lines(describe(rankings.len(), &named)),
        }
    }
}

/// Builds that were tested at the same time alternate in the ledger.
fn by_build(mut history: Vec<Batch>) -> Vec<Batch> {
    let mut places: HashMap<String, usize> = HashMap::new();
    history
        .iter()
        .enumerate()
        .for_each(|(at, batch)| _ = places.entry(batch.build.clone()).or_insert(at));
    history.sort_by_cached_key(|batch| places[&batch.build]);
    history
}

/// Names stay exactly as they are, since a scorer reads this file.
fn write_rankings(file: &Path, rankings: &[(&str, Ranking)]) -> Result<()> {
    let mut csv = csv::Writer::from_path(file)?;
    csv.write_record(["build", "product", "test", "rank"])?;
    for (build, ranking) in rankings {
        for ((product, test), rank) in ranking.iter().zip(1_usize..) {
            csv.serialize((build, product, test, rank))?;
        }
    }
    Ok(csv.flush()?)
}

fn describe(builds: usize, strategies: &[Named]) -> Vec<String> {
    let first = strategies[0].score;
    let scored = format!("The later {} of {}", builds - builds / 2, count(builds, "build"));
    if first.failures == 0 {
        return vec![format!("{scored} have no failure, so there is nothing to compare.")];
    }
    let percent = |part: usize, whole: usize| match whole {
        0 => "-".into(),
        _ => format!("{:.0}%", 100.0 * part as f64 / whole as f64),
    };
    let head =
        ["strategy", "APFD", "APFDc", "budget", "failures", "new failures", "failing builds"];
    let rows = strategies.iter().flat_map(|Named { name, score }| {
        score.budgets.iter().enumerate().map(move |(index, caught)| {
            let once = |text: String| if index == 0 { text } else { String::new() };
            [
                once(name.to_string()),
                once(format!("{:.3}", score.apfd)),
                once(format!("{:.3}", score.apfdc)),
                caught.budget.into(),
                percent(caught.failures, score.failures),
                percent(caught.new_failures, score.new_failures),
                percent(caught.builds, score.failing_builds),
            ]
        })
    });
    let (failures, failing) =
        (count(first.failures, "failure"), count(first.failing_builds, "build"));
    let title = format!(
        "{scored} have {failures} in {failing}, {} of them new. Caught within each budget:",
        first.new_failures
    );
    [vec![title], terminal::table([head.map(String::from)].into_iter().chain(rows))].concat()
}
