//! The sidecar as a process, over HTTP, and its ledger on both databases.

mod access;
mod backfill;
mod browser;
mod by_revision;
mod client;
mod dashboard;
mod durability;
mod firmware;
mod http;
mod ledger;
mod limits;
mod maintenance;
mod observation;
mod postgres;
mod watch;

use std::time::{Duration, Instant};

/// Makes a test on SQLite and one on PostgreSQL of each function that takes a database's URL.
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(folder.path().join("ledger.sqlite").to_str().unwrap());
            }

            #[test]
            fn postgres() {
                super::$test(&crate::postgres::new_database());
            }
        }
    )*};
}
use on_both_databases;

#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "it did not happen in time");
        std::thread::sleep(Duration::from_millis(50));
    }
}
