//! `record`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_api::{Error, Provenance, RecordRequest, Recorded};
use testsieve_client::{findings, output};
use testsieve_core::text::count;
use testsieve_system::stderr::warn;

use crate::global::Global;
use crate::terminal::{self, Format};

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve record --product gateway --rig rig-2 output.xml")]
pub struct Record {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    /// The selection that these results answer [default: the id in the output's metadata]
    #[arg(long, value_name = "ID")]
    selection: Option<String>,
    /// The rig that ran the tests, so that its results can be revoked
    #[arg(
        long,
        env = "TESTSIEVE_RIG",
        default_value = "",
        hide_default_value = true,
        hide_env_values = true
    )]
    rig: String,
    /// Where the run can be looked at
    #[arg(
        long,
        env = "BUILD_URL",
        value_name = "URL",
        default_value = "",
        hide_default_value = true,
        hide_env_values = true
    )]
    job_url: String,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Robot's output files, the first attempt first
    #[arg(value_name = "OUTPUT_XML", required = true)]
    outputs: Vec<PathBuf>,
}

impl Record {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = if global.destination.server().is_some() {
            global.workspace_if_any()?
        } else {
            Some(global.workspace()?)
        };
        workspace.as_ref().map(|workspace| workspace.product(&self.product)).transpose()?;
        let (mut outputs, mut mistakes) = (Vec::new(), Vec::new());
        for file in &self.outputs {
            match output::read_or_salvage(file) {
                Ok(output) => {
                    mistakes.extend(output.damage.clone());
                    outputs.push(output);
                }
                Err(error) => mistakes.push(format!("{error:#}")),
            }
        }
        let unless_mistaken = |code: ExitCode| match mistakes.is_empty() {
            true => Ok(code),
            false => Err(anyhow::anyhow!(mistakes.join("\n"))),
        };
        let spool = global.destination.spool(workspace.as_ref());
        self.outputs.iter().for_each(|file| spool.take_in_failures_beside(file));
        if outputs.is_empty() {
            // Robot's listener may have written down what the output lacks.
            if spool.has_failures() {
                let _ = global
                    .destination
                    .connect_and_deliver(workspace.as_ref())
                    .inspect_err(|it| warn(it));
            }
            return unless_mistaken(ExitCode::SUCCESS);
        }
        let provenance = Provenance {
            product: self.product,
            selection: self.selection,
            rig: self.rig,
            job_url: self.job_url,
        };
        let request = RecordRequest { provenance, outputs, ..Default::default() };
        let reply = match global.destination.record(workspace.as_ref(), request)? {
            Ok(reply) => reply,
            // An outage passes by itself. A wrong token does not.
            Err(Error::Denied(_)) => return unless_mistaken(ExitCode::from(terminal::MISTAKE)),
            Err(_) => return unless_mistaken(ExitCode::SUCCESS),
        };
        for recorded in &reply.outputs {
            recorded.history_only.iter().for_each(|cause| {
                warn(format!(
                    "{} is recorded as history, and proves nothing: {cause}",
                    recorded.name
                ))
            });
            findings::of(recorded).for_each(warn);
        }
        testsieve_client::refit::in_background_if_due(&global.destination, workspace.as_ref());
        match self.format {
            Format::Json => terminal::print_json(&reply),
            Format::Text => terminal::print_lines(reply.outputs.iter().map(describe)),
        }
        .and_then(unless_mistaken)
    }
}

fn describe(recorded: &Recorded) -> String {
    if recorded.duplicate {
        return format!("{}: recorded before", recorded.name);
    }
    format!(
        "{}: {}, {} failed, {} with a clean pass",
        recorded.name,
        count(recorded.tests, "test"),
        recorded.failed,
        recorded.clean
    )
}
