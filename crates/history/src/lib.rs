//! The files that past results come in and go out as.

mod changes;
mod dates;
mod durations;
mod results;
mod sheet;

use std::path::Path;

use anyhow::Result;
use testsieve_core::history::Batch;

use sheet::Sheet;

/// For what a file does not say itself.
#[derive(Debug, Clone, Default)]
pub struct Defaults {
    pub product: String,
    pub rig: String,
    pub environment: String,
    pub build: String,
}

/// Batches in build order, one for each build and product.
pub fn read(path: &Path, defaults: &Defaults) -> Result<Vec<Batch>> {
    let find = |name: &str| {
        [name.to_owned(), format!("{name}.gz")]
            .map(|name| path.join(name))
            .into_iter()
            .find(|file| file.exists())
    };
    let mut batches =
        results::read(&Sheet::open(&find("results.csv").unwrap_or(path.into()))?, defaults)?;
    if let Some(file) = find("changes.csv") {
        changes::read(&Sheet::open(&file)?, &batches)?.apply(&mut batches);
    }
    Ok(batches)
}

impl Defaults {
    fn batch(&self, build: &str) -> Batch {
        Batch {
            build: build.into(),
            product: self.product.clone(),
            rig: self.rig.clone(),
            environment: self.environment.clone(),
            ..Batch::default()
        }
    }
}
