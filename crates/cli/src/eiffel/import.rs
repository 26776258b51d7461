//! `eiffel import`

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result};
use clap::Args;
use testsieve_api::EventsRequest;

use super::options::IntakeOptions;
use super::status::describe;
use crate::terminal::{self, Format, count};
use crate::{Global, history};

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
            request.events.extend(events);
            request.set_aside.extend(set_aside);
        }
        request.events.sort_by_key(|event| event.time);
        let delivered = request.deliver(&*super::connect(global)?, &intake);
        let reply = delivered.context("the import stopped; it is safe to import again")?;
        history::refit_if_due(global, global.workspace_if_any()?.as_ref());
        for malformed in reply.set_aside.iter().take(WARNINGS_SHOWN) {
            terminal::warn(format!("set aside {}", describe(malformed)));
        }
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

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return std::fs::read(file);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}
