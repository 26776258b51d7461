//! `snapshots start`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use testsieve_runner::machines;

use super::exit;
use crate::global::Global;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve snapshots start front front-1")]
pub struct StartCommand {
    /// Its kind, from [machines]
    machine: String,
    /// Its name, which the commands get as $INSTANCE
    instance: String,
}

impl StartCommand {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match machines::start(&global.workspace()?, &self.machine, &self.instance)? {
            Ok(origin) => terminal::print_lines([origin]),
            Err(ending) => Ok(exit::code(ending)),
        }
    }
}
