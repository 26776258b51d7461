//! Which files hold results, and which belong together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use testsieve_config::check_name;
use testsieve_core::history::Batch;

use crate::changes::{self, Changes};
use crate::sheet::Sheet;
use crate::xml::{self, Head, Kind};
use crate::{Defaults, junit, results, robot, wide};

const NO_HEADER: &str = "there is no header with the columns `test` and `outcome`";

#[derive(Debug, Default)]
pub struct Found {
    pub batches: Vec<Batch>,
    /// Files that were left out, each with the cause.
    pub passed_over: Vec<String>,
}

/// A file that the user named must hold results or changes. Others in a folder need not.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Named,
    Folder,
}

/// Reads files and folders. Tables that are named together, or share a folder, belong together.
pub fn read_all(paths: &[PathBuf], defaults: &Defaults) -> Result<Found> {
    if !defaults.product.is_empty() {
        check_name(&defaults.product).map_err(anyhow::Error::msg).context("the product")?;
    }
    let mut reader = Reader { defaults, groups: Vec::new(), passed_over: Vec::new() };
    let (folders, files): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path.is_dir());
    let (outputs, mut tables): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_xml(file));
    if let [results] = &tables[..]
        && is_table_called(results, "results")
    {
        let folder = results.parent().filter(|folder| *folder != Path::new(""));
        let beside = files_by_folder(folder.unwrap_or(Path::new(".")), 1)?.into_values().flatten();
        tables.extend(beside.into_iter().find(|file| is_table_called(file, "changes")));
    }
    reader.tables(&tables, Origin::Named)?;
    reader.outputs(&outputs, Origin::Named)?;
    folders.iter().try_for_each(|folder| reader.folder(folder))?;

    let Reader { mut groups, passed_over, .. } = reader;
    groups.retain(|group| !group.is_empty());
    groups.sort_by_key(|group| if group[0].time == 0 { i64::MAX } else { group[0].time });
    if groups.is_empty() {
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let causes: String = passed_over.iter().take(5).map(|note| format!("; {note}")).collect();
        bail!("there are no results in {}{causes}", names.join(", "));
    }
    Ok(Found { batches: groups.into_iter().flatten().collect(), passed_over })
}

struct Reader<'a> {
    defaults: &'a Defaults,
    /// Each is in order.
    groups: Vec<Vec<Batch>>,
    passed_over: Vec<String>,
}

impl Reader<'_> {
    fn folder(&mut self, top: &Path) -> Result<()> {
        let mut with_robot_output: Vec<PathBuf> = Vec::new();
        for (folder, files) in files_by_folder(top, usize::MAX)? {
            let is_part = |whole: &PathBuf| folder.starts_with(whole.join("pabot_results"));
            if with_robot_output.last().is_some_and(is_part) {
                continue;
            }
            let (outputs, mut tables): (Vec<_>, Vec<_>) =
                files.into_iter().partition(|file| is_xml(file));
            // Tests leave tables of their own in output folders.
            if folder != top && !tables.iter().any(|file| is_table_called(file, "results")) {
                tables.clear();
            }
            tables
                .retain(|file| [".csv", ".tsv"].iter().any(|end| plain_name(file).ends_with(end)));
            // A packed file and its unpacked copy.
            tables.dedup_by_key(|file| plain_name(file));
            let has_robot_output = self.outputs(&outputs, Origin::Folder)?;
            if has_robot_output && folder.join("pabot_results").is_dir() {
                with_robot_output.push(folder);
            }
            self.tables(&tables, Origin::Folder)?;
        }
        Ok(())
    }

    fn tables(&mut self, files: &[PathBuf], origin: Origin) -> Result<()> {
        let is_meant = |file: &Path| {
            origin == Origin::Named
                || ["results", "changes"].iter().any(|name| is_table_called(file, name))
        };
        let (mut batches, mut deltas, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for file in files {
            let sheet = Sheet::open(file)?;
            if let Some(header) = results::header(&sheet) {
                batches.extend(results::read(&sheet, &header, self.defaults)?);
            } else if let Some(header) = changes::header(&sheet) {
                deltas.push((sheet, header));
            } else if is_table_called(file, "changes") && wide::header(&sheet).is_none() {
                bail!(sheet.error(0, "there is no header with the columns `build` and `path`"));
            } else {
                others.push(sheet);
            }
        }
        let mut wide_tables = Vec::new();
        let may_be_wide = |sheet: &Sheet| batches.is_empty() || is_meant(&sheet.path);
        for sheet in &others {
            wide_tables.push(
                wide::header(sheet)
                    .filter(|_| may_be_wide(sheet))
                    .map(|header| wide::Table::read(sheet, header))
                    .transpose()?,
            );
        }
        let has_wide_results = wide_tables.iter().flatten().any(wide::Table::has_tests);
        for (sheet, table) in others.iter().zip(&mut wide_tables) {
            match table {
                Some(table) if has_wide_results => batches.extend(table.results(self.defaults)?),
                _ if is_meant(&sheet.path) => bail!(sheet.error(0, NO_HEADER)),
                _ => {
                    *table = None;
                    self.pass_over(&sheet.path, NO_HEADER);
                }
            }
        }
        let mut changes = Changes::for_builds_of(&batches);
        deltas.iter().try_for_each(|(sheet, header)| changes.read(sheet, header))?;
        wide_tables.iter().flatten().try_for_each(|table| table.add_changes(&mut changes))?;
        changes.apply(&mut batches);
        self.groups.push(batches);
        Ok(())
    }

    /// Returns whether any is Robot's.
    fn outputs(&mut self, files: &[PathBuf], origin: Origin) -> Result<bool> {
        let heads = files.iter().map(|file| xml::head(file)).collect::<Result<Vec<Head>>>()?;
        let has_robot = heads.iter().any(|head| matches!(head.kind, Kind::Robot | Kind::Rebot));
        let runs = heads.iter().filter(|head| head.kind == Kind::Robot && head.time != 0);
        let runs: HashSet<i64> = runs.map(|head| head.time).collect();
        for (file, head) in files.iter().zip(&heads) {
            let is_copy = match head.kind {
                Kind::Rebot => runs.contains(&head.time),
                Kind::Junit => has_robot && origin == Origin::Folder,
                _ => false,
            };
            let results = match head.kind {
                _ if is_copy => Err("the Robot output beside it has these results"),
                Kind::Robot | Kind::Rebot => robot::read(file)?.ok_or("it is a dry run"),
                Kind::Junit => Ok(junit::read(file)?),
                Kind::Other => {
                    let name = file.display();
                    ensure!(
                        origin == Origin::Folder,
                        "{name} is neither Robot output nor JUnit XML"
                    );
                    if !plain_name(file).starts_with("output") {
                        continue;
                    }
                    Err("it is empty, or is not Robot output")
                }
            };
            match results {
                Err(cause) => self.pass_over(file, cause),
                Ok(results) if results.is_empty() => self.pass_over(file, "it has no tests"),
                Ok(results) => {
                    let mut batch = Batch {
                        time: head.time,
                        results,
                        ..self.defaults.batch(&self.defaults.build)
                    };
                    if batch.build.is_empty() {
                        results::name_by_content(&mut batch);
                    }
                    self.groups.push(vec![batch]);
                }
            }
        }
        Ok(has_robot)
    }

    fn pass_over(&mut self, file: &Path, cause: &str) {
        self.passed_over.push(format!("{} is left out: {cause}", file.display()));
    }
}

/// Sorted, and without what is hidden.
fn files_by_folder(top: &Path, depth: usize) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>> {
    let mut folders: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    let walk = walkdir::WalkDir::new(top).min_depth(1).max_depth(depth).sort_by_file_name();
    for entry in walk
        .into_iter()
        .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let file = entry.with_context(|| format!("cannot read {}", top.display()))?.into_path();
        if file.is_file() {
            folders.entry(file.parent().unwrap_or(top).into()).or_default().push(file);
        }
    }
    Ok(folders)
}

/// In lower case, and without `.gz`.
fn plain_name(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).into()
}

fn is_xml(file: &Path) -> bool {
    plain_name(file).ends_with(".xml")
}

fn is_table_called(file: &Path, name: &str) -> bool {
    matches!(plain_name(file).strip_prefix(name), Some(".csv" | ".tsv"))
}
