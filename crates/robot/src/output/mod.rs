//! Streams `output.xml` into results. Keywords are looked at only to recognise a dry run.

mod dry_run;
mod metadata;
pub mod noted;
mod observed;
mod outcome;
mod salvage;
mod steps;
mod xml;

use std::io::Read;

use quick_xml::events::BytesStart;
use testsieve_core::suite::{RobotOutput, SuiteResult, TestResult};

use crate::{ALL_TESTS_METADATA, USES_METADATA};
use dry_run::{Body, Element, Step};
use metadata::Metadata;
use outcome::{Status, StatusElement};
pub use salvage::salvage_failures;
pub use steps::{LoggedStep, LoggedSteps, read_steps};
use xml::Xml;

/// Why an output file gave no results. Positions are byte offsets.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error("the output is empty; Robot was probably killed")]
    Empty,
    #[error(
        "the output is JSON, which is not supported; convert it with `rebot --output FILE.xml`"
    )]
    Json,
    #[error("this is not a Robot Framework output: found {found} at byte {position}")]
    NotRobot { found: String, position: u64 },
    #[error("the output is cut off at byte {position}; Robot was killed or is still running")]
    Truncated { position: u64 },
    #[error("the output is damaged at byte {position}: {cause}")]
    Malformed { cause: String, position: u64 },
    #[error("the output's elements are nested too deeply at byte {position}")]
    TooDeep { position: u64 },
    #[error("cannot read the output at byte {position}: {cause}")]
    Io { cause: String, position: u64 },
}

/// Suites are read recursively, so their depth is bounded by the stack.
const MAX_SUITE_DEPTH: usize = 128;
/// Each suite holds a copy of the names above it.
const MAX_NAME_BYTES: usize = 16 << 10;
/// How the names start of the metadata that testsieve's helpers write.
const OWN_METADATA: &str = "testsieve";

/// Reads the XML output of Robot Framework 3.2 to 7, rebot or pabot.
pub fn read_output(input: impl Read) -> Result<RobotOutput, OutputError> {
    let mut reader = OutputReader {
        xml: Xml::new(input),
        output: RobotOutput::default(),
        metadata: Metadata::default(),
        uses: Default::default(),
    };
    reader.document()?;
    reader.metadata.add_to(&mut reader.output);
    Ok(RobotOutput { observed: reader.uses.finish(), ..reader.output })
}

/// Of a generator such as `Robot 7.1.1 (Python 3.11.7 on linux)`.
fn version_in(generator: &str) -> String {
    generator.split(' ').nth(1).unwrap_or_default().into()
}

struct OutputReader<R> {
    xml: Xml<R>,
    output: RobotOutput,
    metadata: Metadata,
    uses: observed::Entries,
}

impl<R: Read> OutputReader<R> {
    fn document(&mut self) -> Result<(), OutputError> {
        let root = self.xml.root("robot")?;
        let generator = self.xml.attribute(&root, "generator")?;
        self.output.robot_version = version_in(&generator);
        let mut has_suite = false;
        while let Some(child) = self.xml.child()? {
            if child.name().0 == "suite" {
                has_suite = true;
                self.suite(&child, &SuiteResult::default(), 0)?;
            } else {
                self.xml.skip()?;
            }
        }
        if !has_suite {
            return Err(self.xml.not_robot("no suite"));
        }
        self.xml.end()
    }

    fn suite(
        &mut self,
        start: &BytesStart,
        parent: &SuiteResult,
        depth: usize,
    ) -> Result<(), OutputError> {
        if depth > MAX_SUITE_DEPTH {
            return Err(OutputError::TooDeep { position: self.xml.position() });
        }
        let name = self.xml.attribute(start, "name")?;
        let source = self.xml.attribute(start, "source")?.replace('\\', "/");
        let mut suite = SuiteResult {
            name: if depth == 0 { name } else { format!("{}.{name}", parent.name) },
            run_from: if parent.run_from.is_empty() { &source } else { &parent.run_from }.clone(),
            source,
            ..SuiteResult::default()
        };
        if suite.name.len().max(suite.source.len()) > MAX_NAME_BYTES {
            return Err(self.xml.malformed("a suite's full name or path is longer than 16 KiB"));
        }
        let first = self.output.suites.len();
        let (mut teardown, mut elapsed) = (None, 0.0);
        while let Some(child) = self.xml.child()? {
            match child.name().0 {
                "suite" => self.suite(&child, &suite, depth + 1)?,
                "test" => suite.tests.push(self.test(&child)?),
                "kw" => {
                    let kind = self.xml.attribute(&child, "type")?;
                    let verdict = self.fixture(&child)?;
                    if kind.eq_ignore_ascii_case("teardown") {
                        teardown = Some(verdict);
                    }
                }
                "status" => {
                    elapsed = seconds(&self.xml, &child)?;
                    self.xml.skip()?;
                }
                "meta" => self.metadata_item(&child, &mut suite)?,
                // Robot 3.2 wraps metadata and tags in one more element.
                "metadata" => {
                    while let Some(item) = self.xml.child()? {
                        self.metadata_item(&item, &mut suite)?;
                    }
                }
                _ => self.xml.skip()?,
            }
        }
        if !suite.tests.is_empty() || suite.all_tests == Some(0) {
            let below = self.output.suites[first..].iter().map(SuiteResult::seconds).sum::<f64>();
            suite.fixture_seconds = (elapsed - below - suite.seconds()).max(0.0);
            self.output.suites.insert(first, suite);
        }
        if depth == 0 {
            self.output.took(elapsed);
        }
        if let Some(teardown) = teardown {
            let tests = self.output.suites[first..].iter_mut().flat_map(|suite| &mut suite.tests);
            tests.for_each(|test| outcome::apply_suite_teardown(test, &teardown));
        }
        Ok(())
    }

    fn metadata_item(
        &mut self,
        start: &BytesStart,
        suite: &mut SuiteResult,
    ) -> Result<(), OutputError> {
        let name = self.xml.attribute(start, "name")?;
        if !name.to_ascii_lowercase().starts_with(OWN_METADATA) {
            return self.xml.skip();
        }
        let value = self.xml.whole_text()?;
        if name.eq_ignore_ascii_case(ALL_TESTS_METADATA) {
            suite.all_tests = value.parse().ok();
        } else if name.starts_with(USES_METADATA) {
            self.uses.add(&suite.source, &value);
        } else {
            self.metadata.take(&name, value);
        }
        Ok(())
    }

    fn fixture(&mut self, start: &BytesStart) -> Result<StatusElement, OutputError> {
        let mut around = Body::default();
        let verdict = around.read_step(&mut self.xml, Step::of_keyword(start))?;
        self.output.dry_run |= around.shows_dry_run(Status::Pass);
        verdict.ok_or_else(|| self.xml.malformed("a suite setup or teardown has no status"))
    }

    fn test(&mut self, start: &BytesStart) -> Result<TestResult, OutputError> {
        let name = self.xml.attribute(start, "name")?;
        let mut body = Body::default();
        let mut run_was_stopped = false;
        let (mut ending, mut started) = (None, String::new());
        while let Some(child) = self.xml.child()? {
            match Element::of(&child) {
                Element::Status(status) => {
                    let seconds = seconds(&self.xml, &child)?;
                    let start = self.xml.attribute(&child, "start")?;
                    started =
                        noted::start_digits(&(start + &self.xml.attribute(&child, "starttime")?));
                    ending = status.zip(Some((seconds, self.xml.text()?)));
                }
                Element::Tag => run_was_stopped |= self.xml.text()? == "robot:exit",
                Element::Step(step) => {
                    body.read_step(&mut self.xml, step)?;
                }
                _ if child.name().0 == "tags" => {
                    while self.xml.child()?.is_some() {
                        run_was_stopped |= self.xml.text()? == "robot:exit";
                    }
                }
                _ => self.xml.skip()?,
            }
        }
        let Some((status, (seconds, message))) = ending else {
            return Err(self.xml.malformed(format!("test {name:?} has no valid status")));
        };
        self.output.dry_run |= body.shows_dry_run(status);
        let verdict = StatusElement { status, message };
        let outcome = outcome::of_test(&verdict, run_was_stopped && body.is_empty());
        Ok(TestResult {
            name,
            outcome,
            seconds,
            message: outcome::capped(&verdict.message),
            started,
        })
    }
}

fn seconds(xml: &Xml<impl Read>, status: &BytesStart) -> Result<f64, OutputError> {
    let seconds = match xml.attribute(status, "elapsed")?.parse::<f64>() {
        Ok(seconds) => seconds,
        Err(_) => {
            let time = |name| {
                let text = xml.attribute(status, name).ok()?;
                jiff::civil::DateTime::strptime("%Y%m%d %H:%M:%S%.f", text).ok()
            };
            let times = time("starttime").zip(time("endtime"));
            times.map_or(0.0, |(start, end)| end.duration_since(start).as_secs_f64())
        }
    };
    // Timestamps are local, so the clock can go back during a test.
    Ok(if seconds.is_finite() { seconds.max(0.0) } else { 0.0 })
}
