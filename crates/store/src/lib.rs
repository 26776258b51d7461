//! The ledger, on SQLite or PostgreSQL, through the same SQL.

mod builds;
mod deferrals;
mod documents;
mod events;
mod failures;
mod history;
mod libpq;
mod maintenance;
mod measurements;
mod migrate;
mod observations;
mod outbox;
mod outputs;
mod overviews;
mod results;
mod retention;
mod revisions;
mod selections;
mod sql;
mod standing;
mod sums;
mod tokens;
mod tracks;
mod troubles;
mod watched;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
pub use events::EventRow;
pub use history::Place;
pub use maintenance::Passes;
pub use measurements::MeasurementRow;
pub use observations::ReportRow;
pub use outbox::OutboxRow;
pub use outputs::{EscapeRow, OutputRow, ResultRow};
pub use results::PastResult;
pub use retention::Pruned;
pub use revisions::RevisionRow;
pub use selections::{SelectionRow, Totals};
use sql::Connection;
pub use standing::SuiteRow;
pub use sums::Sums;
pub use tokens::TokenRow;
pub use tracks::TrackRow;
pub use troubles::TroubleRow;

enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

pub struct Store {
    location: Location,
    idle: Mutex<Vec<Connection>>,
    /// Writers in this process queue here, rather than poll the database's lock.
    writer: Mutex<()>,
}

/// One connection. Its methods are the ledger's queries.
pub struct Ledger<'a>(&'a mut Connection);

/// How much an acknowledged write must survive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// A crash of the process. Losing a document or a selection only makes more tests run.
    Process,
    /// A power cut. Losing a failure, a revocation or a build could make a skip wrong.
    Machine,
}

impl Store {
    /// `url` is the path of a SQLite file, which is made if need be, or `postgres://…`.
    pub fn open(url: &str) -> Result<Self> {
        let store = Self::at(url)?;
        let folder = store.file().and_then(Path::parent);
        folder.map(std::fs::create_dir_all).transpose().with_context(|| store.name())?;
        migrate::run(&store)?;
        Ok(store)
    }

    /// A mistyped name must not turn into an empty ledger.
    pub fn open_existing(url: &str) -> Result<Self> {
        let store = Self::at(url)?;
        let exists = store.file().is_none_or(Path::is_file) && store.read(migrate::version)? > 0;
        anyhow::ensure!(exists, "{} does not exist", store.name());
        migrate::run(&store)?;
        Ok(store)
    }

    fn at(url: &str) -> Result<Self> {
        let location = match url.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Location::Postgres(url.into()),
            Some(("sqlite", path)) => Location::Sqlite(path.into()),
            Some((scheme, _)) => anyhow::bail!(
                "`{scheme}://` is no database; give the path of a SQLite file, or postgres://…"
            ),
            // Taken for a SQLite path, this would become a file's name, password and all.
            None if url.starts_with("postgres:")
                || url.starts_with("postgresql:")
                || url.contains("password=") =>
            {
                anyhow::bail!("write a PostgreSQL database as postgres://user@host/name")
            }
            None => Location::Sqlite(url.into()),
        };
        Ok(Self { location, idle: Mutex::default(), writer: Mutex::default() })
    }

    /// For messages; a URL may hold a password.
    pub fn name(&self) -> String {
        self.file()
            .map_or("the PostgreSQL ledger".into(), |file| format!("the ledger {}", file.display()))
    }

    fn file(&self) -> Option<&Path> {
        match &self.location {
            Location::Sqlite(file) => Some(file),
            Location::Postgres(_) => None,
        }
    }

    fn connect(&self) -> Result<Connection> {
        loop {
            let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
            match (idle, &self.location) {
                // The server may have been restarted since.
                (Some(mut connection), Location::Postgres(_)) => {
                    if connection.script("").is_ok() {
                        return Ok(connection);
                    }
                }
                (Some(connection), _) => return Ok(connection),
                (None, Location::Sqlite(file)) => return Connection::sqlite(file),
                (None, Location::Postgres(url)) => return Connection::postgres(url),
            }
        }
    }

    /// Each query sees what is committed by then. After an error the connection is closed, which
    /// also rolls back.
    pub fn read<T>(&self, work: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        let mut connection = self.connect().with_context(|| self.name())?;
        let value = work(&mut Ledger(&mut connection)).with_context(|| self.name())?;
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(connection);
        Ok(value)
    }

    /// One transaction, and only one at a time among all processes.
    pub fn write<T>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Ledger) -> Result<T>,
    ) -> Result<T> {
        let _turn = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        self.read(|ledger| {
            ledger.0.begin_writing(durability)?;
            let value = work(ledger)?;
            ledger.0.script("COMMIT")?;
            Ok(value)
        })
    }
}

/// The name that serde gives to a variant.
fn word(variant: impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_value(variant)?.as_str().context("not a plain variant")?.into())
}

fn from_word<'a, Variant: serde::Deserialize<'a>>(word: &'a str) -> Result<Variant> {
    Ok(Variant::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(
        word,
    ))?)
}
