//! `history export`

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use testsieve_api::Backend;
use testsieve_core::history::Batch;
use testsieve_history::{ChangesCsv, results_csv, results_header};

use crate::global::Global;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve history export > results.csv\n  testsieve history export --output history/"
)]
pub struct Export {
    /// Write results.csv and changes.csv to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Only this product's results
    #[arg(long, short)]
    product: Option<String>,
    /// JSON has the `batches` that `POST /v1/history` takes
    #[arg(long, default_value = "csv", conflicts_with = "output")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Csv,
    Json,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let backend = global.backend()?;
        if let Some(folder) = &self.output {
            let written = self.write(&*backend, folder);
            written.with_context(|| format!("cannot export to {}", folder.display()))?;
            return Ok(ExitCode::SUCCESS);
        }
        if self.format == Format::Json {
            return self.print_json(&*backend);
        }
        // The header waits for the first answer, so that a failure prints nothing.
        let mut header = results_header();
        self.each_batch(&*backend, |batch| {
            terminal::print([std::mem::take(&mut header), results_csv(batch)].concat()).map(drop)
        })?;
        terminal::print(header)
    }

    /// Batch by batch, since a ledger may be larger than memory.
    fn print_json(&self, backend: &dyn Backend) -> Result<ExitCode> {
        let mut opening = Some(r#"{"batches":["#);
        self.each_batch(backend, |batch| {
            let json = serde_json::to_string(batch)?;
            terminal::print([opening.take().unwrap_or(","), &json].concat()).map(drop)
        })?;
        terminal::print([opening.unwrap_or_default(), "]}\n"].concat())
    }

    /// Half an export would pass for a whole one, so the files get their names last.
    fn write(&self, backend: &dyn Backend, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        let scratch = tempfile::tempdir_in(folder)?;
        let create = |name| std::fs::File::create(scratch.path().join(name)).map(BufWriter::new);
        let (mut results, mut changes) = (create("results.csv")?, create("changes.csv")?);
        results.write_all(&results_header())?;
        changes.write_all(&ChangesCsv::header())?;
        let mut deltas = ChangesCsv::default();
        self.each_batch(backend, |batch| {
            results.write_all(&results_csv(batch))?;
            Ok(changes.write_all(&deltas.add(batch))?)
        })?;
        changes.write_all(&deltas.end_build())?;
        for (name, file) in [("changes.csv", changes), ("results.csv", results)] {
            drop(file.into_inner()?);
            std::fs::rename(scratch.path().join(name), folder.join(name))?;
        }
        Ok(())
    }

    fn each_batch(
        &self,
        backend: &dyn Backend,
        mut take: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let is_wanted = |batch: &&Batch| {
            !batch.results.is_empty()
                && self.product.as_ref().is_none_or(|product| batch.product == *product)
        };
        testsieve_client::past::each_page(backend, Default::default(), |page| {
            page.iter().filter(is_wanted).try_for_each(&mut take)
        })
    }
}
