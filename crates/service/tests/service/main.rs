//! The service on a real SQLite ledger, with a clock that the tests move.

mod attempt;
mod model;
mod superseded;
mod world;
