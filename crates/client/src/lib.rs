//! The way from a checkout to the ledger, whether that is local or behind a sidecar: asking for a
//! selection, and delivering builds and results.

mod ask;
mod builds;
mod destination;
pub mod findings;
pub mod jenkins;
mod last_uses;
pub mod output;
pub mod past;
pub mod publishing;
pub mod refit;
pub mod results;
pub mod spool;

pub use ask::{Selected, Terms};
pub use builds::refresh_reach;
pub use destination::{Destination, ledger_in, state_folder, token};
pub use last_uses::Observations;
