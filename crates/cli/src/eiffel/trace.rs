//! `eiffel trace`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_core::text::count;
use testsieve_eiffel::{LineageQuery, TracedChange, TracedTest};

use crate::global::Global;
use crate::terminal::{self, Format};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve eiffel trace 3f2a91c\n  testsieve eiffel trace pkg:generic/gateway@2.4.0 --format json"
)]
pub struct Trace {
    /// A commit, an artifact's identity, a composition's NAME@VERSION, or the id of such an event
    subject: String,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Trace {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let trace = super::connect(global)?.lineage(&LineageQuery { subject: self.subject })?;
        if self.format == Format::Json {
            return terminal::print_json(&trace);
        }
        let mut lines = section("change", trace.changes.iter().map(change).collect());
        lines.extend(trace.cut_short.then(|| "  and earlier ones".into()));
        lines.extend(section("test run", trace.tests.iter().map(test).collect()));
        if !trace.missing.is_empty() {
            let missing = count(trace.missing.len(), "linked event");
            lines.push(format!(
                "{missing} missing, so there may be more changes: {}",
                trace.missing.join(", ")
            ));
        }
        terminal::print_lines(lines)
    }
}

fn section<const COLUMNS: usize>(noun: &str, rows: Vec<[String; COLUMNS]>) -> Vec<String> {
    let mut lines = vec![count(rows.len(), noun)];
    lines.extend(terminal::table(rows));
    lines
}

fn change(change: &TracedChange) -> [String; 4] {
    let name = if change.commit.is_empty() {
        change.event.clone()
    } else {
        format!("{:.12}", change.commit)
    };
    let remarks = [
        change.files.as_ref().map(|files| count(files.len(), "file")),
        (!change.submitted).then(|| "before submission".into()),
        change.earlier.then(|| "through a later change".into()),
    ];
    [name, minute(&change.time), change.repository.clone(), list(remarks)]
}

fn test(test: &TracedTest) -> [String; 5] {
    let (used, asked) = (&test.environment, &test.asked_environment);
    let remarks = [
        (!used.is_empty()).then(|| format!("in {used}")),
        (!asked.is_empty() && asked != used).then(|| format!("asked for {asked}")),
        test.manual.then(|| "manual".into()),
        test.later.then(|| "with a later change".into()),
    ];
    [test.outcome.clone(), test.test.clone(), minute(&test.time), test.item.clone(), list(remarks)]
}

fn minute(time: &str) -> String {
    format!("{time:.16}Z")
}

fn list<const N: usize>(remarks: [Option<String>; N]) -> String {
    remarks.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
