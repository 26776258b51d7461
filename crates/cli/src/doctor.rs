//! `doctor`. It writes only to a temporary folder.

mod surroundings;
mod twice;
mod unclaimed;
mod volatile;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use testsieve_core::build::BuildRecord;
use testsieve_core::setup::twins::Masks;
use testsieve_core::setup::unclaimed::{Saving, Unclaimed};
use testsieve_core::setup::{Finding, Severity, checks};
use testsieve_coverage::disk;
use testsieve_workspace::{Survey, Workspace};

use crate::init::outputs;
use crate::last_uses::Observations;
use crate::terminal::{self, Format, count};
use crate::{Global, MISTAKE};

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

#[derive(Default, Serialize)]
struct Report {
    findings: Vec<Finding>,
    #[serde(flatten)]
    masks: Masks,
    /// For the top of the configuration.
    lines_to_add: Vec<String>,
    unclaimed: Vec<Unclaimed>,
    /// What `unclaimed = "observe"` makes of recent commits.
    observe: Saving,
    /// The inputs that void every pass.
    volatile: Vec<String>,
}

impl Doctor {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut report = Report::default();
        let workspace = global.workspace().and_then(|workspace| {
            self.products.iter().try_for_each(|name| workspace.product(name).map(drop))?;
            Ok(workspace)
        });
        match workspace {
            Ok(workspace) => self.examine(global, &workspace, &mut report),
            Err(error) if self.format == Format::Text => return Err(error),
            Err(error) => report.findings.push(Finding::misconfigured(format!("{error:#}"))),
        }
        match self.format {
            Format::Json => terminal::print_json(&report)?,
            Format::Text => terminal::print_lines(report.describe())?,
        };
        Ok(match report.findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Misconfigured) => ExitCode::from(MISTAKE),
            Some(Severity::Broken) => ExitCode::FAILURE,
            _ => ExitCode::SUCCESS,
        })
    }

    fn examine(&self, global: &Global, workspace: &Workspace, report: &mut Report) {
        report.findings.push(Finding::ok("configuration", "the configuration loads"));
        report.findings.push(surroundings::robot());
        let examined = workspace.repo().and_then(|repo| repo.head()).and_then(|_| {
            let survey = workspace.survey()?;
            report.findings.push(Finding::ok("git", "the repository is readable"));
            report.findings.push(surroundings::hooks(workspace));
            let of_ledger = surroundings::ledger(global, workspace);
            // A second wait for a sidecar that is down would tell nothing new.
            let observations = match of_ledger.iter().any(|it| it.severity == Severity::Broken) {
                true => Observations::cached(),
                false => Observations::open(global, workspace),
            };
            report.findings.extend(of_ledger);
            self.examine_checkout(&survey, &observations, report)
        });
        if let Err(error) = examined {
            let fix =
                "run this in a work tree that `git status` accepts; until then everything runs";
            report.findings.push(Finding::broken("git", format!("{error:#}"), fix));
        }
    }

    fn examine_checkout(
        &self,
        survey: &Survey,
        observations: &Observations,
        report: &mut Report,
    ) -> Result<()> {
        let (workspace, config) = (survey.workspace, &survey.workspace.config);
        let wanted = |name: &&String| self.products.is_empty() || self.products.contains(name);
        let names: Vec<&String> = config.products.keys().filter(wanted).collect();
        let mistakes = names.iter().filter_map(|name| {
            workspace.check_sets(name, &survey.inventory, &[]).err().map(|it| format!("{it:#}"))
        });
        let mistakes: BTreeSet<String> = mistakes.collect();
        report.findings.extend(mistakes.into_iter().map(Finding::misconfigured));
        report.findings.extend(checks::suites(config, &survey.inventory));
        let files: Vec<&str> = survey.snapshot.files.iter().map(|it| it.path.as_str()).collect();
        report.findings.extend(checks::idle_patterns(config, &files, |pattern| {
            !pattern.fixed_part().0.is_empty() && !disk::expand(&workspace.root, pattern).is_empty()
        }));

        // Other products' builds claim files too.
        let mut builds: BTreeMap<&String, Vec<BuildRecord>> = (config.products.keys())
            .map(|name| (name, workspace.last_records(name).unwrap_or_default()))
            .collect();
        for &name in &names {
            let mut findings = last_build(workspace, name);
            let product = &config.products[name];
            if product.build.is_none() {
                let message =
                    "it has no `build` command, so its stamps and artifacts are unchecked";
                findings.push(Finding::warning(
                    "build",
                    message,
                    "set `build`; `replay` needs it too",
                ));
            } else if !self.no_build {
                let (of_builds, record) = twice::examine(survey, name, &mut report.masks);
                findings.extend(of_builds);
                builds.extend(record.map(|record| (name, vec![record])));
            }
            let is_advised = findings.iter().any(|finding| finding.check == "artifacts");
            if product.artifacts.is_empty() && !is_advised {
                let message = "it has no `artifacts`, so even a changed comment runs its tests";
                let fix = "list its image in `artifacts`";
                findings.push(Finding::warning("artifacts", message, fix));
            }
            let mut seen = BTreeSet::new();
            findings.retain(|finding| seen.insert(finding.message.clone()));
            report.findings.extend(findings.into_iter().map(|finding| finding.about(name)));
        }
        report.lines_to_add = report.masks.lines(config);

        volatile::examine(config, &names, observations, report);
        unclaimed::examine(survey, &builds, observations, report)
    }
}

fn last_build(workspace: &Workspace, product: &str) -> Vec<Finding> {
    let fix = format!("run `testsieve build --product {product}`");
    match workspace.last_records(product) {
        Err(error) => vec![Finding::broken("record", format!("{error:#}"), fix)],
        Ok(records) if records.is_empty() => {
            vec![Finding::warning("record", "no build of it is recorded in this work tree", fix)]
        }
        Ok(records) => {
            let of_stamps = records.iter().flat_map(|record| absent_stamps(workspace, record));
            records.iter().map(checks::last_record).chain(of_stamps).collect()
        }
    }
}

fn absent_stamps(workspace: &Workspace, record: &BuildRecord) -> Vec<Finding> {
    let stamps = &workspace.config.stamp_symbols;
    let images =
        record.facts.artifacts.iter().filter(|it| it.image.is_some() && !stamps.is_empty());
    let contents: Vec<_> = images.map(|it| outputs::read(&workspace.root, &it.path)).collect();
    if contents.is_empty() || contents.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    let unmasked = testsieve_image::unmasked_symbols(contents.iter().map(Vec::as_slice), stamps);
    let product = &record.facts.product;
    unmasked.iter().map(|it| Finding::warning("stamps", it.describe(product), it.fix())).collect()
}

impl Report {
    fn describe(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for finding in &self.findings {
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
        if !self.lines_to_add.is_empty() {
            let advice =
                "If these hold nothing but stamps, put this at the top of the configuration:";
            lines.extend([String::new(), advice.into(), String::new()]);
            lines.extend(self.lines_to_add.iter().cloned());
        }
        let at_least = |level| self.findings.iter().filter(|it| it.severity >= level).count();
        let errors = at_least(Severity::Broken);
        let warnings = at_least(Severity::Warning) - errors;
        let summary = format!("{}, {}", count(errors, "error"), count(warnings, "warning"));
        lines.extend([String::new(), summary]);
        lines
    }
}
