//! `eiffel send`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::BrokerOptions;
use crate::global::Global;
use crate::ledger::Database;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "A local ledger fills its outbox while TESTSIEVE_EIFFEL_PUBLISH=1 is set.\n\n\
    Example:\n  export TESTSIEVE_EIFFEL_PUBLISH=1 TESTSIEVE_EIFFEL_BROKER=amqps://user:password@broker\n  \
    testsieve run --product gateway\n  testsieve eiffel send --eiffel-exchange eiffel"
)]
pub struct Send {
    /// Print the events as JSON Lines, and leave them in the outbox
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    broker: BrokerOptions,
    #[command(flatten)]
    database: Database,
}

impl Send {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        ensure!(
            global.destination.server().is_none(),
            "a sidecar sends its own events, if it was started with --eiffel-publish"
        );
        let service = self.database.open()?;
        if !self.dry_run {
            return super::bus::send(&service, &self.broker);
        }
        service.each_waiting(|messages| {
            terminal::print_lines(messages.iter().map(|message| &message.body)).map(drop)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
