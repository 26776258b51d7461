//! `token` and `ledger`. They work on the database itself, not through a sidecar.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;
use testsieve_core::time::Period;
use testsieve_service::{Passes, Service, Store};
use testsieve_system::stderr;

use crate::terminal::{self, Format};

#[derive(Args)]
pub struct Database {
    /// The path of a SQLite file, or postgres://… [default: in the git directory, or else
    /// ./ledger.sqlite]
    #[arg(
        long,
        global = true,
        env = "TESTSIEVE_DATABASE",
        value_name = "URL",
        hide_env_values = true
    )]
    database: Option<String>,
}

impl Database {
    fn url(&self) -> String {
        self.database.clone().filter(|url| !url.is_empty()).unwrap_or_else(|| {
            testsieve_client::ledger_in(&testsieve_client::state_folder(None).unwrap_or_default())
        })
    }

    pub fn open(&self) -> Result<Service> {
        Store::open(&self.url()).map(Service::new)
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve token create ci --database /var/lib/testsieve/ledger.sqlite"
)]
pub struct Token {
    #[command(flatten)]
    database: Database,
    #[command(subcommand)]
    action: TokenAction,
}

#[derive(Subcommand)]
enum TokenAction {
    /// Print a new token. Only its hash is kept
    #[command(after_help = "Example:\n  testsieve token create ci")]
    Create {
        /// The name that results recorded with the token will carry, such as ci
        name: String,
        /// It can fetch, select, verify and report, but not add builds or results, nor revoke
        #[arg(long)]
        read_only: bool,
    },
    /// List the names
    #[command(after_help = "Example:\n  testsieve token list")]
    List {
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// End a token. What it recorded stays
    #[command(after_help = "Example:\n  testsieve token remove ci")]
    Remove {
        /// As given to `token create`
        name: String,
    },
}

impl Token {
    pub fn run(self) -> Result<ExitCode> {
        let service = match self.action {
            TokenAction::Create { .. } => self.database.open()?,
            _ => Service::new(Store::open_existing(&self.database.url())?),
        };
        match self.action {
            TokenAction::Create { name, read_only } => {
                terminal::print_lines([service.create_token(&name, !read_only)?])
            }
            TokenAction::Remove { name } => service.remove_token(&name).map(|()| ExitCode::SUCCESS),
            TokenAction::List { format: Format::Json } => {
                let tokens = service.tokens()?.into_iter();
                let tokens = tokens.map(|it| json!({ "name": it.name, "read_only": !it.writes }));
                terminal::print_json(&json!({ "tokens": Vec::from_iter(tokens) }))
            }
            TokenAction::List { format: Format::Text } => {
                let rows = service.tokens()?.into_iter().map(|token| {
                    [token.name, if token.writes { "writes" } else { "read-only" }.into()]
                });
                terminal::print_lines(terminal::table(rows))
            }
        }
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve ledger backup backup.sqlite --database ledger.sqlite\n  testsieve ledger restore ledger.sqlite --keep-passes --database postgres://testsieve@db/testsieve"
)]
pub struct Ledger {
    #[command(flatten)]
    database: Database,
    #[command(subcommand)]
    action: LedgerAction,
}

#[derive(Subcommand)]
enum LedgerAction {
    /// Copy the ledger, while it is in use, to a new SQLite file or an empty PostgreSQL database
    #[command(after_help = "Example:\n  testsieve ledger backup backup.sqlite")]
    Backup {
        /// The path of a SQLite file, or postgres://…
        to: String,
    },
    /// Fill an empty ledger from a backup or from another ledger. Every test then runs once
    #[command(
        after_help = "Example:\n  testsieve ledger restore backup.sqlite --database new.sqlite"
    )]
    Restore {
        /// The path of a SQLite file, or postgres://…
        from: String,
        /// Let its passes count. Right only if nothing was recorded or revoked since, as in a move
        #[arg(long)]
        keep_passes: bool,
    },
    /// Exit 1 if the ledger is damaged
    #[command(after_help = "Example:\n  testsieve ledger check")]
    Check {
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Delete old history, but no pass that is still in use
    #[command(after_help = "Example:\n  testsieve ledger prune --keep 90d")]
    Prune {
        /// How much history to keep, such as 90d
        #[arg(long, value_name = "PERIOD")]
        keep: Period,
    },
}

impl Ledger {
    pub fn run(self) -> Result<ExitCode> {
        let url = self.database.url();
        let copy = |from: &str, to: &str, passes| {
            let rows = Store::open_existing(from)?.copy_to(&Store::open(to)?, passes)?;
            terminal::print_lines([format!("copied {rows} rows")])
        };
        match self.action {
            LedgerAction::Backup { to } => copy(&url, &to, Passes::Keep),
            LedgerAction::Restore { from, keep_passes: true } => copy(&from, &url, Passes::Keep),
            LedgerAction::Restore { from, keep_passes: false } => {
                let code = copy(&from, &url, Passes::Drop)?;
                stderr::warn(
                    "every test will run once, since the backup may lack later failures; for a move, pass --keep-passes",
                );
                Ok(code)
            }
            LedgerAction::Prune { keep } => {
                let pruned = Service::new(Store::open_existing(&url)?).prune(keep)?;
                terminal::print_lines(
                    pruned
                        .into_iter()
                        .map(|(table, rows)| format!("deleted {rows} {}", table.replace('_', " "))),
                )
            }
            LedgerAction::Check { format } => {
                let (faults, results) = Store::open_existing(&url)?
                    .read(|ledger| Ok((ledger.check()?, ledger.count_results()?)))?;
                match format {
                    Format::Json => {
                        terminal::print_json(&json!({ "faults": faults, "results": results }))
                    }
                    Format::Text if faults.is_empty() => {
                        terminal::print_lines([format!("sound, with {results} results")])
                    }
                    Format::Text => terminal::print_lines(&faults),
                }?;
                Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
        }
    }
}
