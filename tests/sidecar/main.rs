//! The sidecar as a process, over HTTP, and its ledger on both databases.

mod access;
mod agreement;
mod backfill;
mod batches;
mod by_revision;
mod chunks;
mod client;
mod credentials;
mod crowds;
mod damaged_outputs;
mod dashboard;
mod durability;
mod encryption;
mod figures;
mod firmware;
mod formats;
mod http;
mod ledger;
mod libpq;
mod limits;
mod maintenance;
mod months;
mod observation;
mod pooler;
mod review;
mod revisions;
mod valve;
mod watch;

use testsieve_test_support::{eventually, on_both_databases, postgres};
