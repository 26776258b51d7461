//! One connection to SQLite or PostgreSQL, behind the few calls that the ledger needs. Statements
//! are written once, with `$1` parameters.
//!
//! A pooler may give each transaction another PostgreSQL session. So no setting, lock or prepared
//! statement outlasts a transaction.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use testsieve_core::Digest;

use crate::{Durability, libpq};

const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// Rows in one INSERT, which is one round trip.
const BATCH_ROWS: usize = 200;
/// Keys in one `IN` list.
const KEYS_AT_ONCE: usize = 256;
/// How long a PostgreSQL server may keep the write lock for a silent sidecar.
const SILENCE: Duration = Duration::from_secs(60);
/// PostgreSQL refuses a longer key, and with it the failure that the key is part of.
pub const MOST_KEY_BYTES: usize = 2000;

#[derive(Debug, Clone)]
pub enum Value<'a> {
    Text(Cow<'a, str>),
    Integer(i64),
    Real(f64),
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        // PostgreSQL cannot store a NUL.
        Self::Text(if text.contains('\0') {
            text.replace('\0', "\u{fffd}").into()
        } else {
            text.into()
        })
    }
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<Digest> for Value<'_> {
    fn from(digest: Digest) -> Self {
        Self::Text(digest.to_string().into())
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Real(if number.is_finite() { number } else { 0.0 })
    }
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::sql::Value::from($value)),*] };
}
pub(crate) use values;

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, place: rusqlite::types::Assign) -> rusqlite::Result<()> {
        match self {
            Self::Text(text) => str::to_sql(text, place),
            Self::Integer(number) => number.to_sql(place),
            Self::Real(number) => number.to_sql(place),
        }
    }
}

impl Value<'_> {
    /// Roughly, in memory.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + if let Self::Text(text) = self { text.len() } else { 0 }
    }

    fn for_postgres(&self) -> (&dyn postgres::types::ToSql, Type) {
        match self {
            Self::Text(text) => (text, Type::TEXT),
            Self::Integer(number) => (number, Type::INT8),
            Self::Real(number) => (number, Type::FLOAT8),
        }
    }
}

pub enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a postgres::Row),
}

impl Row<'_> {
    pub fn text(&self, column: usize) -> Result<&str> {
        Ok(match self {
            Self::Sqlite(row) => row.get_ref(column)?.as_str()?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn get<T: rusqlite::types::FromSql + postgres::types::FromSqlOwned>(
        &self,
        column: usize,
    ) -> Result<T> {
        Ok(match self {
            Self::Sqlite(row) => row.get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn values(&self) -> Result<Vec<Value<'static>>> {
        let columns = match self {
            Self::Sqlite(row) => row.as_ref().column_count(),
            Self::Postgres(row) => row.len(),
        };
        let value = |column| {
            let text = self.get::<String>(column).map(|text| Value::Text(text.into()));
            text.or_else(|_| self.get(column).map(Value::Integer))
                .or_else(|_| self.get(column).map(Value::Real))
        };
        (0..columns).map(value).collect()
    }
}

pub enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

impl Connection {
    pub fn sqlite(file: &Path) -> Result<Self> {
        let connection = rusqlite::Connection::open(file)?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(128);
        Ok(Self::Sqlite(connection))
    }

    pub fn postgres(url: &str) -> Result<Self> {
        Ok(Self::Postgres(libpq::connect(url)?.into()))
    }

    /// Waits until no other process writes.
    pub fn begin_writing(&mut self, durability: Durability) -> Result<()> {
        let commit = match (self.is_sqlite(), durability) {
            (true, Durability::Process) => "PRAGMA synchronous = NORMAL",
            (true, Durability::Machine) => "PRAGMA synchronous = FULL",
            (false, Durability::Process) => "SET LOCAL synchronous_commit = off",
            (false, Durability::Machine) => {
                "SELECT set_config('synchronous_commit', 'on', true)
                 WHERE current_setting('synchronous_commit') = 'off'"
            }
        };
        self.script(&match self {
            Self::Sqlite(_) => format!("{commit}; BEGIN IMMEDIATE"),
            // At a stricter level, it would not see what was written while it waited.
            Self::Postgres(_) => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; {commit}; SET LOCAL lock_timeout = {};
                 SET LOCAL idle_in_transaction_session_timeout = {};
                 SELECT pg_advisory_xact_lock(7878)",
                LOCK_TIMEOUT.as_millis(),
                SILENCE.as_millis()
            ),
        })
    }

    pub fn is_sqlite(&self) -> bool {
        matches!(self, Self::Sqlite(_))
    }

    /// Several statements without parameters.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(sql)?,
            Self::Postgres(client) => client.batch_execute(sql)?,
        }
        Ok(())
    }

    pub fn each(
        &mut self,
        sql: &str,
        values: &[Value],
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Sqlite(connection) => {
                // SQLite would number `$2` by where it first appears.
                let mut statement = connection.prepare_cached(&sql.replace('$', "?"))?;
                let mut rows = statement.query(rusqlite::params_from_iter(values))?;
                while let Some(row) = rows.next()? {
                    visit(&Row::Sqlite(row))?;
                }
            }
            Self::Postgres(client) => {
                let mut rows =
                    client.query_typed_raw(sql, values.iter().map(Value::for_postgres))?;
                while let Some(row) = rows.next()? {
                    visit(&Row::Postgres(&row))?;
                }
            }
        }
        Ok(())
    }

    pub fn execute(&mut self, sql: &str, values: &[Value]) -> Result<()> {
        self.each(sql, values, |_| Ok(()))
    }

    /// Returns the number of rows that it changed.
    pub fn change(&mut self, sql: &str, values: &[Value]) -> Result<i64> {
        Ok(match self {
            Self::Sqlite(connection) => connection
                .execute(&sql.replace('$', "?"), rusqlite::params_from_iter(values))?
                as i64,
            Self::Postgres(client) => {
                let values = values.iter().map(Value::for_postgres);
                let mut rows = client.query_typed_raw(sql, values)?;
                while rows.next()?.is_some() {}
                rows.rows_affected().unwrap_or(0) as i64
            }
        })
    }

    pub fn all<T>(
        &mut self,
        sql: &str,
        values: &[Value],
        convert: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, values, |row| convert(row).map(|item| all.push(item)))?;
        Ok(all)
    }

    /// For a query that ends with `IN`, and any number of keys.
    pub fn each_in(
        &mut self,
        sql: &str,
        values: &[Value],
        keys: &[&str],
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        for keys in keys.chunks(KEYS_AT_ONCE) {
            // Padding with the first key to a power of two keeps the number of distinct statements
            // small.
            let width = keys.len().next_power_of_two();
            let filled = keys.iter().chain(std::iter::repeat(&keys[0])).take(width);
            let all: Vec<Value> =
                values.iter().cloned().chain(filled.map(|key| Value::from(*key))).collect();
            let places: Vec<String> =
                (values.len()..all.len()).map(|place| format!("${}", place + 1)).collect();
            self.each(&format!("{sql} ({})", places.join(",")), &all, &mut visit)?;
        }
        Ok(())
    }

    pub fn all_in<T>(
        &mut self,
        sql: &str,
        values: &[Value],
        keys: &[&str],
        convert: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_in(sql, values, keys, |row| convert(row).map(|item| all.push(item)))?;
        Ok(all)
    }

    pub fn first<T>(
        &mut self,
        sql: &str,
        values: &[Value],
        convert: impl Fn(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, values, convert)?.into_iter().next())
    }

    /// Inserts whole rows. The key that `on_conflict` names must be the table's first columns.
    pub fn insert<'a, R: AsRef<[Value<'a>]>>(
        &mut self,
        table: &str,
        rows: impl IntoIterator<Item = R>,
        on_conflict: &str,
    ) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        let Some(width) = rows.peek().map(|row| row.as_ref().len()) else { return Ok(()) };
        let statement = |count| insert_statement(table, count, width, on_conflict);
        if let Self::Sqlite(connection) = self {
            // There are no round trips to save.
            let mut insert = connection.prepare_cached(&statement(1).replace('$', "?"))?;
            for row in rows {
                insert.execute(rusqlite::params_from_iter(row.as_ref()))?;
            }
            return Ok(());
        }
        // PostgreSQL refuses to update one row twice in a statement.
        let key = on_conflict.split_once(") DO UPDATE").map(|(key, _)| key.split(',').count());
        let (mut batch, mut keys) = (Vec::new(), HashSet::new());
        for row in rows {
            let key = key.map(|columns| format!("{:?}", &row.as_ref()[..columns]));
            if batch.len() == BATCH_ROWS * width || key.as_ref().is_some_and(|it| keys.contains(it))
            {
                self.execute(&statement(batch.len() / width), &batch)?;
                batch.clear();
                keys.clear();
            }
            batch.extend_from_slice(row.as_ref());
            keys.extend(key);
        }
        self.execute(&statement(batch.len() / width), &batch)
    }
}

fn insert_statement(table: &str, rows: usize, width: usize, on_conflict: &str) -> String {
    let row = |row: usize| {
        let places = (1..=width).map(|column| format!("${}", row * width + column));
        format!("({})", places.collect::<Vec<_>>().join(","))
    };
    let rows: Vec<String> = (0..rows).map(row).collect();
    format!("INSERT INTO {table} VALUES {} {on_conflict}", rows.join(","))
}
