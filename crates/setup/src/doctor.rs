//! `doctor`'s checks. They write only to a temporary folder.

mod surroundings;
mod twice;
mod unclaimed;
mod volatile;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use testsieve_client::{Destination, Observations};
use testsieve_core::build::BuildRecord;
use testsieve_image::image_parts::{EMIT_RELOCS, has_relocations, is_executable};
use testsieve_system::disk;
use testsieve_workspace::{Survey, Workspace};

use crate::two_builds::Masks;
use crate::unclaimed::{Saving, Unclaimed};
use crate::{Finding, Severity, checks, on_disk};

#[derive(Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub masks: Masks,
    /// For the top of the configuration.
    pub lines_to_add: Vec<String>,
    pub unclaimed: Vec<Unclaimed>,
    /// What `unclaimed = "observe"` makes of recent commits.
    pub observe: Saving,
    /// The inputs that void every pass.
    pub volatile: Vec<String>,
}

pub struct Checkup<'a> {
    /// The products to check. Empty means all.
    pub products: &'a [String],
    /// Whether to build each product twice.
    pub builds: bool,
}

impl Checkup<'_> {
    pub fn examine(&self, destination: &Destination, workspace: &Workspace, report: &mut Report) {
        report.findings.push(Finding::ok("configuration", "the configuration loads"));
        report.findings.push(surroundings::robot());
        report.findings.extend(surroundings::watching());
        let examined = workspace.repo().and_then(|repo| repo.head()).and_then(|_| {
            let survey = workspace.survey()?;
            report.findings.push(Finding::ok("git", "the repository is readable"));
            report.findings.push(surroundings::hooks(workspace));
            let of_ledger = surroundings::ledger(destination, workspace);
            // A second wait for a sidecar that is down would tell nothing new.
            let observations = match of_ledger.iter().any(|it| it.severity == Severity::Broken) {
                true => Observations::cached(),
                false => Observations::open(destination, workspace),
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
        let files: Vec<&str> =
            survey.tree_listing.files.iter().map(|it| it.path.as_str()).collect();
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
            } else if self.builds {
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
            let of_functions = records.iter().filter_map(|record| by_function(workspace, record));
            records.iter().map(checks::last_record).chain(of_stamps).chain(of_functions).collect()
        }
    }
}

fn by_function(workspace: &Workspace, record: &BuildRecord) -> Option<Finding> {
    let product = &record.facts.product;
    workspace.config.products.get(product)?.coverage.as_ref()?;
    let images = record.facts.artifacts.iter().map(|it| on_disk::read(&workspace.root, &it.path));
    let mut images = images.filter(|bytes| is_executable(bytes));
    let lacks_flag = images.any(|bytes| !has_relocations(&bytes));
    let message = match &record.image_parts {
        Some(parts) if parts.is_by_symbols() && lacks_flag => {
            "no object file holds its functions, so one that only moves counts as changed"
        }
        Some(_) => return Some(Finding::ok("functions", "its image is known by function")),
        None => "its image is not known by function, so each change to it runs all tests",
    };
    let of_build = format!("do what `testsieve build --product {product}` warns of");
    let fix = if lacks_flag { format!("link with {EMIT_RELOCS}, or {of_build}") } else { of_build };
    Some(Finding::warning("functions", message, fix))
}

fn absent_stamps(workspace: &Workspace, record: &BuildRecord) -> Vec<Finding> {
    let stamps = &workspace.config.stamp_symbols;
    let images =
        record.facts.artifacts.iter().filter(|it| it.image.is_some() && !stamps.is_empty());
    let contents: Vec<_> = images.map(|it| on_disk::read(&workspace.root, &it.path)).collect();
    if contents.is_empty() || contents.iter().any(Vec::is_empty) {
        return Vec::new();
    }
    let unmasked = testsieve_image::unmasked_symbols(contents.iter().map(Vec::as_slice), stamps);
    let product = &record.facts.product;
    unmasked.iter().map(|it| Finding::warning("stamps", it.describe(product), it.fix())).collect()
}
