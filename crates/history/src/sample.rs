//! A file of durations, for comparing with another.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::durations::Durations;
use crate::sheet::{Header, Sheet};

const COLUMNS: &[&str] = &["durations", "duration", "seconds", "durationseconds", "elapsed"];

/// The column `duration_s`, `duration` or `seconds`, or else a file with one number on each line.
pub fn read_durations(path: &Path) -> Result<Vec<f64>> {
    let sheet = Sheet::open(path)?;
    let (mut durations, mut values) = (Durations::default(), Vec::new());
    // A lone column has no separator, and its commas are decimal marks.
    let named = sheet.header(|header: &Header| header.column(COLUMNS).is_some());
    let is_named = named.is_some();
    let separator = if let Some(header) = named.filter(|header| header.cells.len() > 1) {
        let column = header.only_column(&sheet, COLUMNS)?;
        sheet.rows(&header, |row| {
            let cell = Some(row.value(column)).filter(|cell| is_given(cell));
            values.extend(cell.map(|cell| durations.read(cell, row.at)).transpose()?);
            Ok(())
        })?;
        header.separator
    } else {
        let mut at = 0;
        for line in sheet.text.split_inclusive(['\n', '\r']) {
            let cell = line.trim().trim_end_matches([',', ';']).trim_matches('"');
            let is_title = values.is_empty()
                && cell.starts_with(|first: char| first.is_alphabetic() || first == '#');
            // Under any other heading, the numbers may be builds or milliseconds.
            ensure!(
                !is_title || is_named || cell.starts_with("# "),
                sheet.error(at, "no column is called `duration_s`, `duration` or `seconds`")
            );
            if !cell.is_empty() && !is_title {
                let hint =
                    |error| sheet.error(at, format!("{error}, or name the column `duration_s`"));
                values.push(durations.read(cell, at).map_err(hint)?);
            }
            at += line.len();
        }
        b','
    };
    durations.check(&sheet, separator)?;
    ensure!(!values.is_empty(), sheet.error(0, "there is no duration in this file"));
    Ok(values)
}

/// A row with no duration is no duration of zero.
fn is_given(cell: &str) -> bool {
    !["", "-", "n/a", "na", "null"].iter().any(|none| cell.eq_ignore_ascii_case(none))
}
