//! JUnit XML. A test is called `classname.name`, which for Robot's xUnit file is its full name.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use testsieve_core::history::{Cause, Observed, Verdict};

use crate::durations::Durations;
use crate::sheet::Sheet;
use crate::xml::attribute;

pub fn read(file: &Path) -> Result<Vec<Observed>> {
    let source = Sheet::open(file)?;
    let mut reader = Reader::from_str(&source.text);
    reader.config_mut().expand_empty_elements = true;
    let (mut results, mut durations) = (Vec::new(), Durations::default());
    let (mut depth, mut case) = (0_usize, None);
    loop {
        let at = reader.buffer_position() as usize;
        match reader.read_event().map_err(|error| source.error(at, error))? {
            Event::Start(element) => {
                depth += 1;
                match (element.name().0, &mut case) {
                    ("testcase", _) => {
                        let read = read_case(&element, &mut durations, at);
                        case = Some(read.map_err(|error| source.error(at, error))?);
                    }
                    ("failure" | "error" | "flakyFailure" | "flakyError", Some(case)) => {
                        case.outcome = Verdict::Fail
                    }
                    ("skipped", Some(case)) if case.outcome == Verdict::Pass => {
                        case.outcome = Verdict::Skip
                    }
                    _ => {}
                }
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                results.extend(case.take_if(|_| element.name().0 == "testcase"));
            }
            Event::Eof if depth > 0 => bail!(source.error(at, "the file is cut off")),
            Event::Eof => return durations.check(&source, b',').map(|()| results),
            _ => {}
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
            "notrun" | "disabled" | "skipped" => Verdict::Skip,
            "fail" | "failed" => Verdict::Fail,
            _ => Verdict::Pass,
        },
        seconds: durations.read(attribute(element, "time")?.trim(), at)?,
        cause: Cause::Unknown,
    })
}
