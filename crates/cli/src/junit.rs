//! `junit`: results and skips in one report.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use testsieve_core::selection::Selection;

use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve junit --selection selection.json output.xml > junit.xml"
)]
pub struct Junit {
    /// From `select --format json`. Adds the skipped tests, and selected tests without a result
    #[arg(long, value_name = "FILE")]
    selection: Option<PathBuf>,
    /// Leave out the selected tests, because other jobs report them
    #[arg(long, requires = "selection", conflicts_with = "outputs")]
    skips_only: bool,
    /// Robot's output files
    #[arg(value_name = "OUTPUT_XML")]
    outputs: Vec<PathBuf>,
}

impl Junit {
    pub fn run(self) -> Result<ExitCode> {
        let mut selection =
            self.selection.as_deref().map(read_selection).transpose()?.unwrap_or_default();
        if self.skips_only {
            selection.run.clear();
        }
        let outputs =
            self.outputs.iter().map(|file| Ok(testsieve_client::output::read(file)?.content));
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        terminal::print(testsieve_runner::junit::of_outputs(&selection, &outputs)?)
    }
}

fn read_selection(file: &Path) -> Result<Selection> {
    let json = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    serde_json::from_slice(&json)
        .with_context(|| format!("{} is not the output of `select --format json`", file.display()))
}
