//! `history status`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_api::{ProductQuery, TestStatus};
use testsieve_core::history;
use testsieve_core::text::count;

use crate::global::Global;
use crate::terminal::{self, Format};

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve history status --product gateway")]
pub struct Status {
    /// The product [default: imported results that name none]
    #[arg(long, short, default_value = "", hide_default_value = true)]
    product: String,
    /// Also list the stable tests
    #[arg(long)]
    all: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Status {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let backend =
            global.destination.connect_and_deliver(global.workspace_if_any()?.as_ref())?;
        let reply = backend.tests(&ProductQuery { product: self.product })?;
        if self.format == Format::Json {
            return terminal::print_json(&reply);
        }
        if reply.tests.is_empty() {
            return terminal::print_lines([
                "No test has a result on this product; check --product.",
            ]);
        }
        let is_quiet =
            |test: &&TestStatus| test.status == history::Status::Stable && test.slower.is_none();
        let rows = reply.tests.iter().filter(|test| self.all || !is_quiet(test)).map(|test| {
            let slower = test
                .slower
                .as_ref()
                .map(|slower| format!("has {}", testsieve_client::findings::slower_by(slower)));
            [
                test.status.word().into(),
                test.runs.clone(),
                test.test.clone(),
                slower.unwrap_or_default(),
            ]
        });
        let quiet = reply.tests.iter().filter(is_quiet).count();
        let title =
            format!("{}, {quiet} of them stable and no slower", count(reply.tests.len(), "test"));
        terminal::print_lines([vec![title], terminal::table(rows)].concat())
    }
}
