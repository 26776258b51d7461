//! `verify`, `revoke` and `report`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use testsieve_api::{Error, RevokeRequest, SelectRequest};
use testsieve_core::selection::Proof;
use testsieve_core::text::count;
use testsieve_system::stderr;

use crate::global::Global;
use crate::terminal::{self, Format, table};
use crate::terms::TermsOptions;

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve verify --product gateway --build dep.xml --trust ci --exact"
)]
pub struct Verify {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    #[command(flatten)]
    terms: TermsOptions,
    /// Count only passes on byte-identical artifacts
    #[arg(long)]
    exact: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Verify {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let request = SelectRequest {
            product: self.product.clone(),
            exact: self.exact,
            ..SelectRequest::default()
        };
        let selection = self
            .terms
            .terms()
            .select(&global.destination, &global.workspace()?, request, |backend, request| {
                let answer = backend.verify(request)?;
                let is_lenient = !answer.deferred.is_empty()
                    || answer
                        .skip
                        .iter()
                        .any(|test| test.proof.superseded || test.proof.by_coverage);
                let cause = "the sidecar answered with a selection, and not with an audit";
                if is_lenient { Err(Error::Unavailable(cause.into())) } else { Ok(answer) }
            })?
            .selection;
        let verified = selection.run.is_empty() && !selection.skip.is_empty();
        selection
            .fallback
            .iter()
            .for_each(|cause| stderr::warn(format!("nothing can be verified: {cause}")));
        match self.format {
            Format::Json => terminal::print_json(
                &json!({ "product": self.product, "verified": verified, "passed": selection.skip, "owed": selection.run }),
            )?,
            Format::Text => {
                let mut lines = Vec::new();
                for tests in selection.skip.chunk_by(|a, b| a.proof == b.proof) {
                    lines.extend(describe_proof(&tests[0].proof));
                    lines.extend(tests.iter().map(|test| format!("  pass  {}", test.test)));
                }
                lines.extend(selection.run.iter().map(|test| {
                    format!(
                        "  OWED  {}: {}",
                        test.test,
                        test.reasons.first().map(ToString::to_string).unwrap_or_default()
                    )
                }));
                let verdict = if verified { "verified" } else { "NOT verified" };
                lines.push(format!(
                    "{} is {verdict}: {} of {} passed",
                    self.product,
                    selection.skip.len(),
                    count(selection.skip.len() + selection.run.len(), "test")
                ));
                terminal::print_lines(lines)?
            }
        };
        Ok(if verified { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub fn describe_proof(proof: &Proof) -> Vec<String> {
    let revision =
        |revision: &Option<String>| revision.clone().unwrap_or("uncommitted changes".into());
    let mut facts = vec![("revision".to_owned(), revision(&proof.revision))];
    facts.extend(
        proof
            .revisions
            .iter()
            .filter(|(_, own)| **own != proof.revision)
            .map(|(component, own)| (format!("component {component} built at"), revision(own))),
    );
    facts.extend(
        [("rig", &proof.rig), ("job", &proof.job_url), ("recorded by", &proof.recorded_by)]
            .map(|(name, value)| (name.into(), value.clone())),
    );
    facts.extend(
        proof.sha256.iter().map(|(path, hash)| (format!("SHA-256 of {path}"), hash.clone())),
    );
    let facts = facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("  {name}: {value}"));
    std::iter::once(format!("Passed at {}, in selection {}", proof.passed_at, proof.selection))
        .chain(
            proof
                .by_coverage
                .then(|| "  on another image; nothing that they execute has changed".into()),
        )
        .chain((proof.after_failures > 0).then(|| {
            let failures = count(proof.after_failures, "failure");
            format!("  after {failures} on the same firmware and test code")
        }))
        .chain(facts)
        .collect()
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve revoke --rig rig-2 --since 36h --reason 'loose antenna cable'"
)]
pub struct Revoke {
    /// The rig, as it was named to `record`
    #[arg(long)]
    rig: String,
    /// When it may have broken: 2027-01-31T08:00:00Z, a date, or a period before now such as 36h
    #[arg(long, value_name = "TIME")]
    since: String,
    /// Shown with each test that has to run again
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Revoke {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let backend =
            global.destination.connect_and_deliver(global.workspace_if_any()?.as_ref())?;
        let reply = backend.revoke(&RevokeRequest {
            rig: self.rig.clone(),
            since: self.since,
            reason: self.reason,
        })?;
        if reply.outputs == reply.without_rig {
            stderr::warn(format!(
                "no results of a rig named `{}` were recorded in that time; check its name",
                self.rig
            ));
        }
        if self.format == Format::Json {
            return terminal::print_json(&reply);
        }
        let unnamed = match reply.without_rig {
            0 => String::new(),
            runs => format!(", and {} with no rig,", count(runs, "run")),
        };
        let heading = format!(
            "Withdrew {} of {}{unnamed} since {}; {} relied on them.",
            count(reply.outputs - reply.without_rig, "run"),
            self.rig,
            reply.since,
            count(reply.selections.len(), "selection")
        );
        let rows = reply.selections.into_iter().map(|past| {
            [past.selected_at, past.product, past.revision.unwrap_or_default(), past.id]
        });
        terminal::print_lines([vec![heading], table(rows)].concat())
    }
}
