//! A project whose suites all import one hub, which imports every other resource.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::suites;
use crate::sandbox::Sandbox;

/// Each suite has so many tests, and each resource so many keywords: one for each test.
pub const STEPS: usize = 5;
/// Suites share them, and the other resources are only imported.
const USED_PARTS: usize = 250;
const EDITED_SUITE: usize = 7;
const EDITED_STEP: usize = 3;

#[derive(Clone, Copy)]
pub struct Hub {
    pub suites: usize,
    pub resources: usize,
    /// Whether each call names its keyword through a variable.
    pub computes_names: bool,
}

impl Hub {
    pub fn generate(self, sandbox: &Sandbox) -> Result<()> {
        let mut hub = String::from("*** Settings ***\n");
        for part in 0..self.resources {
            hub += &format!("Resource    part_{part:04}.resource\n");
            self.write_part(sandbox, part, 0)?;
        }
        hub += "\n*** Variables ***\n${COMPARE}    Should Be Equal\n";
        sandbox.write("tests/resources/hub.resource", hub)?;
        for suite in 0..self.suites {
            sandbox.write(&format!("tests/all/S{suite:04}.robot"), self.suite(suite))?;
        }
        suites::add_product(sandbox, "test")
    }

    /// Gives one keyword a text that it has not had under another `version`.
    pub fn edit(self, sandbox: &Sandbox, version: usize) -> Result<()> {
        self.write_part(sandbox, self.part_of(EDITED_SUITE), version)
    }

    pub fn users_of_the_edited_keyword(self) -> BTreeSet<String> {
        let users = (0..self.suites).filter(|it| self.part_of(*it) == self.part_of(EDITED_SUITE));
        users.map(|suite| format!("Tests.All.S{suite:04}.Step {EDITED_STEP}")).collect()
    }

    /// Leaves observed passes of all tests for [`suites::RECORD`]. Robot would take too long over
    /// all suites, so it runs two, and the second one's results are copied for the others. The first
    /// holds the groups of uses that they share.
    pub fn pass_everything(self, sandbox: &Sandbox) -> Result<()> {
        suites::write_argument_file(sandbox)?;
        sandbox.run(&format!(
            "{} --suite S0000 --suite S0001 {}",
            suites::ROBOT,
            suites::SELECTED
        ))?;
        let output = sandbox.read("../output.xml")?;
        let model = Regex::new(r#"(?s)<suite [^>]*name="S0001".*?</suite>"#)?;
        let model = model.find(&output).context("Robot did not run the second suite")?;
        let definitions = Regex::new(r#""([0-9a-f]{16})":\s*\["#)?;
        let own_groups: Vec<&str> =
            definitions.captures_iter(model.as_str()).map(|it| it.extract::<1>().1[0]).collect();
        ensure!(!own_groups.is_empty(), "the second suite was not observed");
        let copy = |suite: usize| {
            let parts = [1, suite].map(|it| format!("P{:04}", self.part_of(it)));
            let xml = model.as_str().replace("S0001", &format!("S{suite:04}"));
            own_groups.iter().fold(xml.replace(&parts[0], &parts[1]), |xml, id| {
                xml.replace(id, &format!("{}{suite:04}", &id[4..]))
            })
        };
        let copies: String = (2..self.suites).map(copy).collect();
        let (before, after) = output.split_at(model.end());
        sandbox.write("../output.xml", [before, &copies, after].concat())
    }

    fn part_of(self, suite: usize) -> usize {
        suite % USED_PARTS * (self.resources / USED_PARTS)
    }

    fn write_part(self, sandbox: &Sandbox, part: usize, version: usize) -> Result<()> {
        let limit = format!("${{P{part:04}_LIMIT}}");
        let compare =
            if self.computes_names { "Run Keyword    ${COMPARE}" } else { "Should Be Equal" };
        let mut text = format!("*** Variables ***\n{limit}    {part}\n\n*** Keywords ***\n");
        for step in 0..STEPS {
            let version = if step == EDITED_STEP { version } else { 0 };
            text += &format!("Check P{part:04} Step {step}\n    Log    Version {version}\n");
            text += &format!("    {compare}    {limit}    {part}\n\n");
        }
        sandbox.write(&format!("tests/resources/part_{part:04}.resource"), text)
    }

    fn suite(self, suite: usize) -> String {
        let part = format!("P{:04}", self.part_of(suite));
        let mut text = String::from("*** Settings ***\nResource    ../resources/hub.resource\n\n");
        text += &format!("*** Variables ***\n${{PART}}    {part}\n\n*** Test Cases ***\n");
        for step in 0..STEPS {
            text += &match self.computes_names {
                true => format!("Step {step}\n    Run Keyword    Check ${{PART}} Step {step}\n\n"),
                false => format!("Step {step}\n    Check {part} Step {step}\n\n"),
            };
        }
        text
    }
}
