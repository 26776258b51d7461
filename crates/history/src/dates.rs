//! Dates in the spellings that people and spreadsheets use. With no offset, a time is UTC.

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use testsieve_core::time::Micros;

use crate::sheet::Sheet;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const DAY: f64 = 86_400.0;
/// Spreadsheets count days from the end of 1899.
const SPREADSHEET_DAY_OF_1970: f64 = 25_569.0;

/// Reads a column's cells, each with its offset in the sheet. An empty cell gives zero.
///
/// `13/02/2024` anywhere in the column settles `01/02/2024` too.
pub fn of_column(sheet: &Sheet, cells: &[(String, usize)]) -> Result<Vec<Micros>> {
    let mut readings = Vec::new();
    for (text, at) in cells {
        let both = if text.is_empty() {
            [Some(0); 2]
        } else {
            [true, false].map(|order| read(text, order))
        };
        if both == [None; 2] {
            bail!(sheet.error(*at, format!("`{text}` is no date; write it as 2024-01-31 14:30")));
        }
        readings.push(both);
    }
    let [day_first, month_first] =
        [0, 1].map(|order| readings.iter().map(|both| both[order]).collect::<Option<Vec<_>>>());
    match (day_first, month_first) {
        (Some(times), None) | (None, Some(times)) => Ok(times),
        (Some(times), Some(same)) if times == same => Ok(times),
        _ => {
            let (text, at) = &cells[readings.iter().position(|[a, b]| a != b).unwrap_or(0)];
            let cause = "the column does not show whether the day or the month comes first";
            Err(sheet.error(
                *at,
                format!("the date `{text}` is ambiguous: {cause}; write dates as 2024-01-31"),
            ))
        }
    }
}

/// A date that can be read in only one way.
pub fn certain(text: &str) -> Option<Micros> {
    read(text, true).filter(|time| read(text, false) == Some(*time))
}

pub fn is_date(text: &str) -> bool {
    read(text, true).or_else(|| read(text, false)).is_some()
}

fn read(text: &str, day_first: bool) -> Option<Micros> {
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time.as_microsecond());
    }
    of_count(text).or_else(|| spelled(&text.to_lowercase(), day_first))
}

/// Days as spreadsheets count them, or seconds or milliseconds since 1970.
fn of_count(text: &str) -> Option<Micros> {
    match text.replace(',', ".").parse::<f64>().ok()? {
        days @ 3e4..8e4 => {
            Some(((days - SPREADSHEET_DAY_OF_1970) * DAY).round() as Micros * 1_000_000)
        }
        seconds @ 3e8..5e9 => Some((seconds * 1e6).round() as Micros),
        millis @ 3e11..5e12 => Some((millis * 1e3).round() as Micros),
        _ => None,
    }
}

fn spelled(text: &str, day_first: bool) -> Option<Micros> {
    let (date, clock) = match text.find(':') {
        Some(colon) => {
            text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len())
        }
        None => (text, "0:00"),
    };
    let date = date.strip_suffix('t').unwrap_or(date);
    let (time, offset) = of_clock(clock)?;
    let instant = offset.to_timestamp(of_date(date, day_first)?.to_datetime(time));
    instant.ok().map(Timestamp::as_microsecond)
}

fn of_date(text: &str, day_first: bool) -> Option<Date> {
    let (mut numbers, mut named_month) = (Vec::new(), None);
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let bare = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
        let month = MONTHS.iter().position(|month| word.len() >= 3 && month.starts_with(word));
        match (bare.unwrap_or(word).parse::<i32>(), month) {
            (Ok(number), _) => numbers.push(number),
            (_, Some(month)) => named_month = Some(month as i32 + 1),
            _ if word == "at" || WEEKDAYS.iter().any(|day| word.starts_with(day)) => {}
            _ => return None,
        }
    }
    let (year, month, day) = match (named_month, &numbers[..]) {
        (None, &[all @ 19_000_000..30_000_000]) => (all / 10_000, all / 100 % 100, all % 100),
        (None, &[year @ 100..10_000, month, day]) => (year, month, day),
        // Nobody puts the month first and dots between.
        (None, &[day, month, year]) if day_first || text.contains('.') => (year, month, day),
        (None, &[month, day, year]) => (year, month, day),
        (Some(month), &[year @ 100..10_000, day] | &[day, year]) => (year, month, day),
        _ => return None,
    };
    let year = match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        1970..2200 => year,
        _ => return None,
    };
    Date::new(year as i16, month.try_into().ok()?, day.try_into().ok()?).ok()
}

fn of_clock(text: &str) -> Option<(Time, Offset)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || ":.,".contains(c));
    let digits = &text[..text.len() - rest.len()];
    let padding = if digits.find(':') == Some(1) { "0" } else { "" };
    let mut time: Time = format!("{padding}{digits}").parse().ok()?;
    let mut rest = rest.trim();
    for (suffix, hours) in [("am", 0), ("pm", 12)] {
        if let Some(after) = rest.strip_prefix(suffix) {
            (time, rest) = (time.with().hour(time.hour() % 12 + hours).build().ok()?, after.trim());
        }
    }
    let zone = ["utc", "gmt", "z"].iter().find_map(|name| rest.strip_prefix(name)).unwrap_or(rest);
    if zone.is_empty() {
        return Some((time, Offset::UTC));
    }
    let midnight: Timestamp = format!("1970-01-01T00:00{}", zone.trim()).parse().ok()?;
    Some((time, Offset::from_seconds(-midnight.as_second() as i32).ok()?))
}
