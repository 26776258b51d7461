//! Installs the listener for one run.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use crate::{Error, Result};

const LISTENER: &str = "testsieve_trace.py";

/// Writes the listener into `folder`, which must be absolute and new or empty, and returns the
/// arguments for Robot's command line.
pub fn prepare(folder: &Path, root: &Path, dump: Option<&str>) -> Result<Vec<OsString>> {
    let failed = |cause| Error::at(folder, cause);
    if !folder.is_absolute() {
        return Err(Error::at(folder, "the folder for coverage must be an absolute path"));
    }
    fs::create_dir_all(folder).map_err(failed)?;
    if fs::read_dir(folder).map_err(failed)?.next().is_some() {
        return Err(Error::at(folder, "the folder for coverage must be empty"));
    }
    let root = std::path::absolute(root).map_err(|cause| Error::at(root, cause))?;
    let settings = serde_json::json!({ "root": root.to_string_lossy(), "dump": dump }).to_string();
    for (name, text) in [
        (LISTENER, include_str!("../python/testsieve_trace.py")),
        ("testsieve_processes.py", include_str!("../python/testsieve_processes.py")),
        ("settings.json", &settings),
    ] {
        fs::write(folder.join(name), text).map_err(failed)?;
    }
    Ok(vec!["--listener".into(), folder.join(LISTENER).into()])
}
