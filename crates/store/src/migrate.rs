//! Brings a ledger to this release's format. A migration is never edited once it is released.

use std::fs::File;

use anyhow::{Context, Result, ensure};

use crate::sql::values;
use crate::{Durability, Ledger, Store};

const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_ledger.sql"),
    include_str!("../migrations/0002_watched_files.sql"),
    include_str!("../migrations/0003_traces.sql"),
    include_str!("../migrations/0004_tracks.sql"),
    include_str!("../migrations/0005_history.sql"),
    include_str!("../migrations/0006_reports.sql"),
    include_str!("../migrations/0007_eiffel.sql"),
    include_str!("../migrations/0008_count_results.sql"),
    include_str!("../migrations/0009_failures.sql"),
    include_str!("../migrations/0010_chunks.sql"),
    include_str!("../migrations/0011_observations.sql"),
    include_str!("../migrations/0012_revisions.sql"),
];

pub fn run(store: &Store) -> Result<()> {
    if store.read(version)? == MIGRATIONS.len() {
        return Ok(());
    }
    // Changing the journal mode does not wait for other connections, so first users take turns.
    let lock = |file: &std::path::Path| -> Result<File> {
        let lock = File::create(file.with_added_extension("lock"))?;
        lock.lock()?;
        Ok(lock)
    };
    let _lock = store.file().map(lock).transpose().with_context(|| store.name())?;
    if store.file().is_some() {
        store.read(|ledger| ledger.0.execute("PRAGMA journal_mode = WAL", &[]))?;
    }
    store.write(Durability::Machine, |ledger| {
        ledger.0.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
        for (index, migration) in MIGRATIONS.iter().enumerate().skip(version(ledger)?) {
            ledger.0.script(&match ledger.0.is_sqlite() {
                true => migration.replace("/* clustered */", "WITHOUT ROWID"),
                // Texts sort by their bytes, as in SQLite, whatever the server's locale.
                false => migration.replace(" TEXT ", " TEXT COLLATE \"C\" "),
            })?;
            ledger.0.insert("migrations", [values![index as i64 + 1]], "")?;
        }
        Ok(())
    })
}

/// Zero for a database that holds no ledger yet.
pub fn version(ledger: &mut Ledger) -> Result<usize> {
    let tables = ledger.tables()?;
    if !tables.iter().any(|table| table == "migrations") {
        ensure!(tables.is_empty() || !ledger.0.is_sqlite(), "it is some other program's database");
        return Ok(0);
    }
    let version = ledger
        .0
        .first("SELECT coalesce(max(version), 0) FROM migrations", &[], |row| row.get::<i64>(0))?
        .unwrap_or(0) as usize;
    ensure!(
        version <= MIGRATIONS.len(),
        "it has format {version}, and this testsieve knows only up to {}; upgrade testsieve",
        MIGRATIONS.len()
    );
    Ok(version)
}
