//! Recognises a date or time as a text that some moment of a period gives in a known format.

use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};
use memchr::memmem;

use super::Hit;

/// Any clock may follow one of these. `%Y.%m.%d` is left out, since that is how versions look.
const DATES: &[&str] = &[
    "%b %e %Y",
    "%b %d %Y",
    "%b %-d %Y",
    "%b %d, %Y",
    "%b %-d, %Y",
    "%d %b %Y",
    "%-d %b %Y",
    "%d-%b-%Y",
    "%a, %d %b %Y",
    "%a, %-d %b %Y",
    "%a %d %b %Y",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
];
const SEPARATORS: &[&str] = &[" ", "T", "_", "-", ""];
const CLOCKS: &[&str] = &["%H:%M:%S", "%I:%M:%S %p", "%H-%M-%S", "%H%M%S", "%H:%M", "%H%M"];
const ZONES: &[&str] = &["", "Z", "%:z", "%z", " %z", " %Z"];
/// `date`, `asctime` and git write the year after the clock.
const DAYS: &[&str] = &["%a %b %e ", "%a %b %d ", "%a %b %-d "];
const CLOCKS_AND_YEARS: &[&str] =
    &["%H:%M:%S %Y", "%H:%M:%S %Y %z", "%H:%M:%S %Z %Y", "%I:%M:%S %p %Z %Y"];
const CLOCK_ALONE: &str = "%H:%M:%S";
/// In seconds. Of a longer period only the end is searched.
const LONGEST_PERIOD: i64 = 31 * 24 * 3600;

/// In seconds since 1970, with both ends.
#[derive(Clone, Copy)]
pub struct Period {
    pub from: i64,
    pub to: i64,
}

pub fn find(text: &str, period: Period, zones: &[TimeZone]) -> Vec<Hit> {
    let period =
        Period { from: period.from.max(period.to.saturating_sub(LONGEST_PERIOD)), ..period };
    let mut hits = seconds_since_1970(text, period);
    for zone in zones {
        let date = |second| Some(zone.to_datetime(Timestamp::from_second(second).ok()?).date());
        let Some((first, last)) = date(period.from).zip(date(period.to)) else { continue };
        let dates = std::iter::successors(Some(first), |date| date.tomorrow().ok());
        for date in dates.take_while(|date| *date <= last) {
            Day { text, period, zone, date }.add_hits(&mut hits);
        }
    }
    hits
}

fn seconds_since_1970(text: &str, period: Period) -> Vec<Hit> {
    const DIGITS: usize = 10;
    let hit = |start: usize| {
        let digits = text.get(start..start + DIGITS)?;
        let is_within = (period.from..=period.to).contains(&digits.parse().ok()?);
        is_within.then(|| Hit::new(start, digits, "<%s>".into()))
    };
    let leads = (period.from / 1_000_000).max(1000)..=period.to / 1_000_000;
    leads.flat_map(|lead| places(text, &lead.to_string())).filter_map(hit).collect()
}

fn places(text: &str, part: &str) -> Vec<usize> {
    memmem::find_iter(text.as_bytes(), part).collect()
}

/// Formats that give the same text on some days, or for UTC, have one form.
fn form(format: &str) -> String {
    let format = format.replace("%e", "%d").replace("%-d", "%d").replace("SZ", "S%:z");
    format!("<{format}>")
}

struct Day<'a> {
    text: &'a str,
    period: Period,
    zone: &'a TimeZone,
    date: Date,
}

impl Day<'_> {
    fn add_hits(&self, hits: &mut Vec<Hit>) {
        for format in DATES.iter().chain(DAYS) {
            let date = self.date.strftime(format).to_string();
            for start in places(self.text, &date) {
                let is_whole = DATES.contains(format);
                hits.extend(is_whole.then(|| Hit::new(start, &date, form(format))));
                let rest = &self.text[start + date.len()..];
                let clock = if is_whole {
                    self.any_clock(rest)
                } else {
                    self.clock(rest, CLOCKS_AND_YEARS)
                };
                hits.extend(clock.map(|(clock_format, clock)| {
                    Hit::new(
                        start,
                        &(date.clone() + &clock),
                        form(&format!("{format}{clock_format}")),
                    )
                }));
            }
        }
        for colon in memchr::memchr_iter(b':', self.text.as_bytes()).filter(|at| *at >= 2) {
            let rest = self.text.get(colon - 2..).unwrap_or_default();
            if rest.as_bytes().get(5) == Some(&b':') {
                let clock = self.clock(rest, &[CLOCK_ALONE]);
                hits.extend(
                    clock.map(|(format, clock)| Hit::new(colon - 2, &clock, form(&format))),
                );
            }
        }
    }

    fn any_clock(&self, text: &str) -> Option<(String, String)> {
        self.moments(text).next()?;
        // A second's fraction cannot be checked, so it is taken as it stands.
        let after_seconds = text.get("T00:00:00".len()..).and_then(|it| it.strip_prefix('.'));
        let digits =
            after_seconds.unwrap_or_default().split(|it: char| !it.is_ascii_digit()).next()?;
        let precise = format!("{CLOCK_ALONE}.{digits}");
        let clocks = || CLOCKS.iter().copied().chain((digits.len() >= 3).then_some(&*precise));
        let clocks =
            SEPARATORS.iter().flat_map(|before| clocks().map(move |clock| (before, clock)));
        let formats = clocks.flat_map(|(before, clock)| {
            ZONES.iter().map(move |zone| format!("{before}{clock}{zone}"))
        });
        let (format, clock) = self.clock(text, &formats.collect::<Vec<_>>())?;
        Some((format.replace(&precise, &format!("{CLOCK_ALONE}%.f")), clock))
    }

    /// The format that gives the longest start of `text`, and that start.
    fn clock(&self, text: &str, formats: &[impl AsRef<str>]) -> Option<(String, String)> {
        let moments: Vec<ZonedDateTime> = self.moments(text).collect();
        let all =
            moments.iter().flat_map(|moment| formats.iter().map(move |it| (moment, it.as_ref())));
        let written = all.filter_map(|(moment, format)| {
            Some((format.to_owned(), jiff::fmt::strtime::format(format, moment).ok()?))
        });
        written
            .filter(|(_, clock)| text.starts_with(clock))
            .min_by_key(|(_, clock)| std::cmp::Reverse(clock.len()))
    }

    /// The moments of the period that the first digits of `text` may stand for.
    fn moments(&self, text: &str) -> impl Iterator<Item = ZonedDateTime> {
        let digits: Vec<i8> =
            text.bytes().take(9).filter(u8::is_ascii_digit).map(|it| (it - b'0') as i8).collect();
        let pair = |at: usize| Some(digits.get(at)? * 10 + digits.get(at + 1)?);
        let (minute, second) = (pair(2), pair(4));
        let hours = pair(0).into_iter().flat_map(|hour| [hour % 12, hour % 12 + 12]);
        let minutes = hours.filter_map(move |hour| {
            let time = jiff::civil::Time::new(hour, minute?, 0, 0).ok()?;
            let ambiguous = self.zone.to_ambiguous_timestamp(self.date.to_datetime(time));
            Some([ambiguous.earlier().ok()?.as_second(), ambiguous.later().ok()?.as_second()])
        });
        let Period { from, to } = self.period;
        let seconds = minutes.flatten().flat_map(move |start| {
            [start + i64::from(second.unwrap_or(0)), from.clamp(start, start + 59)]
        });
        let within = seconds.filter(move |second| (from..=to).contains(second));
        within.filter_map(|second| {
            Some(Timestamp::from_second(second).ok()?.to_zoned_datetime(self.zone.clone()))
        })
    }
}

/// The zone of a commit's date.
pub fn zone_at(seconds_east: i32) -> Option<TimeZone> {
    Offset::from_seconds(seconds_east).ok().map(TimeZone::fixed)
}
