//! Reads groups of coverage files of any kind into one table of functions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::paths::Paths;
use crate::table::{Index, Table, Unit};
use crate::{Error, Result, Tools, formats, gcov, llvm};

pub struct Input {
    pub path: PathBuf,
    /// Its path within the folder in which it was found. `None` if the user named the file.
    pub within: Option<PathBuf>,
}

impl Input {
    pub fn named(path: &Path) -> Self {
        Self { path: path.into(), within: None }
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }
}

/// Files that succeed or fail together.
pub type Group = Vec<Input>;

/// The counts of object files, by their `.gcno` file.
pub type Objects = HashMap<Arc<Path>, Arc<Unit>>;

pub struct Loaded {
    pub objects: Objects,
    /// With lcov's test name.
    reports: Vec<(Option<String>, Arc<Unit>)>,
}

impl Loaded {
    pub fn units(&self) -> impl Iterator<Item = (Option<&str>, &Unit)> {
        let reports = self.reports.iter().map(|(name, unit)| (name.as_deref(), &**unit));
        self.objects.values().map(|unit| (None, &**unit)).chain(reports)
    }
}

pub fn files_below(folder: &Path) -> Result<Group> {
    let mut inputs = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|cause| Error(cause.to_string()))?;
        if entry.file_type().is_file() {
            let within = entry.path().strip_prefix(folder).ok().map(Path::to_owned);
            inputs.push(Input { path: entry.into_path(), within });
        }
    }
    Ok(inputs)
}

pub fn load(groups: &[Group], tools: &Tools) -> Result<(Index, Vec<Result<Loaded>>)> {
    let paths = Paths::new(tools)?;
    let table = Table::new(&paths);
    let counted = gcov::read(groups, tools, &paths, &table);
    let load_group = |(group, counted): (&Group, Result<Vec<gcov::Object>>)| {
        let mut loaded = Loaded { objects: Objects::default(), reports: Vec::new() };
        for (notes, unit) in counted? {
            // An object comes twice if the target started twice.
            loaded.reports.extend(loaded.objects.insert(notes, unit).map(|first| (None, first)));
        }
        let (profiles, others): (Vec<_>, Vec<_>) = (group.iter())
            .filter(|input| !input.has_extension("gcda") && !input.has_extension("gcno"))
            .partition(|input| input.has_extension("profraw"));
        let intern = |reports: Vec<formats::Report>, origin: Option<&Path>| -> Vec<_> {
            let named = |report: formats::Report| {
                (report.test.clone(), Arc::new(table.unit(&report, origin)))
            };
            reports.into_iter().map(named).collect()
        };
        loaded.reports.extend(intern(llvm::read(&profiles, tools)?, None));
        let read = |input: &&Input| Ok(intern(formats::read(input)?, Some(&input.path)));
        for reports in others.par_iter().map(read).collect::<Vec<Result<_>>>() {
            loaded.reports.extend(reports?);
        }
        Ok(loaded)
    };
    let loaded = groups.par_iter().zip(counted).map(load_group).collect();
    Ok((table.finish(), loaded))
}
