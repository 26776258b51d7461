//! `eiffel status`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_eiffel::SetAside;

use crate::global::Global;
use crate::terminal::{self, Format};

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve eiffel status --format json")]
pub struct Status {
    /// The JSON also has the text of the messages that were set aside
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Status {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let status = super::connect(global)?.events_status()?;
        if self.format == Format::Json {
            return terminal::print_json(&status);
        }
        let counts = [
            ("Events", status.events),
            ("Results from them", status.results),
            ("Linked to, and missing", status.missing),
            ("Selections and outputs to publish", status.outbox),
            ("Set aside", status.set_aside),
        ];
        let mut lines =
            terminal::table(counts.map(|(name, count)| [name.into(), count.to_string()]));
        lines.extend(
            status.latest_set_aside.iter().map(|malformed| format!("    {}", describe(malformed))),
        );
        terminal::print_lines(lines)
    }
}

/// The place may hold a routing key, which anybody can write.
pub fn describe(malformed: &SetAside) -> String {
    testsieve_report::printable(&format!("{}: {}", malformed.place, malformed.reason))
}
