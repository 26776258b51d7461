//! `eiffel`: events in and out, and what they tell.

#[cfg(feature = "amqp")]
mod bus;
#[cfg(not(feature = "amqp"))]
#[path = "eiffel/no_bus.rs"]
mod bus;
mod import;
mod options;
mod outbox;
mod status;
mod trace;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
pub use options::ServeOptions;
use options::{BrokerOptions, IntakeOptions, QueueOptions};
use testsieve_eiffel::EventLog;

use crate::global::Global;

#[derive(Subcommand)]
pub enum Eiffel {
    /// Take in events from files. Their results teach the ranking, and never let a test be skipped
    Import(import::Import),
    /// Take in events from RabbitMQ, until stopped
    Listen(Listen),
    /// Publish the events that wait in a local ledger's outbox
    Send(outbox::Send),
    /// Show which tests ran on a change, or which changes are in an artifact
    Trace(trace::Trace),
    /// Count the events, and list the messages that were set aside
    Status(status::Status),
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  TESTSIEVE_EIFFEL_BROKER=amqps://user:password@broker testsieve eiffel listen --eiffel-exchange eiffel"
)]
pub struct Listen {
    #[command(flatten)]
    broker: BrokerOptions,
    #[command(flatten)]
    queue: QueueOptions,
    #[command(flatten)]
    intake: IntakeOptions,
}

impl Eiffel {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Import(command) => command.run(global),
            Self::Listen(command) => bus::listen(global, &command),
            Self::Send(command) => command.run(global),
            Self::Trace(command) => command.run(global),
            Self::Status(command) => command.run(global),
        }
    }
}

/// Events need no configuration.
fn connect(global: &Global) -> Result<Box<dyn EventLog>> {
    Ok(global.destination.connect_for_events(global.workspace_if_any()?.as_ref())?)
}
