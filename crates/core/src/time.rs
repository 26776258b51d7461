//! Instants and periods.

use std::borrow::Cow;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

/// Microseconds since 1970.
pub type Micros = i64;

pub const DAY: Micros = 24 * 3600 * 1_000_000;

pub fn micros(time: std::time::SystemTime) -> Micros {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_micros() as Micros)
}

pub fn iso(time: Micros) -> String {
    Timestamp::from_microsecond(time).unwrap_or(Timestamp::UNIX_EPOCH).to_string()
}

/// In UTC.
pub fn day(time: Micros) -> jiff::civil::Date {
    let time = Timestamp::from_microsecond(time).unwrap_or(Timestamp::UNIX_EPOCH);
    jiff::tz::Offset::UTC.to_datetime(time).date()
}

/// Whole days in UTC, written `2027-01-01..2027-01-14` with both included, or as one day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Days {
    pub from: Micros,
    /// The start of the day after.
    pub to: Micros,
}

impl FromStr for Days {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let start = |day: &str| {
            let day: jiff::civil::Date = day.trim().parse().ok()?;
            Some(jiff::tz::Offset::UTC.to_timestamp(day.into()).ok()?.as_microsecond())
        };
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let days = start(first).zip(start(last));
        if days.is_some_and(|(first, last)| first > last) {
            let (first, last) = (first.trim(), last.trim());
            return Err(format!("`{text}` ends before it begins; write {last}..{first}"));
        }
        let days = days.filter(|(_, last)| Timestamp::from_microsecond(last + DAY).is_ok());
        days.map(|(from, last)| Self { from, to: last + DAY }).ok_or_else(|| {
            format!(
                "`{text}` is no period; write its first and last day, as in 2027-01-01..2027-01-14"
            )
        })
    }
}

impl std::fmt::Display for Days {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}..{}", day(self.from), day(self.to - 1))
    }
}

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A duration for people: `40 ms`, `2.5 s`, `4 min 10 s`, `1 h 5 min`.
pub fn spoken(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds == 0.0 => "0 s".into(),
        _ if seconds < 0.9995 => format!("{:.0} ms", seconds * 1000.0),
        ..10 => format!("{} s", (seconds * 10.0).round() / 10.0),
        whole @ ..60 => format!("{whole} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole @ 360_000.. => format!("{} h", grouped((whole + 1800) / 3600)),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// A length of time as users write it: `7d`, `36h`, `1w 2d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(pub Micros);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text.trim().to_lowercase().parse::<Span>().ok();
        let length =
            span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        let micros = length.and_then(|length| Micros::try_from(length.as_micros()).ok());
        micros.filter(|micros| *micros >= 0).map(Self).ok_or_else(|| {
            format!("`{text}` is not a period; write weeks, days, hours, minutes or seconds, as in `7d` or `1h 30m`")
        })
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        format!("{:#}", jiff::SignedDuration::from_micros(period.0))
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl schemars::JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "examples": ["7d", "36h"] })
    }
}
