//! `history recommend`: Wang's recommender as a report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use testsieve_core::text::count;
use testsieve_history::{Defaults, csv_rows, guarded};
use testsieve_rank::wang::{Measures, Quality, Report, TestReport, Type, arff_files};
use testsieve_system::stderr;

use crate::global::Global;
use crate::terminal::{self, table};

const SHOWN_TESTS: usize = 20;
const SHOWN_MODULES: usize = 15;
const SHOWN_RULES: usize = 10;
const HEAT_MAP_COLUMNS: usize = 10;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve history recommend --changed drivers/uart/uart.c")]
pub struct Recommend {
    /// Files as `history import` takes them [default: the ledger]
    #[arg(value_name = "DIR|FILE")]
    paths: Vec<PathBuf>,
    /// Order the tests for a change to this file or module; may be repeated
    #[arg(long, value_name = "PATH")]
    changed: Vec<String>,
    /// Only this product's results
    #[arg(long, short)]
    product: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also write the tables for Weka to this folder
    #[arg(long, value_name = "DIR")]
    arff: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

impl Recommend {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut history = if self.paths.is_empty() {
            testsieve_client::past::whole_ledger(&*global.backend()?)?
        } else {
            let defaults = Defaults {
                product: self.product.clone().unwrap_or_default(),
                ..Defaults::default()
            };
            let found = testsieve_history::read_all(&self.paths, &defaults)?;
            found.passed_over.iter().for_each(stderr::warn);
            found.batches
        };
        ensure!(!history.is_empty(), "there are no results yet; see `testsieve history import`");
        if let Some(product) = &self.product {
            history.retain(|batch| batch.product == *product);
            ensure!(!history.is_empty(), "there are no results of the product `{product}`");
        }
        if let Some(folder) = &self.arff {
            let write = |(name, text)| std::fs::write(folder.join::<String>(name), text);
            std::fs::create_dir_all(folder)
                .and_then(|()| arff_files(&history).try_for_each(write))
                .with_context(|| format!("cannot write to {}", folder.display()))?;
        }
        let changes: Vec<String> =
            self.changed.iter().map(|path| path.trim_start_matches("./").into()).collect();
        let report = Report::of(&history, &changes);
        if report.modules == 0 {
            stderr::warn(
                "the history names no changed files, so tests are in the order of their failures",
            );
        } else if !report.unknown_modules.is_empty() {
            stderr::warn(format!(
                "the history has no change to {}",
                report.unknown_modules.join(", ")
            ));
        }
        match self.format {
            Format::Text => terminal::print_lines(
                text(&report).iter().map(|line| testsieve_report::printable(line)),
            ),
            Format::Json => terminal::print_json(&report),
            Format::Csv => terminal::print(csv(&report)),
        }
    }
}

fn text(report: &Report) -> Vec<String> {
    let mut lines = vec![format!(
        "{}, {}, {}",
        count(report.builds, "build"),
        count(report.modules, "module"),
        count(report.tests.len(), "test")
    )];
    let types = [
        (Type::I, "never executed"),
        (Type::II, "never failed, which is no reason to skip them"),
        (Type::IIIa, "failed, and the changed modules tell when"),
        (Type::IIIb, "failed, and the changed modules do not tell when"),
    ];
    lines.extend(table(types.map(|(kind, meaning)| {
        let tests = report.tests.iter().filter(|test| test.kind == kind).count();
        [format!("type {kind}"), tests.to_string(), meaning.into()]
    })));
    let failed: Vec<&TestReport> = report.tests.iter().filter(|test| test.failures > 0).collect();
    let shown = &failed[..failed.len().min(SHOWN_TESTS)];
    let mut section = |title: String, rows: Vec<String>| {
        if rows.len() > 1 {
            lines.extend([String::new(), title].into_iter().chain(rows));
        }
    };
    let purpose = match &report.changed_modules[..] {
        [] => String::new(),
        modules => format!(" after a change to {}", modules.join(", ")),
    };
    section(
        format!("Run first{purpose} ({} of the {} that have failed)", shown.len(), failed.len()),
        order(report, shown),
    );
    section(
        "Failures by changed module, for the tests as numbered above".into(),
        heat_map(report, shown),
    );
    section("Ten-fold precision, recall, F-measure and MCC for failures".into(), quality(shown));
    section("Modules that fail together".into(), rules(report));
    lines
}

fn order(report: &Report, tests: &[&TestReport]) -> Vec<String> {
    let row = |(number, test): (usize, &&TestReport)| {
        [
            number.to_string(),
            test.kind.to_string(),
            format!("{} of {}", test.failures, test.runs),
            if report.changed_modules.is_empty() { test.sum } else { test.changed_sum }.to_string(),
            format!("{:.0}%", test.score * 100.0),
            test.test.clone(),
        ]
    };
    let head = ["#", "type", "failed", "heat", "chance", "test"].map(String::from);
    table([head].into_iter().chain((1..).zip(tests).map(row)))
}

/// The changed modules, which have a star, and then the hottest.
fn heat_map(report: &Report, tests: &[&TestReport]) -> Vec<String> {
    let tests = &tests[..tests.len().min(HEAT_MAP_COLUMNS)];
    let columns: HashMap<&str, usize> =
        tests.iter().map(|test| test.test.as_str()).zip(0..).collect();
    let mut rows: BTreeMap<&String, Vec<u64>> = BTreeMap::new();
    for cell in &report.heat_map {
        if let Some(column) = columns.get(cell.test.as_str()) {
            rows.entry(&cell.module).or_insert(vec![0; tests.len()])[*column] =
                cell.failures.into();
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let is_changed = |module: &String| report.changed_modules.binary_search(module).is_ok();
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|(module, cells)| Reverse((is_changed(module), cells.iter().sum::<u64>())));
    let width = tests.iter().map(|test| test.sum.to_string().len()).max().unwrap_or(0).max(2) + 2;
    let line = |cells: Vec<u64>, label: &str| {
        format!(
            "{}  {label}",
            cells.iter().map(|cell| format!("{cell:width$}")).collect::<String>()
        )
    };
    let mut lines = vec![line((1..=tests.len() as u64).collect(), "#")];
    for (module, cells) in rows.into_iter().take(SHOWN_MODULES) {
        lines.push(line(cells, &format!("{module}{}", if is_changed(module) { " *" } else { "" })));
    }
    lines.push(line(tests.iter().map(|test| test.sum).collect(), "(sum of all modules)"));
    if !report.changed_modules.is_empty() {
        lines.push(line(
            tests.iter().map(|test| test.changed_sum).collect(),
            "(sum of the changed, *)",
        ));
    }
    lines
}

fn quality(tests: &[&TestReport]) -> Vec<String> {
    let cell = |quality: Option<Quality>| {
        figures(quality.map(|quality| quality.fail).unwrap_or_default())
            .map(|figure| format!("{figure:.2}"))
            .join(" ")
    };
    let row = |(number, test): (usize, &&TestReport)| {
        [number.to_string(), cell(test.random_forest), cell(test.naive_bayes)]
    };
    let head = ["#", "random forest", "naive Bayes"].map(String::from);
    table([head].into_iter().chain((1..).zip(tests).map(row)))
}

fn rules(report: &Report) -> Vec<String> {
    let rows = report.rules.iter().take(SHOWN_RULES).map(|rule| {
        let failed = format!("{} of {}", rule.failures, rule.builds);
        [rule.modules.join(" + "), failed, format!("{:.1}", rule.lift), rule.test.clone()]
    });
    table(
        [["changed together", "failed", "lift", "test"].map(String::from)].into_iter().chain(rows),
    )
}

fn figures(measures: Measures) -> [f64; 4] {
    [measures.precision, measures.recall, measures.f_measure, measures.mcc]
}

fn csv(report: &Report) -> Vec<u8> {
    let mut head = Vec::from(
        ["test", "type", "runs", "failures", "sum", "changed_sum", "score", "predicted_to_fail"]
            .map(String::from),
    );
    for class in ["forest_pass", "forest_fail", "bayes_pass", "bayes_fail"] {
        head.extend(
            ["precision", "recall", "f_measure", "mcc"].map(|name| format!("{class}_{name}")),
        );
    }
    let row = |test: &TestReport| {
        let mut cells = vec![guarded(&test.test).into_owned(), test.kind.to_string()];
        cells.extend(
            [test.runs as u64, test.failures as u64, test.sum, test.changed_sum]
                .map(|count| count.to_string()),
        );
        cells.extend([test.score.to_string(), test.predicted_to_fail.to_string()]);
        let qualities = [test.random_forest, test.naive_bayes].into_iter().flatten();
        let measures = qualities.flat_map(|quality| [quality.pass, quality.fail]);
        cells.extend(measures.flat_map(figures).map(|figure| format!("{figure:.3}")));
        cells.resize(head.len(), String::new());
        cells
    };
    csv_rows([head.clone()].into_iter().chain(report.tests.iter().map(row)))
}
