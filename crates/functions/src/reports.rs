//! Reads coverage that other tools collected.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::load::{Input, files_below, load};
use crate::{Error, Reports, Result, Tools};

/// Reads files or folders of lcov, Cobertura, gcov JSON, gcovr JSON, `llvm-cov export` JSON,
/// `.gcda` and `.profraw`. Within a folder, other files are passed over.
pub fn read_reports(paths: &[PathBuf], tools: &Tools) -> Result<Reports> {
    let group = |path: &PathBuf| match path.is_dir() {
        true => files_below(path),
        false => Ok(vec![Input::named(path)]),
    };
    let groups = paths.iter().map(group).collect::<Result<Vec<_>>>()?;
    let (index, loaded) = load(&groups, tools)?;
    let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, loaded) in paths.iter().zip(&loaded) {
        let mut units = loaded.as_ref().map_err(Error::clone)?.units().peekable();
        if units.peek().is_none() {
            return Err(Error::at(path, "found no coverage of functions"));
        }
        units.for_each(|(name, unit)| by_name.entry(name).or_default().push(unit));
    }
    let tests = by_name
        .into_iter()
        .map(|(name, units)| (name.map(String::from), index.execution(units)))
        .collect();
    Ok(Reports { functions: index.functions, tests })
}
