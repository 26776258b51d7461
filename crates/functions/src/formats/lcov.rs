//! lcov's tracefiles, versions 1 and 2.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Counted, Report, SourceFile, is_not_zero, line_number, without_file};

pub fn begins(head: &str) -> bool {
    let mut lines = head.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| ["TN:", "SF:", "KF:"].iter().any(|key| line.starts_with(key)))
}

/// One report for each test name.
pub fn parse(text: &str) -> Result<Vec<Report>, String> {
    let mut parser = Parser::default();
    for (at, line) in text.lines().enumerate() {
        // Files that were joined keep their byte order marks.
        let line = line.trim_start_matches('\u{feff}').trim();
        parser.line(line).map_err(|cause| format!("line {}: {cause}", at + 1))?;
    }
    if parser.record.is_some() {
        return Err("the file is cut off: the last `end_of_record` is missing".into());
    }
    let report = |(test, files): (&str, _)| Report {
        test: (!test.is_empty()).then(|| test.into()),
        bases: Vec::new(),
        files,
    };
    Ok(parser.tests.into_iter().map(report).collect())
}

#[derive(Default)]
struct Parser<'a> {
    test: &'a str,
    record: Option<Record<'a>>,
    tests: BTreeMap<&'a str, Vec<SourceFile>>,
}

type Lines = (u32, Option<u32>);

#[derive(Default)]
struct Record<'a> {
    path: &'a str,
    places: Vec<(&'a str, Lines)>,
    /// The places that `FNA` refers to.
    leaders: HashMap<&'a str, Lines>,
    ran: BTreeMap<&'a str, bool>,
    lines_run: Vec<u32>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a str) -> Result<(), String> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        if line == "end_of_record" {
            let record = self.record.take().ok_or("`end_of_record` without `SF:`")?;
            self.tests.entry(self.test).or_default().push(record.finish());
            return Ok(());
        }
        let (key, value) = (line.split_once(':'))
            .filter(|(key, _)| key.bytes().all(|byte| byte.is_ascii_uppercase()))
            .ok_or("this is not a line of lcov's")?;
        match (key, &mut self.record) {
            ("TN", None) => self.test = value.trim(),
            ("SF" | "KF", None) => self.record = Some(Record { path: value, ..Record::default() }),
            ("TN" | "SF" | "KF", Some(_)) => return Err("`end_of_record` is missing".into()),
            (_, Some(record)) => record.entry(key, value)?,
            (_, None) => return Err(format!("`{key:.10}:` without `SF:`")),
        }
        Ok(())
    }
}

impl<'a> Record<'a> {
    fn entry(&mut self, key: &str, value: &'a str) -> Result<(), String> {
        let split = |text: &'a str| text.split_once(',').ok_or(format!("`{key}:` lacks a field"));
        match key {
            "DA" => {
                let (line, rest) = split(value)?;
                let line = line_number(line)?;
                let count = rest.split_once(',').map_or(rest, |(count, _checksum)| count);
                self.lines_run.extend(is_not_zero(count)?.then_some(line));
            }
            "FN" => {
                let (first, rest) = split(value)?;
                let ended = rest.split_once(',');
                let ended = ended.and_then(|(last, name)| Some((line_number(last).ok()?, name)));
                let (last, name) = ended.map_or((None, rest), |(last, name)| (Some(last), name));
                self.places.push((name, (line_number(first)?, last)));
            }
            "FNDA" => {
                let (count, name) = split(value)?;
                *self.ran.entry(name).or_default() |= is_not_zero(count)?;
            }
            "FNL" => {
                let (index, rest) = split(value)?;
                let lines = match rest.split_once(',') {
                    Some((first, last)) => (line_number(first)?, Some(line_number(last)?)),
                    None => (line_number(rest)?, None),
                };
                self.leaders.insert(index, lines);
            }
            "FNA" => {
                let (index, rest) = split(value)?;
                let (count, name) = split(rest)?;
                self.places.push((name, *self.leaders.get(index).ok_or("`FNA:` without `FNL:`")?));
                *self.ran.entry(name).or_default() |= is_not_zero(count)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self) -> SourceFile {
        let counted = |name, lines: Option<Lines>| Counted {
            name: without_file(name).into(),
            first_line: lines.map(|(first, _)| first),
            last_line: lines.and_then(|(_, last)| last),
            ran: self.ran.get(name).copied(),
        };
        let mut unplaced = self.ran.clone();
        let mut functions = Vec::new();
        for (name, lines) in &self.places {
            unplaced.remove(name);
            functions.push(counted(name, Some(*lines)));
        }
        functions.extend(unplaced.into_keys().map(|name| counted(name, None)));
        SourceFile { path: self.path.into(), functions, lines_run: self.lines_run }
    }
}
