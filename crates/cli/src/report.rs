//! `report`: the dashboard's figures, from the same views.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;
use testsieve_api::{ComparisonQuery, ReportQuery, RevisionQuery, SelectionQuery, TestQuery};
use testsieve_core::time::Days;
use testsieve_report::{Page, Site, views};

use crate::global::Global;
use crate::terminal;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Every table, or the one that --table names. Durations are seconds
    Csv,
    /// One file that needs no sidecar
    Html,
    /// With --selection: a few lines for a review's comment
    Markdown,
}

#[derive(Args)]
#[command(after_help = "Examples:
  testsieve report --format html > report.html
  testsieve report --test Tests.Radio.Attaches --product gateway
  testsieve report --compare 2027-01-01..2027-01-14 2027-01-15..2027-01-28
  testsieve report --compare before.csv after.csv")]
pub struct Report {
    /// Why each test of this selection ran or was skipped
    #[arg(long, value_name = "ID", group = "subject")]
    selection: Option<String>,
    /// What failed on the commit with this id, or part of a subject or author
    #[arg(long, value_name = "ID", group = "subject")]
    revision: Option<String>,
    /// The history of the test with this name, or part of a name
    #[arg(long, value_name = "NAME", group = "subject")]
    test: Option<String>,
    /// Compare the time to the last result in two periods, or two CSV files of durations
    #[arg(long, num_args = 2, value_names = ["BEFORE", "AFTER"], group = "subject", action = clap::ArgAction::Set)]
    compare: Vec<String>,
    /// The branch whose revisions are listed or compared [default: the main one; all, for --compare]
    #[arg(long, conflicts_with_all = ["selection", "revision", "test"])]
    branch: Option<String>,
    /// The product for --test and --compare
    #[arg(long, short, requires = "subject", conflicts_with_all = ["selection", "revision"])]
    product: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
    /// With --format csv: only this table, such as products, days, costs or escapes
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
}

impl Report {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        ensure!(
            self.table.is_none() || self.format == Format::Csv,
            "--table goes with --format csv"
        );
        let backend = || {
            anyhow::Ok(global.destination.connect_and_deliver(global.workspace_if_any()?.as_ref())?)
        };
        if let Some(id) = &self.selection {
            let query = SelectionQuery { id: id.clone(), ..SelectionQuery::default() };
            let report = backend()?.selection_report(&query)?;
            if self.format == Format::Markdown {
                let site = global.destination.site();
                return terminal::print(testsieve_report::summary(&report, site.as_deref()));
            }
            return self.print(&report, |own| views::selection(own, &query));
        }
        if let Some(id) = &self.revision {
            let query = RevisionQuery { id: id.clone() };
            let report = backend()?.revision_report(&query)?;
            return self.print(&report, |own| views::revision(own, &query));
        }
        if let Some(name) = &self.test {
            let query = TestQuery { name: name.clone(), product: self.product.clone() };
            return self.print(&backend()?.test_report(&query)?, views::test);
        }
        let is_file = |side: &String| {
            side.parse::<Days>().is_err() && (Path::new(side).exists() || !side.contains(".."))
        };
        match self.compare.as_slice() {
            [before, after] if is_file(before) || is_file(after) => {
                let [earlier, later] =
                    [before, after].map(|file| testsieve_history::read_durations(file.as_ref()));
                let comparison = testsieve_rank::statistics::compare(
                    [before.clone(), after.clone()],
                    [earlier?, later?],
                );
                self.print(&comparison, |own| views::comparison(own, None))
            }
            [before, after] => {
                let (branch, product) = (
                    self.branch.clone().unwrap_or_default(),
                    self.product.clone().unwrap_or_default(),
                );
                let query = ComparisonQuery {
                    before: before.clone(),
                    after: after.clone(),
                    branch,
                    product,
                };
                self.print(&backend()?.comparison(&query)?, |own| {
                    views::comparison(own, Some(&query))
                })
            }
            _ => {
                let report = backend()?
                    .report(&ReportQuery { branch: self.branch.clone(), before: None })?;
                self.print(&report, |own| views::overview(own).followed_by(views::fixes(own)))
            }
        }
    }

    fn print<T: Serialize>(&self, figures: &T, view: impl Fn(&T) -> Page) -> Result<ExitCode> {
        match self.format {
            Format::Json => terminal::print_json(figures),
            Format::Markdown => bail!("--format markdown goes with --selection"),
            Format::Text => terminal::print(view(figures).to_text()),
            Format::Html => terminal::print(view(figures).to_html(Site::File)),
            Format::Csv => terminal::print(
                view(figures).to_csv(self.table.as_deref()).map_err(anyhow::Error::msg)?,
            ),
        }
    }
}
