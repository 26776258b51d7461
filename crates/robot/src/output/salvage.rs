//! Finds the failures in an output that is cut off, damaged or nested too deeply to be read.
//!
//! Robot escapes every angle bracket in texts and attributes, so each tag can be found by itself,
//! whatever came before it.

use std::io::{BufRead, BufReader, Read};

use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::BytesStart;
use testsieve_core::suite::{RobotOutput, SuiteResult, TestResult};

use super::noted::start_digits;
use super::outcome::{self, Message, Status, StatusElement};
use super::{MAX_NAME_BYTES, MAX_SUITE_DEPTH, Metadata};

/// Of one tag, or of the text after it.
const MOST_BYTES: u64 = 1 << 20;

/// Holds only failures, so it can never be proof.
pub fn salvage_failures(input: impl Read) -> RobotOutput {
    let mut input = BufReader::with_capacity(1 << 16, input);
    let (mut scanner, mut piece) = (Scanner::default(), Vec::new());
    // Each piece is a tag without its `<`, and the text that follows it.
    while input.by_ref().take(MOST_BYTES).read_until(b'<', &mut piece).is_ok_and(|read| read > 0) {
        let is_cut = piece.len() as u64 == MOST_BYTES && piece.last() != Some(&b'<');
        if piece.pop_if(|last| *last == b'<').is_none() {
            let _ = input.skip_until(b'<');
        }
        let read = String::from_utf8_lossy(&piece);
        // A test with an endless name has failed all the same.
        if let Some((tag, text)) = read.split_once('>').or(is_cut.then_some((&read, ""))) {
            // An entity that is cut in two would leave all the others unread.
            scanner.take(tag, &text[..text.rfind('&').filter(|_| is_cut).unwrap_or(text.len())]);
        }
        piece.clear();
    }
    scanner.finish()
}

#[derive(Default)]
struct Scanner {
    output: RobotOutput,
    metadata: Metadata,
    /// Each with the index of the first finished suite below it.
    open_suites: Vec<(SuiteResult, usize)>,
    /// How many open suites lie too deep to be kept. Their files still count.
    deeper: usize,
    test: Option<OpenTest>,
    in_suite_teardown: bool,
    /// The open elements inside the current test or suite.
    depth: usize,
    /// With its start. It is the enclosing element's own, if that ends next.
    status: Option<(StatusElement, String)>,
}

#[derive(Default)]
struct OpenTest {
    name: String,
    has_steps: bool,
    was_stopped: bool,
    /// Of its first step that failed.
    failure: Option<StatusElement>,
}

impl Scanner {
    fn take(&mut self, tag: &str, text: &str) {
        if let Some(name) = tag.strip_prefix('/') {
            return self.end(name.trim());
        }
        let content = tag.trim_end_matches('/');
        let name = content.split(char::is_whitespace).next().unwrap_or_default();
        let start = BytesStart::from_content(content, name.len());
        let attribute = |name: &str| {
            let found = start.try_get_attribute(name).ok().flatten();
            let value = found.and_then(|it| it.normalized_value(XmlVersion::Implicit1_0).ok());
            value.unwrap_or_default().into_owned()
        };
        let is_empty = tag.ends_with('/');
        let text = || match is_empty {
            true => String::new(),
            false => unescape(text).map_or_else(|_| text.into(), Into::into),
        };
        match name {
            "robot" => self.output.robot_version = super::version_in(&attribute("generator")),
            "suite" if !is_empty => self.start_suite(&attribute("name"), &attribute("source")),
            "test" => {
                self.end_test();
                self.test = Some(OpenTest { name: attribute("name"), ..OpenTest::default() });
            }
            "status" => {
                let started = start_digits(&(attribute("start") + &attribute("starttime")));
                let mut message = Message::default();
                message.push(&text());
                let verdict = |status| StatusElement { status, message: message.finish() };
                self.status = Status::parse(&attribute("status")).map(|it| (verdict(it), started));
            }
            "meta" | "item" => self.metadata.take(&attribute("name"), text()),
            "tag" if self.depth == 0 => {
                let is_mark = text() == "robot:exit";
                self.test.iter_mut().for_each(|test| test.was_stopped |= is_mark);
            }
            _ if is_step(name) && !is_empty => {
                if self.depth == 0 {
                    self.in_suite_teardown =
                        self.test.is_none() && attribute("type").eq_ignore_ascii_case("teardown");
                }
                self.depth += 1;
                self.status = None;
                self.test.iter_mut().for_each(|test| test.has_steps = true);
            }
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        match name {
            "test" => {
                self.depth = 0;
                self.end_test();
            }
            "suite" => self.end_suite(),
            _ if is_step(name) => {
                self.depth = self.depth.saturating_sub(1);
                if let Some((verdict, _)) = self.status.take().filter(|_| self.depth == 0) {
                    self.end_outermost_step(verdict);
                }
            }
            _ => {}
        }
    }

    fn end_outermost_step(&mut self, verdict: StatusElement) {
        match (&mut self.test, self.open_suites.last_mut()) {
            (Some(test), _) if verdict.status == Status::Fail => {
                test.failure.get_or_insert(verdict);
            }
            (None, Some((suite, first))) if self.in_suite_teardown => {
                let below = self.output.suites[*first..].iter_mut().chain([suite]);
                below
                    .flat_map(|suite| &mut suite.tests)
                    .for_each(|test| outcome::apply_suite_teardown(test, &verdict));
            }
            _ => {}
        }
    }

    /// A test that lacks its own status has failed if one of its steps has.
    fn end_test(&mut self) {
        let status = self.status.take().filter(|_| self.depth == 0);
        self.depth = 0;
        let Some((test, (suite, _))) = self.test.take().zip(self.open_suites.last_mut()) else {
            return;
        };
        if let Some((verdict, started)) = status.or(test.failure.map(|it| (it, String::new()))) {
            let outcome = outcome::of_test(&verdict, test.was_stopped && !test.has_steps);
            let (name, message) = (test.name, outcome::capped(&verdict.message));
            suite.tests.push(TestResult { name, outcome, seconds: 0.0, message, started });
        }
    }

    fn start_suite(&mut self, name: &str, source: &str) {
        self.end_test();
        let first = self.output.suites.len();
        let above = self.open_suites.last().map(|(suite, _)| format!("{}.", suite.name));
        let mut name = above.unwrap_or_default() + name;
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        if self.open_suites.len() > MAX_SUITE_DEPTH {
            self.keep_innermost();
            self.deeper += 1;
        }
        let source = source.replace('\\', "/");
        self.open_suites.push((SuiteResult { source, name, ..SuiteResult::default() }, first));
    }

    fn end_suite(&mut self) {
        self.end_test();
        match self.deeper.checked_sub(1) {
            Some(deeper) => self.deeper = deeper,
            None => self.keep_innermost(),
        }
    }

    fn keep_innermost(&mut self) {
        let innermost = self.open_suites.pop().map(|(suite, _)| suite);
        self.output.suites.extend(innermost.filter(|suite| !suite.tests.is_empty()));
    }

    fn finish(mut self) -> RobotOutput {
        self.end_test();
        while !self.open_suites.is_empty() {
            self.keep_innermost();
        }
        self.metadata.add_to(&mut self.output);
        self.output.failures_only()
    }
}

/// Whether the element has a status of its own.
fn is_step(name: &str) -> bool {
    const STEPS: [&str; 13] = [
        "kw", "for", "while", "iter", "if", "try", "branch", "group", "variable", "return",
        "break", "continue", "error",
    ];
    STEPS.contains(&name)
}
