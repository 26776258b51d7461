//! `eiffel import`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result};
use clap::Args;
use testsieve_core::text::count;
use testsieve_eiffel::{EventsReply, EventsRequest};
use testsieve_system::stderr;

use super::options::IntakeOptions;
use super::status::describe;
use crate::global::Global;
use crate::terminal::{self, Format};

const WARNINGS_SHOWN: usize = 10;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve eiffel import events.json --product gateway")]
pub struct Import {
    /// A JSON array of events, or JSON Lines; - for standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    intake: IntakeOptions,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Import {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let (intake, mut request) = (self.intake.open()?, EventsRequest::default());
        for file in &self.files {
            let name = file.display().to_string();
            let bytes = read(file).with_context(|| format!("cannot read {name}"))?;
            let (events, set_aside) =
                testsieve_eiffel::read_file(&name, &bytes).map_err(Error::msg)?;
            if events.is_empty() {
                stderr::warn(format!("{name} holds no event"));
            }
            request.events.extend(events);
            request.set_aside.extend(set_aside);
        }
        request.events.sort_by_key(|event| event.time);
        let delivered = request.deliver(&*super::connect(global)?, &intake);
        let reply = delivered.context("the import stopped; it is safe to import again")?;
        testsieve_client::refit::if_due(&global.destination, global.workspace_if_any()?.as_ref());
        warn_of_gaps(&reply);
        match self.format {
            Format::Json => terminal::print_json(&reply),
            Format::Text => terminal::print_lines([format!(
                "{} and {} imported; {} known already, {} of other types, {} set aside",
                count(reply.events, "event"),
                count(reply.results, "result"),
                reply.duplicates,
                reply.other,
                reply.set_aside.len()
            )]),
        }
    }
}

fn warn_of_gaps(reply: &EventsReply) {
    for malformed in reply.set_aside.iter().take(WARNINGS_SHOWN) {
        stderr::warn(format!("set aside {}", describe(malformed)));
    }
    if let more @ 1.. = reply.set_aside.len().saturating_sub(WARNINGS_SHOWN) {
        stderr::warn(format!("set aside {more} more"));
    }
    if reply.clashes > 0 {
        stderr::warn(format!(
            "{} left out for having the id of a different event. Links to such an id lead to the first event, \
             so results may be missing, or recorded for the wrong test or build. Have the senders use unique ids, \
             or give each its own ledger",
            count(reply.clashes, "event")
        ));
    }
    if reply.without_trigger > 0 {
        stderr::warn(format!(
            "{} came without a TestCaseTriggered event, and will count only once that is imported",
            count(reply.without_trigger, "result")
        ));
    }
}

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return std::fs::read(file);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}
