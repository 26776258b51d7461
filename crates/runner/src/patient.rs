//! For a Robot that runs on its own, outside a pool.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

const LISTENER: &str = include_str!("../python/testsieve_patient.py");

/// The options that let its teardowns outlast repeated SIGTERMs. The listener goes into `folder`.
pub fn patient_listener(folder: &Path, grace_period: Duration) -> std::io::Result<[OsString; 2]> {
    let file = folder.join("testsieve_patient.py");
    std::fs::write(&file, LISTENER)?;
    std::fs::write(file.with_extension("seconds"), grace_period.as_secs_f64().to_string())?;
    Ok(["--listener".into(), file.into()])
}
