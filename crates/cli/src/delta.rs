//! `delta`.

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::{Args, ValueEnum};
use serde_json::json;
use testsieve_hook::Span;
use testsieve_wrapper::xml;

use crate::terminal;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Xml,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve delta origin/main HEAD --format xml\n  testsieve delta origin/main...HEAD"
)]
pub struct Delta {
    /// The older revision. Or both: A..B, or A...B to start where B left A
    from: String,
    /// The newer revision
    to: Option<String>,
    /// `text` is one path a line. A rename is a deletion and an addition
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Delta {
    pub fn run(self) -> Result<ExitCode> {
        let repo = testsieve_workspace::locate()?.2.map_err(|cause| anyhow!(cause))?;
        let (from, to) = match &self.to {
            Some(to) => (repo.commit(&self.from)?, repo.commit(to)?),
            None => {
                let Span { from, to } = Span::parse(&repo, &self.from)?;
                (from, to.context("give two revisions, or a range such as `main...HEAD`")?)
            }
        };
        let changes = repo.delta(Some(from), Some(to))?;
        let (from, to) = (from.to_string(), to.to_string());
        match self.format {
            Format::Text => terminal::print_lines(changes.iter().map(|change| {
                if change.path.contains(char::is_control) {
                    format!("{:?}", change.path)
                } else {
                    change.path.clone()
                }
            })),
            Format::Xml => terminal::print(xml::delta(&from, &to, &changes)),
            Format::Json => {
                let files: Vec<_> = changes
                    .iter()
                    .map(|change| json!({ "path": change.path, "status": change.status() }))
                    .collect();
                terminal::print_json(&json!({ "from": from, "to": to, "files": files }))
            }
        }
    }
}
