//! `select`.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::Serialize;
use testsieve_api::SelectRequest;
use testsieve_client::Terms;
use testsieve_core::selection::{Selection, split_over_rigs};
use testsieve_core::text::count;
use testsieve_core::time;
use testsieve_runner::{Launch, suite_formats};
use testsieve_system::stderr::warn;

use crate::global::Global;
use crate::terminal;
use crate::terms::{Ordering, TermsOptions};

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
    terms: TermsOptions,
    #[command(flatten)]
    ordering: Ordering,
    /// Run everything, and remember what would have been skipped
    #[arg(long, visible_alias = "shadow")]
    all: bool,
    /// Also skip when a descendant of each of the baseline's revisions has passed
    #[arg(long)]
    skip_superseded: bool,
    /// Add `rigs` to the JSON: the sets, dealt to this many rigs by their recorded durations
    #[arg(long, value_name = "N")]
    split: Option<NonZeroUsize>,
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
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let is_about_to_run = matches!(self.format, Format::Robot);
        let terms = Terms { is_about_to_run, ..self.terms.terms() };
        let mut workspace = global.workspace()?;
        // The Robot that follows reads ROBOT_OPTIONS too.
        suite_formats::heed_options(&mut workspace, &["robot".into()], &[])?;
        let request = SelectRequest {
            all: self.all,
            skip_superseded: self.skip_superseded,
            ..self.ordering.request(&self.product)
        };
        let selected = terms.select_tests(&global.destination, &workspace, request)?;
        let selection = &selected.selection;
        match self.format {
            Format::Text => terminal::print_lines(summary(selection)),
            Format::Json => print_json(selection, self.split),
            Format::Sets => {
                warn(format!("record the results with --selection {}", selection.id));
                terminal::print_lines(&selection.test_sets)
            }
            Format::Robot => terminal::print(
                suite_formats::lines(&workspace)
                    + &Launch::new(
                        &global.destination,
                        &workspace,
                        &selected,
                        &self.terms.variables,
                    )?
                    .for_selection(),
            ),
        }
    }
}

pub fn print_json(selection: &Selection, split: Option<NonZeroUsize>) -> Result<ExitCode> {
    match split.map(|rigs| split_over_rigs(selection, rigs.get())) {
        Some(rigs) => terminal::print_json(&WithRigs { selection, rigs }),
        None => terminal::print_json(selection),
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
