//! `serve`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use testsieve_config::check_name;
use testsieve_core::time::Period;
use testsieve_sidecar::{Options, WatchedFolder};
use testsieve_system::disk::RealPath;

use crate::eiffel::ServeOptions;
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
    /// Take in the coverage XML and Robot output below this folder; may be repeated. Without a
    /// product, a failure that answers no known selection counts for every product
    #[arg(long, value_name = "[PRODUCT=]FOLDER", value_parser = watched_folder)]
    watch: Vec<WatchedFolder>,
    /// How long a client may stall, and how long a shutdown waits for open requests
    #[arg(long, value_name = "PERIOD", default_value = "10s")]
    patience: Period,
    #[command(flatten)]
    eiffel: ServeOptions,
}

fn watched_folder(text: &str) -> Result<WatchedFolder, String> {
    let (product, folder) = text
        .split_once('=')
        .filter(|(product, _)| check_name(product).is_ok() && !Path::new(text).is_dir())
        .unwrap_or(("", text));
    let path = Path::new(folder).real().ok().filter(|path| path.is_dir());
    Ok(WatchedFolder { path: path.ok_or("there is no such folder")?, product: product.into() })
}

impl Serve {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(self.patience.0 > 0, "--patience must be more than zero");
        let options = Options {
            listen: self.listen,
            token: testsieve_client::token(),
            watch: self.watch,
            patience: Duration::from_micros(self.patience.0 as u64),
            companions: self.eiffel.companions()?,
        };
        testsieve_sidecar::serve(self.eiffel.configure(self.database.open()?)?, options)?;
        Ok(ExitCode::SUCCESS)
    }
}
