//! `results.csv`: a row for each result. Only `test` and `outcome` are needed.

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use testsieve_config::check_name;
use testsieve_core::Digest;
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};

use crate::durations::Durations;
use crate::sheet::{Header, Sheet, unguarded};
use crate::{Defaults, dates};

pub const BUILD: &[&str] = &["build", "buildid", "buildnumber", "revision"];
pub const PRODUCT: &[&str] = &["product"];
pub const TIME: &[&str] = &["time", "timestamp", "datetime", "date"];
const TEST: &[&str] = &["test", "testname", "testcase"];
const OUTCOME: &[&str] = &["outcome", "verdict", "result", "status"];
const SECONDS: &[&str] = &["durations", "duration", "durationseconds", "seconds"];

pub fn header(sheet: &Sheet) -> Option<Header> {
    sheet.header(|header| header.column(TEST).and(header.column(OUTCOME)).is_some())
}

pub fn read(sheet: &Sheet, header: &Header, defaults: &Defaults) -> Result<Vec<Batch>> {
    let column = |names| header.only_column(sheet, names);
    let (build, time, product) = (column(BUILD)?, column(TIME)?, column(PRODUCT)?);
    let (test, outcome, seconds) = (column(TEST)?, column(OUTCOME)?, column(SECONDS)?);
    let mut builds = Builds::default();
    let mut durations = Durations::default();
    let mut times: Vec<(String, usize)> = Vec::new();
    sheet.rows(header, |row| {
        let result = Observed {
            test: row.name(test).into(),
            outcome: verdict(row.value(outcome))?,
            seconds: durations.read(row.value(seconds), row.at)?,
            cause: Cause::Unknown,
        };
        ensure!(!result.test.trim().is_empty(), "the test has no name");
        if times.last().is_none_or(|(last, _)| last != row.value(time)) {
            times.push((row.value(time).into(), row.at));
        }
        let name = match row.name(build) {
            "" if build.is_none() && defaults.build.is_empty() => row.value(time),
            "" => &defaults.build,
            name => name,
        };
        let is_gap =
            name.is_empty() && builds.all.first().is_some_and(|first| !first[0].build.is_empty());
        ensure!(!is_gap, "the row names no build, but those above do; fill it in");
        let batch = builds.batch(name, unguarded(row.value(product)), defaults)?;
        // Dates can be read only when all are known. Until then this counts into `times`.
        if batch.time == 0 && !row.value(time).is_empty() {
            batch.time = times.len() as i64;
        }
        batch.results.push(result);
        Ok(())
    })?;
    durations.check(sheet, header.separator)?;
    let times = dates::of_column(sheet, &times)?;
    for batch in builds.all.iter_mut().flatten().filter(|batch| batch.time != 0) {
        batch.time = times[batch.time as usize - 1];
    }
    let mut batches: Vec<Batch> = oldest_first(builds.all).into_iter().flatten().collect();
    batches.iter_mut().filter(|batch| batch.build.is_empty()).for_each(name_by_content);
    Ok(batches)
}

/// The file's order stands, unless it is plainly newest first.
fn oldest_first(mut builds: Vec<Vec<Batch>>) -> Vec<Vec<Batch>> {
    let time = |build: &Vec<Batch>| build[0].time;
    let falls = builds.is_sorted_by(|a, b| time(a) >= time(b) && time(b) != 0);
    if falls && builds.first().map(time) != builds.last().map(time) {
        builds.reverse();
    }
    builds
}

/// So that the same results are the same build, wherever their file lies.
pub fn name_by_content(batch: &mut Batch) {
    let line = |result: &Observed| {
        format!("{}\0{}\0{}\0", result.test, result.outcome as u8, result.seconds)
    };
    let content = batch.time.to_string() + &batch.results.iter().map(line).collect::<String>();
    batch.build = format!("{:.12}", Digest::of(content.as_bytes()).to_string());
}

pub fn verdict(word: &str) -> Result<PastOutcome> {
    let is = |words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
    Ok(match word {
        _ if is(&["pass", "passed", "ok", "success", "succeeded"]) => PastOutcome::Pass,
        _ if is(&["fail", "failed", "failure", "error", "nok"]) => PastOutcome::Fail,
        _ if is(&["skip", "skipped", "not run", "not executed", "blocked"]) => PastOutcome::Skip,
        "" => bail!("the outcome is missing; write pass, fail or skip"),
        _ => bail!("`{word:.60}` is no outcome; write pass, fail or skip"),
    })
}

/// In the order of their first rows.
#[derive(Default)]
struct Builds {
    all: Vec<Vec<Batch>>,
    places: HashMap<String, (usize, HashMap<String, usize>)>,
}

impl Builds {
    fn batch(&mut self, build: &str, product: &str, defaults: &Defaults) -> Result<&mut Batch> {
        let product = if product.is_empty() { &defaults.product } else { product };
        let known = self.places.get(build);
        if let Some((build, batch)) =
            known.and_then(|(build, products)| Some((*build, *products.get(product)?)))
        {
            return Ok(&mut self.all[build][batch]);
        }
        if !product.is_empty() {
            check_name(product).map_err(anyhow::Error::msg)?;
        }
        let (place, products) = self.places.entry(build.into()).or_insert_with(|| {
            self.all.push(Vec::new());
            (self.all.len() - 1, HashMap::default())
        });
        let batches = &mut self.all[*place];
        products.insert(product.into(), batches.len());
        batches.push(Batch { product: product.into(), ..defaults.batch(build) });
        batches.last_mut().context("a batch was just added")
    }
}
