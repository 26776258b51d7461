//! A file of durations, for comparing with another.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::durations::Durations;
use crate::sheet::{Header, Sheet};

const COLUMNS: &[&str] = &["durations", "duration", "seconds", "durationseconds", "elapsed"];

/// The column `duration_s`, `duration` or `seconds`, or else a file with one number on each line.
pub fn read_durations(path: &Path) -> Result<Vec<f64>> {
    let sheet = Sheet::open(path)?;
    let (mut durations, mut values) = (Durations::default(), Vec::new());
    // A lone column has no separator, and its commas are decimal marks.
    let named = sheet.header(|header: &Header| header.column(COLUMNS).is_some());
    let titles_end = named.as_ref().map(|header| header.end);
    let separator = if let Some(header) = named.filter(|header| header.cells.len() > 1) {
        let column = header.only_column(&sheet, COLUMNS)?;
        sheet.rows(&header, |row| {
            if let Some(label) = row.cells.get(0).filter(|label| is_summary(label)) {
                bail!("`{label}` sums up other rows, and is no duration; delete the row");
            }
            let cell = Some(row.value(column)).filter(|cell| is_given(cell));
            values.extend(cell.map(|cell| durations.read(cell, row.at)).transpose()?);
            Ok(())
        })?;
        header.separator
    } else {
        let mut at = 0;
        for line in sheet.text.split_inclusive(['\n', '\r']) {
            let cell = line.trim().trim_end_matches([',', ';']).trim_matches('"');
            let is_title = titles_end.is_some_and(|end| at < end) || cell.starts_with("# ");
            if !is_title && is_given(cell) {
                // Under any other heading, the numbers may be builds or milliseconds.
                ensure!(
                    titles_end.is_some()
                        || !values.is_empty()
                        || !cell.starts_with(char::is_alphabetic),
                    sheet.error(at, "no column is called `duration_s`, `duration` or `seconds`")
                );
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

fn is_summary(label: &str) -> bool {
    let label = label.trim().trim_end_matches(':').to_lowercase();
    ["total", "totals", "grand total", "sum", "average", "mean", "median"].contains(&label.as_str())
}
