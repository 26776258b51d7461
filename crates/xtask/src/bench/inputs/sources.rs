//! C files, and the dependency files that a build of them would leave.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

use crate::sandbox::Sandbox;

const FILES_PER_FOLDER: usize = 50;

/// Writes files of about 1.5 kB each, and returns their paths.
pub fn write(
    sandbox: &Sandbox,
    rng: &mut Rng,
    folder: &str,
    extension: &str,
    count: usize,
) -> Result<Vec<String>> {
    let write_one = |number: usize| {
        let path = format!(
            "{folder}/module_{:03}/unit_{number:05}.{extension}",
            number / FILES_PER_FOLDER
        );
        let declarations = (0..rng.usize(10..50))
            .map(|_| format!("int function_{:016x}(int first, int second);\n", rng.u64(..)));
        sandbox.write(&path, declarations.collect::<String>())?;
        Ok(path)
    };
    (0..count).map(write_one).collect()
}

/// Writes an empty object for `source` in `folder`, and its dependency file as GCC lays it out.
pub fn pretend_to_compile<'a>(
    sandbox: &Sandbox,
    folder: &str,
    source: &str,
    headers: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    let stem = format!("{folder}/{}", source.trim_end_matches(".c"));
    let prerequisites: String =
        headers.into_iter().map(|header| format!(" \\\n {header}")).collect();
    sandbox.write(&format!("{stem}.d"), format!("{stem}.o: {source}{prerequisites}\n"))?;
    sandbox.write(&format!("{stem}.o"), "")
}

pub fn check_listed<'a>(xml: &str, files: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let values: HashSet<&str> = xml.split(['"', '<', '>']).collect();
    match files.into_iter().find(|file| !values.contains(file.as_str())) {
        Some(missing) => bail!("the XML lacks {missing}"),
        None => Ok(()),
    }
}

/// Checks that a build record covers `files` and has a fingerprint.
pub fn check_record<'a>(xml: &str, files: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let unknown =
        xml.lines().find(|line| line.contains("<fingerprint") && line.contains("unknown"));
    ensure!(unknown.is_none(), "the record says {}", unknown.unwrap_or_default().trim());
    check_listed(xml, files)
}
