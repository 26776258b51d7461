//! The files that past results come in and go out as.

mod changes;
pub mod comparison;
pub mod costs;
mod dates;
mod durations;
mod export;
mod junit;
pub mod overview;
pub mod quantile;
mod results;
mod robot;
mod sample;
mod sheet;
mod sources;
mod wide;
mod xml;

use std::path::Path;

use anyhow::Result;
use testsieve_core::history::Batch;

pub use export::{ChangesCsv, csv_rows, results_csv, results_header};
pub use results::verdict;
pub use sample::read_durations;
pub use sheet::guarded;
pub use sources::{Found, read_all};

/// For what a file does not say itself.
#[derive(Debug, Clone, Default)]
pub struct Defaults {
    pub product: String,
    pub rig: String,
    pub environment: String,
    pub build: String,
}

/// Reads a file or a folder. Batches are in build order, and a table gives one for each build and
/// product.
pub fn read(path: &Path, defaults: &Defaults) -> Result<Vec<Batch>> {
    Ok(read_all(&[path.into()], defaults)?.batches)
}

impl Defaults {
    pub fn batch(&self, build: &str) -> Batch {
        Batch {
            build: build.into(),
            product: self.product.clone(),
            rig: self.rig.clone(),
            environment: self.environment.clone(),
            ..Batch::default()
        }
    }
}
