//! One start of Robot, and the files that it leaves.

use serde_json::{Value, json};
use testsieve_api::Output;
use testsieve_core::Digest;
use testsieve_core::suite::{Outcome, RobotOutput};
use testsieve_robot::{FailureNote, suites_of};

use crate::world::{Outcomes, SUITES, TESTS, all_tests};

#[derive(Clone, Default)]
pub struct Attempt {
    /// Tells one attempt from another.
    pub serial: usize,
    /// `None`: it ran without its selection.
    pub selection: Option<String>,
    pub outcomes: Outcomes,
    pub dry: bool,
    /// The attempt whose output this one has overwritten.
    pub earlier: Option<Box<Attempt>>,
}

impl Attempt {
    fn start(&self, suite: usize, test: usize) -> String {
        format!("2027-01-01T00:{:02}:{:02}.{suite}{test}0123", self.serial / 60, self.serial % 60)
    }

    /// With the place at which each test's status has been written.
    pub fn xml(&self) -> (String, [[usize; TESTS]; SUITES]) {
        let meta =
            |name: &str, value: &str| format!("<meta name=\"testsieve-{name}\">{value}</meta>");
        let own = self.selection.iter().map(|id| meta("selection", id)).collect::<String>()
            + &meta("dry-run", if self.dry { "True" } else { "" });
        let mut xml = format!("<robot generator=\"Robot 7.1\" generated=\"{}\">", self.serial);
        xml += "<suite name=\"Tests\" source=\"/agent/tests\">";
        let mut ends = [[usize::MAX; TESTS]; SUITES];
        for (suite, outcomes) in self.outcomes.iter().enumerate() {
            xml += &format!("<suite name=\"S{suite}\" source=\"/agent/tests/s{suite}.robot\">");
            for (test, outcome) in outcomes.iter().enumerate() {
                let (before, status, message) = match outcome {
                    None => continue,
                    Some(Outcome::Fail) => ("", "FAIL", "1 != 2"),
                    Some(Outcome::Skip) => ("", "SKIP", "No antenna"),
                    Some(Outcome::PassOnRetry) => ("", "PASS", "[RETRY] PASS on 1. retry."),
                    Some(Outcome::NotRun) => (
                        "<tag>robot:exit</tag>",
                        "FAIL",
                        "Test execution stopped due to a fatal error.",
                    ),
                    Some(_) => ("", "PASS", ""),
                };
                let start = self.start(suite, test);
                xml += &format!(
                    "<test name=\"T{test}\">{before}<status status=\"{status}\" start=\"{start}\" elapsed=\"1\">{message}"
                );
                ends[suite][test] = xml.len();
                xml += "</status></test>";
            }
            let earlier = self.earlier.iter().flat_map(|it| it.failures(Some(suite)));
            xml += &meta("earlier-failures", &Value::from_iter(earlier).to_string());
            xml += &format!("{own}</suite>");
        }
        (xml + &own + "</suite></robot>", ends)
    }

    pub fn output(&self) -> Output {
        Output::read("output.xml", 0, self.xml().0.as_bytes()).unwrap()
    }

    /// As the listener writes them.
    fn failures(&self, only: Option<usize>) -> Vec<Value> {
        let failed = all_tests().filter(|&(suite, test)| {
            self.outcomes[suite][test] == Some(Outcome::Fail) && only.is_none_or(|it| it == suite)
        });
        let describe = |(suite, test): (usize, usize)| {
            json!({
                "source": format!("/agent/tests/s{suite}.robot"), "suite": format!("Tests.S{suite}"),
                "test": format!("T{test}"), "started": self.start(suite, test).replace('T', " "),
                "status": "FAIL", "seconds": 1.0, "message": "1 != 2", "never_started": false,
            })
        };
        failed.map(describe).collect()
    }

    /// What the spool makes of the listener's notes.
    pub fn notes(&self) -> Output {
        let note = json!({ "selection": "", "product": "", "rig": "", "job_url": "", "failures": self.failures(None) });
        let suites = suites_of(&serde_json::from_value::<FailureNote>(note).unwrap().failures);
        let selections = self.selection.iter().cloned().collect();
        let content = RobotOutput { selections, suites, ..RobotOutput::default() };
        Output::new("notes", Digest::of(&self.serial.to_le_bytes()), 0, content)
    }
}
