//! `select`, and the options that other commands share with it.

mod ask;
mod robot;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
pub use ask::Selected;
use clap::{Args, ValueEnum};
pub use robot::Launch;
use serde::Serialize;
use testsieve_api::SelectRequest;
use testsieve_core::config::Budget;
use testsieve_core::selection::{Selection, split_over_rigs};
use testsieve_core::time::{self, Period};

use crate::terminal::{self, count, warn};
use crate::{Global, suite_formats};

/// What is to be tested, and on what terms.
#[derive(Args, Clone, Default)]
pub struct Terms {
    /// The coverage XML of each component [default: this work tree's last builds]
    #[arg(long = "build", value_name = "FILE")]
    pub builds: Vec<PathBuf>,
    /// Only this test set; may be repeated
    #[arg(long = "set", value_name = "SET")]
    pub sets: Vec<String>,
    /// A label for what else must be equal, such as a class of rig
    #[arg(
        long,
        env = "TESTSIEVE_ENVIRONMENT",
        default_value = "",
        hide_default_value = true,
        hide_env_values = true
    )]
    pub environment: String,
    /// A Robot variable that the tests get. Passes count only for the same value
    #[arg(long = "variable", value_name = "NAME:VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    /// How long a pass counts, in place of the configured `max-age`
    #[arg(long, value_name = "PERIOD")]
    pub max_age: Option<Period>,
    /// Count only passes recorded with the token of this name; may be repeated
    #[arg(long, value_name = "TOKEN_NAME")]
    pub trust: Vec<String>,
    /// Robot is about to be started on this machine.
    #[arg(skip)]
    pub is_about_to_run: bool,
    /// The profile of a `run`; empty for `[run]` alone.
    #[arg(skip)]
    pub profile: Option<String>,
}

/// What runs first, and what may wait.
#[derive(Args, Clone, Default)]
pub struct Ordering {
    /// How to order the tests: a table under [strategies], or ranking, file-order, cheapest, elbaum,
    /// elbaum-order, yoo or wang [default: the configured one, or ranking]
    #[arg(long, value_name = "NAME", env = "TESTSIEVE_STRATEGY", hide_env_values = true)]
    pub strategy: Option<String>,
    /// Defer the tests that do not fit into this rig time or share of it, such as 30m or 25%
    #[arg(long, env = "TESTSIEVE_BUDGET", hide_env_values = true, overrides_with = "budget")]
    pub budget: Option<Budget>,
}

impl Ordering {
    pub fn request(&self, product: &str) -> SelectRequest {
        let strategy = self.strategy.clone().filter(|name| !name.is_empty());
        SelectRequest {
            product: product.into(),
            strategy,
            budget: self.budget,
            ..SelectRequest::default()
        }
    }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let with_equals = text.split_once('=').filter(|(name, _)| !name.contains(':'));
    let parts = with_equals.or_else(|| testsieve_core::variable::parse(text));
    let parts = parts.filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME:VALUE")
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A summary by test set
    Text,
    /// Every test, with its reasons or its proof
    Json,
    /// The test sets to run, one name a line
    Sets,
    /// An argument file for `robot -A FILE`
    Robot,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve select --product gateway --format robot > selection.args\n  robot -A selection.args"
)]
pub struct Select {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    ordering: Ordering,
    /// Run everything, and remember what would have been skipped
    #[arg(long, visible_alias = "shadow")]
    all: bool,
    /// Also skip when a descendant of each of the frame's revisions has passed
    #[arg(long)]
    skip_superseded: bool,
    /// Add `rigs` to the JSON: the sets, dealt to this many rigs by their recorded durations
    #[arg(long, value_name = "N")]
    split: Option<std::num::NonZeroUsize>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct WithRigs<'a> {
    #[serde(flatten)]
    selection: &'a Selection,
    rigs: Vec<Vec<String>>,
}

impl Select {
    pub fn run(mut self, global: &Global) -> Result<ExitCode> {
        self.terms.is_about_to_run = matches!(self.format, Format::Robot);
        let mut workspace = global.workspace()?;
        // The Robot that follows reads ROBOT_OPTIONS too.
        suite_formats::heed_options(&mut workspace, &["robot".into()], &[])?;
        let request = SelectRequest {
            all: self.all,
            skip_superseded: self.skip_superseded,
            ..self.ordering.request(&self.product)
        };
        let selected = self.terms.select_tests(global, &workspace, request)?;
        let selection = &selected.selection;
        match (self.format, self.split) {
            (Format::Text, _) => terminal::print_lines(summary(selection)),
            (Format::Json, None) => terminal::print_json(selection),
            (Format::Json, Some(rigs)) => terminal::print_json(&WithRigs {
                selection,
                rigs: split_over_rigs(selection, rigs.get()),
            }),
            (Format::Sets, _) => {
                warn(format!("record the results with --selection {}", selection.id));
                terminal::print_lines(&selection.test_sets)
            }
            (Format::Robot, _) => terminal::print(
                suite_formats::lines(&workspace)
                    + &Launch::new(global, &workspace, &selected, &self.terms.variables)?
                        .for_selection(),
            ),
        }
    }
}

pub fn summary(selection: &Selection) -> Vec<String> {
    let (run, skip) = (selection.run.len(), selection.skip.len());
    let id = if selection.id.is_empty() {
        String::new()
    } else {
        format!(" (selection {})", selection.id)
    };
    let rows = selection.sets.iter().map(|set| {
        let verdict = match (set.run, set.deferred) {
            (0, 0) => format!("skip {}", set.skip),
            (0, deferred) => format!("defer {deferred} of {}", deferred + set.skip),
            (run, deferred) => format!("run {run} of {}", run + set.skip + deferred),
        };
        let time = (set.estimated_seconds >= 1.0)
            .then(|| format!(", about {}", time::spoken(set.estimated_seconds.round())));
        [set.name.clone(), verdict + &time.unwrap_or_default(), set.summary.clone()]
    });
    let deferred = selection.deferred.len();
    let waiting = if deferred > 0 { format!(", defer {deferred}") } else { String::new() };
    [
        vec![format!(
            "{}: run {run} of {}{waiting}{id}",
            selection.product,
            count(run + skip + deferred, "test")
        )],
        terminal::table(rows),
    ]
    .concat()
}
