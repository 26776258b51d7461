//! `coverage import`: records function coverage from reports and traces that other tools wrote.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use testsieve_client::Destination;
use testsieve_core::execution::Execution;
use testsieve_core::function_coverage::{ByTest, Subject, tests_named};
use testsieve_functions::{Tools, traces};
use testsieve_workspace::Workspace;

use super::{Measurable, Measured, Shown, Target};

pub struct Import {
    pub target: Target,
    /// The tests or suites that the reports cover, unless they say so themselves.
    pub tests: Vec<String>,
    pub rig: Option<String>,
    pub reports: Vec<PathBuf>,
}

impl Import {
    pub fn run(&self, destination: &Destination, workspace: &Workspace) -> Result<Measured> {
        let measurable = self.target.open(destination, workspace)?;
        let plan = &measurable.evidence.plan;
        let files = traces::trace_files(&self.reports)?;
        let is_traced = files.iter().any(|file| traces::is_trace(file));
        let (shown, executions) = if is_traced {
            (Shown::Traces, read_traces(&measurable, &files)?)
        } else {
            let read = |tools: &Tools| testsieve_functions::read_reports(&self.reports, tools);
            let reports = measurable.read_with(read)?;
            (Shown::Counters(reports.functions), reports.tests)
        };

        let sets = self.target.terms.sets.iter().filter(|_| self.tests.is_empty());
        let given = self.tests.iter().map(|name| Subject::Name(name));
        let given: Vec<Subject> = given.chain(sets.map(|name| Subject::Set(name))).collect();
        let mut by_test = ByTest::default();
        for (name, execution) in &executions {
            let subjects = match name {
                _ if !given.is_empty() => given.clone(),
                _ => vec![Subject::Name(
                    name.as_deref().context("a report names no test; give --test or --set")?,
                )],
            };
            for subject in subjects {
                for test in tests_named(plan, subject).map_err(|cause| anyhow!(cause))? {
                    by_test.entry(test).or_default().push(Ok(execution));
                }
            }
        }
        ensure!(!by_test.is_empty(), "the reports hold no coverage");

        let suites: std::collections::BTreeSet<usize> = by_test.keys().map(|test| test.0).collect();
        let test_files = suites.into_iter().flat_map(|suite| plan.files_of(&plan.suites[suite]));
        let test_files = test_files.filter(|file| file.id != testsieve_core::plan::BUILT);
        let test_files: Vec<&str> = test_files.map(|file| file.path.as_str()).collect();
        (if is_traced { &files } else { &self.reports })
            .iter()
            .try_for_each(|report| measurable.check_is_newer(report, |_| true, &test_files))?;
        let by_rig = [(self.rig.as_deref().unwrap_or_default(), by_test)];
        measurable.enter(&shown, &by_rig.into(), Duration::ZERO)
    }
}

/// A trace is named after its test, up to its extension.
fn read_traces(
    measurable: &Measurable,
    files: &[PathBuf],
) -> Result<Vec<(Option<String>, Execution)>> {
    let images = measurable.images()?;
    let read = |file: &PathBuf| {
        let trace = traces::read_trace(file, &images)
            .with_context(|| format!("{} proves nothing", file.display()))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = Path::new(name.trim_end_matches(".gz")).file_stem().unwrap_or_default();
        Ok((Some(name.to_string_lossy().into()), trace.execution))
    };
    files.iter().map(read).collect()
}
