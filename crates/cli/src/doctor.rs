//! `doctor`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_core::text::count;
use testsieve_setup::doctor::{Checkup, Report};
use testsieve_setup::{Finding, Severity};

use crate::global::Global;
use crate::terminal::{self, Format, MISTAKE};

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 with warnings at most, 1 if something is broken, 2 for a wrong configuration.\n\nExample:\n  testsieve doctor --product gateway"
)]
pub struct Doctor {
    /// Only these products [default: all]
    #[arg(long = "product", short, value_name = "PRODUCT", num_args = 1..)]
    products: Vec<String>,
    /// Leave out the two clean builds of each product
    #[arg(long)]
    no_build: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Doctor {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let checkup = Checkup { products: &self.products, builds: !self.no_build };
        let mut report = Report::default();
        let workspace = global.workspace().and_then(|workspace| {
            self.products.iter().try_for_each(|name| workspace.product(name).map(drop))?;
            Ok(workspace)
        });
        match workspace {
            Ok(workspace) => checkup.examine(&global.destination, &workspace, &mut report),
            Err(error) if self.format == Format::Text => return Err(error),
            Err(error) => report.findings.push(Finding::misconfigured(format!("{error:#}"))),
        }
        match self.format {
            Format::Json => terminal::print_json(&report)?,
            Format::Text => terminal::print_lines(describe(&report))?,
        };
        Ok(match report.findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Misconfigured) => ExitCode::from(MISTAKE),
            Some(Severity::Broken) => ExitCode::FAILURE,
            _ => ExitCode::SUCCESS,
        })
    }
}

fn describe(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in &report.findings {
        let label = match finding.severity {
            Severity::Ok => "ok",
            Severity::Warning => "warning",
            Severity::Broken | Severity::Misconfigured => "error",
        };
        let subject = finding.product.as_ref().map_or(String::new(), |it| format!("{it}: "));
        lines.push(format!("{label:9}{subject}{}", finding.message));
        lines.extend(finding.details.iter().map(|detail| format!("{:11}{detail}", "")));
        lines.extend(finding.fix.iter().map(|fix| format!("{:9}fix: {fix}", "")));
    }
    if !report.lines_to_add.is_empty() {
        let advice = "If these hold nothing but stamps, put this at the top of the configuration:";
        lines.extend([String::new(), advice.into(), String::new()]);
        lines.extend(report.lines_to_add.iter().cloned());
    }
    let at_least = |level| report.findings.iter().filter(|it| it.severity >= level).count();
    let errors = at_least(Severity::Broken);
    let warnings = at_least(Severity::Warning) - errors;
    let summary = format!("{}, {}", count(errors, "error"), count(warnings, "warning"));
    lines.extend([String::new(), summary]);
    lines
}
