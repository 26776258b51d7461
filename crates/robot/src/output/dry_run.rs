//! Recognises `--dryrun`, which reports PASS and leaves no mark in the output's header.
//!
//! A dry run marks library keywords NOT RUN. So does a real run, but only for a reason: the block
//! around them did not run, or an earlier step ended it. A keyword passed over for no reason shows
//! a dry run.

use std::io::Read;

use quick_xml::events::BytesStart;

use super::OutputError;
use super::outcome::{Status, StatusElement};
use super::xml::Xml;

/// BuiltIn keywords, by the start of their names, that pass and yet end the body around them.
const LEAVING_KEYWORDS: [&str; 6] = [
    "Pass Execution",
    "Return From Keyword",
    "Exit For Loop",
    "Continue For Loop",
    "Run Keyword And Return\"",
    "Run Keyword And Return If",
];

/// What those keywords log, which is the only sign when a library calls them.
const LEAVING_MESSAGES: [&str; 4] = [
    "Execution passed with message",
    "Returning from the enclosing",
    "Exiting for loop",
    "Continuing for loop",
];

/// BuiltIn keywords that always run another. A dry run passes them if that one's name is computed.
const RUNNING_KEYWORDS: [&str; 9] = [
    "Run Keyword\"",
    "Run Keywords\"",
    "Run Keyword And Continue On Failure",
    "Run Keyword And Expect Error",
    "Run Keyword And Ignore Error",
    "Run Keyword And Return Status",
    "Run Keyword And Return\"",
    "Run Keyword And Warn On Failure",
    "Wait Until Keyword Succeeds",
];

/// The elements inside a test.
pub enum Element {
    Step(Step),
    Status(Option<Status>),
    Message,
    Tag,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Keyword { leaves: bool, must_have_steps: bool },
    Loop,
    Return,
    BreakOrContinue,
    Other,
}

impl Element {
    pub fn of(start: &BytesStart) -> Self {
        match start.name().0 {
            "kw" => Self::Step(Step::of_keyword(start)),
            "status" => Self::Status(status_of(start)),
            "msg" => Self::Message,
            "tag" => Self::Tag,
            "for" | "while" => Self::Step(Step::Loop),
            "return" => Self::Step(Step::Return),
            "break" | "continue" => Self::Step(Step::BreakOrContinue),
            "if" | "try" | "branch" | "iter" | "group" | "variable" | "error" => {
                Self::Step(Step::Other)
            }
            _ => Self::Other,
        }
    }
}

fn status_of(start: &BytesStart) -> Option<Status> {
    // Robot writes this attribute first, and parsing attributes would dominate the reading time.
    if let Some(rest) = start.attributes_raw().strip_prefix(" status=\"") {
        return Status::parse(&rest[..rest.bytes().position(|byte| byte == b'"')?]);
    }
    Status::parse(&start.try_get_attribute("status").ok()??.value)
}

impl Step {
    pub fn of_keyword(start: &BytesStart) -> Self {
        let attributes = start.attributes_raw();
        let name = attributes
            .strip_prefix(" name=\"")
            .or_else(|| Some(attributes.split_once(" name=\"")?.1))
            .unwrap_or_default();
        let is_among = |names: &[&str]| {
            names.iter().any(|start| name.starts_with(start)) && name.contains("=\"BuiltIn\"")
        };
        Self::Keyword {
            leaves: is_among(&LEAVING_KEYWORDS),
            // Before Robot 7, whose mark is `owner`, `--removekeywords` left the same picture.
            must_have_steps: is_among(&RUNNING_KEYWORDS) && name.contains(" owner="),
        }
    }
}

/// How far a passing step's effect on the control flow reaches.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Leaves {
    #[default]
    Nothing,
    Loop,
    Keyword,
    Anything,
}

/// The steps read so far of a test, keyword or control structure.
#[derive(Default)]
pub struct Body {
    has_steps: bool,
    has_failed: bool,
    leaves: Leaves,
    /// Counts only if this body turns out to have run.
    passed_over_keyword: bool,
    holds_dry_run: bool,
}

struct OpenStep {
    step: Step,
    body: Body,
    must_have_steps: bool,
    verdict: Option<StatusElement>,
}

impl OpenStep {
    fn new(step: Step) -> Self {
        let must_have_steps = matches!(step, Step::Keyword { must_have_steps: true, .. });
        Self { step, body: Body::default(), must_have_steps, verdict: None }
    }
}

impl Body {
    pub fn is_empty(&self) -> bool {
        !self.has_steps
    }

    pub fn shows_dry_run(&self, status: Status) -> bool {
        self.holds_dry_run || self.passed_over_keyword && status != Status::NotRun
    }

    /// Reads the rest of the step that `xml` has just entered.
    pub fn read_step<R: Read>(
        &mut self,
        xml: &mut Xml<R>,
        step: Step,
    ) -> Result<Option<StatusElement>, OutputError> {
        let mut current = OpenStep::new(step);
        let mut outer = Vec::new();
        loop {
            xml.skip_keyword_details();
            match xml.child_with(Element::of)? {
                Some(Element::Step(step)) => {
                    outer.push(std::mem::replace(&mut current, OpenStep::new(step)));
                }
                Some(Element::Status(status)) => {
                    let message = xml.text()?;
                    current.verdict = status.map(|status| StatusElement { status, message });
                }
                Some(Element::Message) => {
                    let text = xml.start_of_text(32)?;
                    if LEAVING_MESSAGES.iter().any(|start| text.starts_with(start.as_bytes())) {
                        current.body.leaves = Leaves::Anything;
                    }
                }
                Some(Element::Tag) => {
                    current.must_have_steps |=
                        xml.start_of_text(32)?.eq_ignore_ascii_case(b"robot:no-dry-run");
                }
                Some(Element::Other) => xml.skip()?,
                None => {
                    let Some(mut parent) = outer.pop() else {
                        self.add(&current);
                        return Ok(current.verdict);
                    };
                    parent.body.add(&current);
                    current = parent;
                }
            }
        }
    }

    fn add(&mut self, finished: &OpenStep) {
        let OpenStep { step, body, must_have_steps, verdict } = finished;
        let Some(StatusElement { status, message }) = verdict else { return };
        let is_keyword = matches!(step, Step::Keyword { .. });
        self.has_steps = true;
        self.holds_dry_run |= body.holds_dry_run;
        match status {
            Status::NotRun => {
                let has_reason = self.has_failed || self.leaves != Leaves::Nothing;
                self.passed_over_keyword |= is_keyword && !has_reason;
            }
            Status::Fail | Status::Skip => {
                self.has_failed = true;
                // A control structure with an invalid condition fails with its steps not run.
                self.holds_dry_run |= is_keyword && body.passed_over_keyword;
            }
            Status::Pass => {
                // Removing or flattening a keyword's steps leaves a message.
                let lacks_steps = *must_have_steps && !body.has_steps && message.is_empty();
                self.holds_dry_run |= body.passed_over_keyword || lacks_steps;
            }
        }
        if *status != Status::NotRun {
            self.leaves = self.leaves.max(match (step, body.leaves) {
                (Step::Keyword { leaves: true, .. }, _) => Leaves::Anything,
                (Step::Return, _) => Leaves::Keyword,
                (Step::BreakOrContinue, _) => Leaves::Loop,
                (Step::Loop, Leaves::Loop) | (Step::Keyword { .. }, Leaves::Keyword) => {
                    Leaves::Nothing
                }
                (_, inner) => inner,
            });
        }
    }
}
