//! Reads each test's steps, for people: what the test says, and what happened below that.

use std::io::Read;

use quick_xml::events::BytesStart;

use super::outcome::capped;
use super::xml::Xml;
use super::{MAX_SUITE_DEPTH, OutputError, seconds};

const MOST_STEPS: usize = 200;
const DEEPEST_LOG: usize = 24;
/// The end of a log is kept, which is where a failure shows.
const LOG_BYTES_OF_A_FAILURE: usize = 16_000;
const LOG_BYTES_OTHERWISE: usize = 1_000;

/// A keyword call or control structure in a test's own body.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoggedStep {
    /// `SETUP`, `TEARDOWN`, `FOR` and the like; empty for a plain call.
    pub kind: String,
    pub name: String,
    pub arguments: Vec<String>,
    /// As Robot spells it.
    pub status: String,
    pub seconds: f64,
    /// The calls and messages below it, indented.
    pub log: String,
}

#[derive(Debug, Default)]
pub struct LoggedSteps {
    /// By suite and test, in the order of [`super::read_output`].
    pub of_tests: Vec<Vec<Vec<LoggedStep>>>,
    /// The suite setups and teardowns that failed, each with its suite's full name.
    pub failed_fixtures: Vec<(String, LoggedStep)>,
}

pub fn read_steps(input: impl Read) -> Result<LoggedSteps, OutputError> {
    let (mut xml, mut steps) = (Xml::new(input), LoggedSteps::default());
    xml.root("robot")?;
    read_suite(&mut xml, &mut steps, &mut Vec::new())?;
    Ok(steps)
}

/// `names` are those of the suite and the suites above it.
fn read_suite(
    xml: &mut Xml<impl Read>,
    steps: &mut LoggedSteps,
    names: &mut Vec<String>,
) -> Result<(), OutputError> {
    let (first, mut tests) = (steps.of_tests.len(), Vec::new());
    while let Some(child) = xml.child()? {
        match child.name().0 {
            "suite" if names.len() <= MAX_SUITE_DEPTH => {
                names.push(capped(&xml.attribute(&child, "name")?));
                read_suite(xml, steps, names)?;
                names.pop();
            }
            "test" => tests.push(read_test(xml)?),
            "kw" => {
                let failed = Some(read_step(xml, &child, 0)?).filter(|step| step.status == "FAIL");
                steps.failed_fixtures.extend(failed.map(|step| (names.join("."), step)));
            }
            _ => xml.skip()?,
        }
    }
    if !tests.is_empty() {
        steps.of_tests.insert(first, tests);
    }
    Ok(())
}

fn is_step(element: &BytesStart) -> bool {
    matches!(super::Element::of(element), super::Element::Step(_))
}

fn read_test(xml: &mut Xml<impl Read>) -> Result<Vec<LoggedStep>, OutputError> {
    let mut steps = Vec::new();
    while let Some(child) = xml.child()? {
        match is_step(&child).then(|| read_step(xml, &child, 0)).transpose()? {
            Some(step) if steps.len() < MOST_STEPS || step.status == "FAIL" => steps.push(step),
            Some(_) => {}
            None => xml.skip()?,
        }
    }
    Ok(steps)
}

fn read_step(
    xml: &mut Xml<impl Read>,
    start: &BytesStart,
    depth: usize,
) -> Result<LoggedStep, OutputError> {
    let kind = match (start.name().0, xml.attribute(start, "type")?.to_uppercase()) {
        ("kw", kind) => kind.replace("KW", ""),
        ("branch", kind) => kind,
        (element, _) => element.to_uppercase(),
    };
    let name = xml.attribute(start, "name")? + &xml.attribute(start, "condition")?;
    let mut flavor = Some(xml.attribute(start, "flavor")?).filter(|word| !word.is_empty());
    let mut step = LoggedStep { kind, name, ..LoggedStep::default() };
    while let Some(child) = xml.child()? {
        match child.name().0 {
            "arg" => step.arguments.push(capped(&xml.text()?)),
            "value" => {
                step.arguments.extend(flavor.take().into_iter().chain([capped(&xml.text()?)]))
            }
            "var" => {
                let (name, text) = (xml.attribute(&child, "name")?, capped(&xml.text()?));
                match start.name().0 {
                    "iter" => step.arguments.push(format!("{name} = {text}")),
                    "for" | "variable" => step.arguments.push(text),
                    _ => {}
                }
            }
            "arguments" => {
                while xml.child()?.is_some() {
                    step.arguments.push(capped(&xml.text()?));
                }
            }
            "msg" => {
                let level = xml.attribute(&child, "level")?;
                let text = String::from_utf8_lossy(xml.start_of_text(LOG_BYTES_OF_A_FAILURE / 2)?);
                let plain = quick_xml::escape::unescape(&text).unwrap_or(text.as_ref().into());
                step.log += &format!("{level}  {plain}\n");
            }
            "status" => {
                (step.status, step.seconds) =
                    (xml.attribute(&child, "status")?, seconds(xml, &child)?);
                xml.skip()?;
            }
            _ if is_step(&child) && depth < DEEPEST_LOG => {
                let inner = read_step(xml, &child, depth + 1)?;
                if !inner.status.starts_with("NOT") {
                    let words = [&inner.kind, &inner.name].into_iter().chain(&inner.arguments);
                    let words: Vec<&str> =
                        words.filter(|word| !word.is_empty()).map(String::as_str).collect();
                    step.log += &format!("{}\n", words.join("    "));
                    step.log.extend(inner.log.lines().flat_map(|line| ["  ", line, "\n"]));
                }
            }
            _ => xml.skip()?,
        }
        if step.log.len() > 2 * LOG_BYTES_OF_A_FAILURE {
            keep_end(&mut step.log, LOG_BYTES_OF_A_FAILURE);
        }
    }
    let failed = step.status == "FAIL";
    keep_end(&mut step.log, if failed { LOG_BYTES_OF_A_FAILURE } else { LOG_BYTES_OTHERWISE });
    Ok(step)
}

fn keep_end(log: &mut String, bytes: usize) {
    if log.len() > bytes {
        log.replace_range(..log.ceil_char_boundary(log.len() - bytes), "…");
    }
}
