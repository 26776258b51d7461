//! Installs the listener for one start of Robot.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::traces::WHOLE_LOG;
use crate::{Error, Result};

const FILES: [(&str, &str); 5] = [
    ("testsieve_trace.py", include_str!("../python/testsieve_trace.py")),
    ("testsieve_processes.py", include_str!("../python/testsieve_processes.py")),
    ("testsieve_trace_files.py", include_str!("../python/testsieve_trace_files.py")),
    ("testsieve_renode.py", include_str!("../python/testsieve_renode.py")),
    ("log_blocks.ipy", include_str!("../renode/log_blocks.ipy")),
];

#[derive(Serialize)]
pub struct Orders<'a> {
    /// Absolute, like all paths here.
    pub root: &'a Path,
    pub dump: Option<&'a str>,
    /// Added to the environment of `dump`.
    pub variables: BTreeMap<&'a str, &'a str>,
    /// Where traces arrive: the rig's own folder, and that of the steps that serve all rigs.
    pub traces: Option<[PathBuf; 2]>,
}

/// Writes the listener into `folder`, which must be absolute and new or empty, and returns its path.
pub fn prepare(folder: &Path, orders: &Orders) -> Result<PathBuf> {
    let failed = |cause| Error::at(folder, cause);
    if !folder.is_absolute() {
        return Err(Error::at(folder, "the folder for coverage must be an absolute path"));
    }
    fs::create_dir_all(folder).map_err(failed)?;
    if fs::read_dir(folder).map_err(failed)?.next().is_some() {
        return Err(Error::at(folder, "the folder for coverage must be empty"));
    }
    let mut settings = serde_json::to_value(orders).map_err(|cause| Error::at(folder, cause))?;
    settings["whole_log"] = WHOLE_LOG.into();
    for (name, text) in FILES.into_iter().chain([("settings.json", &*settings.to_string())]) {
        fs::write(folder.join(name), text).map_err(failed)?;
    }
    Ok(folder.join(FILES[0].0))
}
