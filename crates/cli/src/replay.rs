//! `replay`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_core::text::count;
use testsieve_replay::{Row, Totals};
use testsieve_setup::texts;

use crate::global::Global;
use crate::terminal::{self, Format, table};

const MOST_UNCLAIMED: usize = 10;
const MOST_STAMPS: usize = 5;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve replay HEAD~100..HEAD")]
pub struct Replay {
    /// BASE..TIP: the first parents of TIP after BASE. A single revision means BASE..HEAD
    range: String,
    /// Only this product; may be repeated [default: all that have a `build` command]
    #[arg(long = "product", short, value_name = "PRODUCT")]
    products: Vec<String>,
    /// Only commits that change something at or below this path; may be repeated
    #[arg(long = "touching", value_name = "PATH")]
    paths: Vec<String>,
    /// Keep build outputs from one commit to the next. The result is only as reliable as the build
    /// system's incremental builds
    #[arg(long)]
    incremental: bool,
    /// Build a product only when the hook flags it. Much quicker, but it cannot show a change that
    /// the hook misses
    #[arg(long)]
    quick: bool,
    /// Start again, instead of going on from where the same replay stopped
    #[arg(long)]
    restart: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Replay {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let Self { range, products, paths, incremental, quick, restart, format } = self;
        let replay =
            testsieve_replay::Replay { range, products, paths, incremental, quick, restart };
        let totals = replay.run(&global.destination, global.workspace()?)?;
        match format {
            Format::Json => terminal::print_json(&totals),
            Format::Text => terminal::print_lines(describe(&totals)),
        }
    }
}

fn describe(totals: &Totals) -> Vec<String> {
    let share = |(rule, runs): (&str, usize)| {
        [
            rule.into(),
            runs.to_string(),
            format!("{:.1}%", 100.0 * runs as f64 / totals.retest_all.max(1) as f64),
        ]
    };
    let rules = [
        ("retest all", totals.retest_all),
        ("dependency files alone (the thesis's rule)", totals.thesis),
        ("testsieve", totals.testsieve),
        match totals.observes {
            true => ("with unclaimed = \"run\"", totals.unclaimed_run),
            false => ("with unclaimed = \"observe\"", totals.unclaimed_observe),
        },
        ("fingerprint changed", totals.image_changed),
        ("flagged by the hook", totals.hook),
    ];
    let mut lines = [
        vec![format!("Product runs over {}:", count(totals.commits, "commit"))],
        table(rules.map(share)),
    ]
    .concat();
    lines.push(basis(totals));
    for (who, misses) in
        [("Dependency files alone", &totals.thesis_misses), ("The hook", &totals.hook_misses)]
    {
        lines.push(format!("{who} would have missed {}.", count(misses.len(), "changed image")));
        lines.extend(table(misses.iter().map(|row| {
            [
                format!("{:.12}", row.commit),
                row.product.clone(),
                row.configured.reasons.first().map(ToString::to_string).unwrap_or_default(),
            ]
        })));
    }
    lines.extend(stamps(totals));
    if !totals.unclaimed.is_empty() {
        let mut files: Vec<_> = totals.unclaimed.iter().collect();
        files.sort_by_key(|(_, runs)| std::cmp::Reverse(**runs));
        lines.push(match totals.observes {
            true => "These unclaimed files would have caused runs with unclaimed = \"run\":",
            false => "These unclaimed files caused runs. If no test depends on them, add them to `ignore`:",
        }.into());
        lines.extend(table(
            files
                .into_iter()
                .take(MOST_UNCLAIMED)
                .map(|(file, runs)| [file.clone(), count(*runs, "run")]),
        ));
        if totals.unclaimed.len() > MOST_UNCLAIMED {
            lines.push(format!(
                "Those are {MOST_UNCLAIMED} of {} files; --format json has the rest.",
                totals.unclaimed.len()
            ));
        }
    }
    if totals.unclaimed_is_partial {
        lines.push(
            "Some runs had more causes than a selection names, so that list lacks files or runs."
                .into(),
        );
    }
    if totals.failed_builds > 0 {
        lines.push(format!(
            "Not counted: {}. The logs are in {}.",
            count(totals.failed_builds, "failed build"),
            totals.folder.display()
        ));
    }
    lines
}

fn stamps(totals: &Totals) -> Vec<String> {
    let blamed: Vec<&Row> = totals.rows.iter().filter(|row| !row.stamps.is_empty()).collect();
    let mut lines = Vec::new();
    if !blamed.is_empty() {
        lines.push(format!(
            "In {}, a text differs that no changed file holds. It may be a stamp that is not masked:",
            count(blamed.len(), "changed image")
        ));
        let pairs = blamed.iter().flat_map(|row| row.stamps.iter().map(move |pair| (row, pair)));
        lines.extend(table(pairs.take(MOST_STAMPS).map(|(row, [old, new])| {
            [format!("{:.12}", row.commit), row.product.clone(), texts::shown([old, new])]
        })));
    }
    let warnings: BTreeSet<&String> = totals.rows.iter().flat_map(|row| &row.warnings).collect();
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}.")));
    lines
}

/// No test runs in a replay, so the reader must know what stands in for them.
fn basis(totals: &Totals) -> String {
    const RISK: &str = "so the count with \"observe\" may be too low, and files that tests use may be called unclaimed.";
    let lacking = totals
        .unobserved
        .iter()
        .map(|(product, suites)| format!("{} of {product}", count(suites.len(), "suite")));
    let lacking = lacking.collect::<Vec<_>>().join(", ");
    if !totals.has_observations {
        format!("No test run has been observed yet, {RISK}")
    } else if !lacking.is_empty() {
        format!("No run of {lacking} has been observed, {RISK}")
    } else {
        "At every commit, the tests are taken to use what they used when last observed.".into()
    }
}
