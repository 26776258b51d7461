//! A column of seconds, with decimal points or decimal commas.

use anyhow::{Context, Result};

use crate::sheet::Sheet;

/// What the ledger takes.
pub const SECONDS: std::ops::Range<f64> = 0.0..1e9;

/// `1,234` may be a thousand or one, so the whole column has to agree.
#[derive(Default)]
pub struct Durations {
    point: Mark,
    comma: Mark,
}

#[derive(Default)]
struct Mark {
    /// Some cell can only be read with this as its decimal mark.
    is_decimal: bool,
    /// The first cell in which it could also set off thousands, and its offset.
    doubtful: Option<(String, usize)>,
}

impl Durations {
    pub fn read(&mut self, cell: &str, at: usize) -> Result<f64> {
        let seconds = match cell {
            "" | "-" => Some(0.0),
            _ if ["n/a", "na", "null"].iter().any(|none| cell.eq_ignore_ascii_case(none)) => {
                Some(0.0)
            }
            _ if cell.contains(':') => of_clock(cell),
            _ => self.number(cell.trim_end_matches('s').trim_end(), at),
        };
        let seconds = seconds.filter(|seconds| SECONDS.contains(seconds));
        seconds
            .map(f64::abs)
            .with_context(|| format!("`{cell}` is no duration; write seconds, such as 12.5"))
    }

    pub fn check(&self, sheet: &Sheet, separator: u8) -> Result<()> {
        let commas_are_decimal = !self.point.is_decimal
            && (self.comma.is_decimal || separator == b';' && self.point.doubtful.is_none());
        let doubtful = if commas_are_decimal { &self.point.doubtful } else { &self.comma.doubtful };
        doubtful.as_ref().map_or(Ok(()), |(cell, at)| {
            let advice = "write seconds with one decimal mark, and no mark for thousands";
            Err(sheet.error(*at, format!("the duration `{cell}` is ambiguous; {advice}")))
        })
    }

    fn number(&mut self, cell: &str, at: usize) -> Option<f64> {
        let Some(place) = cell.rfind(['.', ',']) else { return ungrouped(cell)?.parse().ok() };
        let (whole, fraction) = (&cell[..place], &cell[place + 1..]);
        let is_point = cell[place..].starts_with('.');
        let mark = if is_point { &mut self.point } else { &mut self.comma };
        if fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
            mark.doubtful.get_or_insert_with(|| (cell.into(), at));
        } else {
            mark.is_decimal = true;
        }
        if let Ok(seconds) = cell.parse() {
            return Some(seconds);
        }
        let repeats_mark = whole.contains(&cell[place..=place]);
        format!("{}.{fraction}", ungrouped(whole).filter(|_| !repeats_mark)?).parse().ok()
    }
}

fn ungrouped(whole: &str) -> Option<String> {
    let groups = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']);
    groups.clone().skip(1).all(|group| group.len() == 3).then(|| groups.collect())
}

/// Hours, minutes and seconds. With only two parts, nobody could tell which they are.
fn of_clock(cell: &str) -> Option<f64> {
    let [hours, minutes, seconds] = cell.split(':').collect::<Vec<_>>()[..] else { return None };
    let minutes =
        f64::from(hours.parse::<u32>().ok()?) * 60.0 + f64::from(minutes.parse::<u8>().ok()?);
    Some(minutes * 60.0 + seconds.replace(',', ".").parse::<f64>().ok()?)
}
