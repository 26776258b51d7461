//! Reads Robot's output files.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use anyhow::{Context, Result};
use testsieve_api::Output;
use testsieve_core::time;

pub fn read(path: &Path) -> Result<Output> {
    let (written_at, file) = open(path)?;
    Ok(Output::read(&path.to_string_lossy(), written_at, file)?)
}

/// From a damaged output, only the failures are read.
pub fn read_or_salvage(path: &Path) -> Result<Output> {
    let ((written_at, mut file), name) = (open(path)?, path.to_string_lossy());
    Ok(Output::read(&name, written_at, &mut file).or_else(|damage| {
        let rewound = file.rewind().ok();
        rewound.and_then(|()| Output::salvage(&name, written_at, file, &damage)).ok_or(damage)
    })?)
}

fn open(path: &Path) -> Result<(time::Micros, File)> {
    let open = || {
        let file = File::open(path)?;
        std::io::Result::Ok((time::micros(file.metadata()?.modified()?), file))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}
