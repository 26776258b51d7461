//! `pg_service.conf`, which has a section of parameters for each service.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::files;
use super::settings::variable;

/// Where Debian's libpq looks without `PGSYSCONFDIR`.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// From the user's file if that has the service, and else from the system's.
pub fn parameters(service: &str) -> Result<Vec<(String, String)>> {
    let own = variable("PGSERVICEFILE").map(PathBuf::from);
    let own = own.or_else(|| files::of_user(".pg_service.conf"));
    let folder = variable("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into());
    let shared = Some(Path::new(&folder).join("pg_service.conf")).filter(|file| file.exists());
    for file in own.into_iter().chain(shared) {
        let found = section(&file, service);
        if let Some(found) = found.with_context(|| format!("cannot read {}", file.display()))? {
            return Ok(found);
        }
    }
    bail!("no service file defines `{service}`; set PGSERVICEFILE")
}

pub fn section(file: &Path, service: &str) -> Result<Option<Vec<(String, String)>>> {
    let (text, heading) = (std::fs::read_to_string(file)?, format!("[{service}]"));
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let parameter = |(line, number): (&str, usize)| match line.split_once('=') {
        Some(("service", _)) => bail!("line {number}: a service cannot name another"),
        Some((name, value)) if !name.contains(' ') => Ok((name.into(), value.into())),
        _ => bail!("line {number} is not like name=value"),
    };
    let own = lines.take_while(|(line, _)| !line.starts_with('['));
    own.map(parameter).collect::<Result<_>>().map(Some)
}
