//! JUnit XML. A test is called `classname.name`, which for Robot's xUnit file is its full name.
//! One that stands in several suites, as on several boards, is a test for each: `name [suite]`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use testsieve_core::history::{Cause, Observed, PastOutcome, name_in_suite};

use crate::durations::Durations;
use crate::sheet::Sheet;
use crate::xml::attribute;

/// What can tell two suites apart, the most telling first.
const MARKS: [&str; 3] = ["name", "package", "hostname"];
/// However deeply suites are nested.
const LONGEST_PATH: usize = 500;

/// Its marks, each after those of the suites around it.
type Suite = [String; MARKS.len()];

pub fn read(file: &Path) -> Result<Vec<Observed>> {
    let source = Sheet::open(file)?;
    let mut reader = Reader::from_str(&source.text);
    reader.config_mut().expand_empty_elements = true;
    let (mut results, mut durations) = (Vec::new(), Durations::default());
    let (mut depth, mut case) = (0_usize, None);
    let (mut suites, mut open, mut homes) = (vec![Suite::default()], vec![0], Vec::new());
    loop {
        let at = reader.buffer_position() as usize;
        match reader.read_event().map_err(|error| source.error(at, error))? {
            Event::Start(element) => {
                depth += 1;
                match (element.name().0, &mut case) {
                    ("testsuite" | "testsuites", _) => {
                        let around = &suites[open[open.len() - 1]];
                        // The outermost list is named after the report, not after a board.
                        let suite = match (depth, element.name().0) {
                            (1, "testsuites") => Ok(Suite::default()),
                            _ => read_suite(&element, around),
                        };
                        open.push(suites.len());
                        suites.push(suite.map_err(|error| source.error(at, error))?);
                    }
                    ("testcase", _) => {
                        let read = read_case(&element, &mut durations, at);
                        case = Some(read.map_err(|error| source.error(at, error))?);
                    }
                    ("failure" | "error" | "flakyFailure" | "flakyError", Some(case)) => {
                        case.outcome = PastOutcome::Fail
                    }
                    ("skipped", Some(case)) if case.outcome == PastOutcome::Pass => {
                        case.outcome = PastOutcome::Skip
                    }
                    _ => {}
                }
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                match element.name().0 {
                    "testcase" => results.extend(case.take()),
                    "testsuite" | "testsuites" if open.len() > 1 => _ = open.pop(),
                    _ => {}
                }
                homes.resize(results.len(), open[open.len() - 1]);
            }
            Event::Eof if depth > 0 => bail!(source.error(at, "the file is cut off")),
            Event::Eof => break,
            _ => {}
        }
    }
    durations.check(&source, b',')?;
    tell_apart(&mut results, &homes.iter().map(|home| &suites[*home]).collect::<Vec<_>>());
    Ok(results)
}

fn read_suite(element: &BytesStart, around: &Suite) -> Result<Suite> {
    let mut suite = around.clone();
    for (path, mark) in suite.iter_mut().zip(MARKS) {
        let own = attribute(element, mark)?;
        if !own.is_empty() && own != *path && path.len() < LONGEST_PATH {
            *path = if path.is_empty() { own } else { format!("{path}/{own}") };
        }
    }
    Ok(suite)
}

/// A test that comes again in the same suite, or in one that is marked alike, is a retry.
fn tell_apart(results: &mut [Observed], suites: &[&Suite]) {
    let mut namesakes: HashMap<String, Vec<usize>> = HashMap::default();
    for (at, result) in results.iter().enumerate() {
        namesakes.entry(result.test.clone()).or_default().push(at);
    }
    for places in namesakes.values() {
        let differs =
            |mark: &usize| places.iter().any(|at| suites[*at][*mark] != suites[places[0]][*mark]);
        let Some(mark) = (0..MARKS.len()).find(differs) else { continue };
        for &at in places.iter().filter(|at| !suites[**at][mark].is_empty()) {
            results[at].test = name_in_suite(&results[at].test, &suites[at][mark]);
        }
    }
}

fn read_case(element: &BytesStart, durations: &mut Durations, at: usize) -> Result<Observed> {
    let (class, name) = (attribute(element, "classname")?, attribute(element, "name")?);
    ensure!(!name.trim().is_empty(), "the test has no name");
    Ok(Observed {
        // CTest repeats the name as the class.
        test: if class.is_empty() || class == name { name } else { format!("{class}.{name}") },
        outcome: match attribute(element, "status")?.to_lowercase().as_str() {
            "notrun" | "disabled" | "skipped" => PastOutcome::Skip,
            "fail" | "failed" => PastOutcome::Fail,
            _ => PastOutcome::Pass,
        },
        seconds: durations.read(attribute(element, "time")?.trim(), at)?,
        cause: Cause::Unknown,
    })
}
