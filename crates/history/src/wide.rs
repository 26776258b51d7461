//! Wang's tables: a row for each build, and a column for each test or each module.

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_core::time::{Micros, iso};

use crate::changes::Changes;
use crate::results::{BUILD, TIME, verdict};
use crate::sheet::{Header, Sheet, unguarded};
use crate::{Defaults, dates};

pub struct Table<'a> {
    sheet: &'a Sheet,
    names: Vec<String>,
    columns: Vec<Column>,
    has_tests: bool,
    /// Oldest first.
    rows: Vec<Build>,
}

struct Build {
    name: String,
    time: Micros,
    at: usize,
    /// Without the key column, as `names` and `columns` are. It may be shorter than they.
    cells: csv::StringRecord,
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Test,
    /// A module with `c` for a change and `nc` for none.
    Marks,
    /// A module with its hash or tag.
    Versions,
    Empty,
}

pub fn header(sheet: &Sheet) -> Option<Header> {
    sheet.header(|header| {
        // That is a `results.csv` which lacks a column.
        let is_long = header.column(&["outcome", "durations"]).is_some();
        let has_names =
            |key| other_columns(header, key).any(|column| !header.cells[column].trim().is_empty());
        !is_long && key_column(header).is_some_and(has_names)
    })
}

/// The one that names the build. Further right, `time` or `build` may be a module.
fn key_column(header: &Header) -> Option<usize> {
    let is_first =
        [TIME, BUILD, &["run", "id"]].iter().any(|names| header.column(names) == Some(0));
    let is_unnamed = header.cells.get(0).is_some_and(|cell| cell.trim().is_empty());
    is_first.then_some(0).or_else(|| header.column(&["date"])).or(is_unnamed.then_some(0))
}

fn other_columns(header: &Header, key: usize) -> impl Iterator<Item = usize> {
    (0..header.cells.len()).filter(move |column| *column != key)
}

impl<'a> Table<'a> {
    pub fn read(sheet: &'a Sheet, header: Header) -> Result<Self> {
        let (key, mut rows) = (key_column(&header).unwrap_or(0), Vec::new());
        sheet.rows(&header, |row| {
            let filled = other_columns(&header, key).take_while(|column| *column < row.cells.len());
            let cells = filled.map(|column| row.value(Some(column))).collect();
            rows.push(Build { name: row.value(Some(key)).into(), time: 0, at: row.at, cells });
            Ok(())
        })?;
        let is_date = |row: &Build| {
            dates::is_date(&row.name)
                && (header.column(TIME) == Some(key) || row.name.parse::<u64>().is_err())
        };
        if rows.iter().any(is_date) {
            let cells: Vec<_> = rows.iter().map(|row| (row.name.clone(), row.at)).collect();
            for (row, time) in rows.iter_mut().zip(dates::of_column(sheet, &cells)?) {
                // The two tables need not spell a date alike.
                (row.name, row.time) = (if time == 0 { String::new() } else { iso(time) }, time);
            }
            rows.sort_by_key(|row| row.time);
        }
        let mut seen: HashMap<String, usize> = HashMap::default();
        for row in rows.iter_mut().filter(|row| !row.name.is_empty()) {
            let count = *seen.entry(row.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if count > 1 {
                row.name = format!("{} ({count})", row.name);
            }
        }
        let names: Vec<String> = other_columns(&header, key)
            .map(|column| unguarded(header.cells[column].trim()).into())
            .collect();
        let mut by_column = vec![Vec::new(); names.len()];
        for row in &rows {
            by_column.iter_mut().zip(&row.cells).for_each(|(column, cell)| column.push(cell));
        }
        let columns =
            Vec::from_iter(by_column.into_iter().map(|cells| Column::of(cells.into_iter())));
        Ok(Self { sheet, has_tests: columns.contains(&Column::Test), columns, names, rows })
    }

    pub fn has_tests(&self) -> bool {
        self.has_tests
    }

    pub fn results(&self, defaults: &Defaults) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        for row in &self.rows {
            ensure!(
                !row.name.is_empty(),
                self.sheet.error(row.at, "the row names no build or date")
            );
            let mut batch = Batch { time: row.time, ..defaults.batch(&row.name) };
            let cells =
                self.cells(row).filter(|(_, column, _)| self.has_tests && !self.is_module(*column));
            for (test, _, cell) in cells.filter(|(.., cell)| !cell.is_empty()) {
                let Some(outcome) = outcome(cell).filter(|_| !test.is_empty()) else {
                    let advice = "a column needs a test's name, and s, f or n in each cell; \
                                  or write a row for each result, under `test` and `outcome`";
                    bail!(self.sheet.error(
                        row.at,
                        format!("`{cell:.60}` under `{test}` is no result: {advice}")
                    ));
                };
                batch.results.push(Observed {
                    test: test.into(),
                    outcome,
                    seconds: 0.0,
                    cause: Cause::Unknown,
                });
            }
            batches.extend(Some(batch).filter(|batch| !batch.results.is_empty()));
        }
        Ok(batches)
    }

    /// A version counts as a change if it differs from the last one that was known.
    pub fn add_changes(&self, changes: &mut Changes) -> Result<()> {
        let mut versions = vec![None; self.names.len()];
        for row in &self.rows {
            let mut changed = Vec::new();
            for ((module, column, cell), known) in self.cells(row).zip(&mut versions) {
                let has_changed = match column {
                    _ if !self.is_module(column) || is_missing(cell) || module.is_empty() => false,
                    Column::Marks => cell.eq_ignore_ascii_case("c"),
                    _ => known.replace(cell).is_some_and(|before| before != cell),
                };
                // The slash keeps such a name from being read as a file in a folder.
                let end = if module.contains(['/', '#']) { "/" } else { "" };
                changed.extend(has_changed.then(|| format!("{module}{end}")));
            }
            changes.add(&row.name, changed);
        }
        changes.end_of(self.sheet)
    }

    fn cells<'b>(&'b self, row: &'b Build) -> impl Iterator<Item = (&'b str, Column, &'b str)> {
        let columns = self.names.iter().zip(&self.columns).zip(&row.cells);
        columns.map(|((name, column), cell)| (name.as_str(), *column, cell))
    }

    /// Among tests, what looks like a column of versions is a test with a mistyped result.
    fn is_module(&self, column: Column) -> bool {
        column == Column::Marks || column == Column::Versions && !self.has_tests
    }
}

impl Column {
    fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut known = cells.filter(|cell| !is_missing(cell));
        if known.clone().next().is_none() {
            Self::Empty
        } else if known
            .clone()
            .all(|cell| cell.eq_ignore_ascii_case("c") || cell.eq_ignore_ascii_case("nc"))
        {
            Self::Marks
        } else if known.all(|cell| outcome(cell).is_some()) {
            Self::Test
        } else {
            Self::Versions
        }
    }
}

/// A minus, alone or with a number for the cause, stands for no data.
fn is_missing(cell: &str) -> bool {
    cell.is_empty()
        || cell.eq_ignore_ascii_case("ig")
        || cell.strip_prefix('-').is_some_and(|code| code.bytes().all(|byte| byte.is_ascii_digit()))
}

fn outcome(cell: &str) -> Option<PastOutcome> {
    match cell {
        "s" | "S" => Some(PastOutcome::Pass),
        "f" | "F" => Some(PastOutcome::Fail),
        "n" | "N" => Some(PastOutcome::Skip),
        _ if is_missing(cell) => Some(PastOutcome::Skip),
        _ => verdict(cell).ok(),
    }
}
