//! `serve`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::backend;
use crate::ledger::Database;

#[derive(Args)]
#[command(
    after_help = "Example:\n  TESTSIEVE_TOKEN=… testsieve serve --listen 0.0.0.0:7878 --database /var/lib/testsieve/ledger.sqlite"
)]
pub struct Serve {
    /// Any address but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: String,
    #[command(flatten)]
    database: Database,
}

impl Serve {
    pub fn run(self) -> Result<ExitCode> {
        testsieve_sidecar::serve(
            self.database.open()?,
            testsieve_sidecar::Options { listen: self.listen, token: backend::token() },
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
