//! testsieve's decisions: values in, a verdict and its reasons out. Nothing here does I/O.

pub mod affected;
pub mod anatomy;
pub mod build;
pub mod c_text;
pub mod checkout;
pub mod classify;
pub mod compare;
pub mod config;
mod digest;
mod document;
pub mod execution;
pub mod file_list;
pub mod frame;
pub mod history;
pub mod metafile;
pub mod opened;
pub mod packed;
pub mod path;
pub mod plan;
pub mod priorities;
pub mod proof;
pub mod reason;
pub mod reconcile;
pub mod rule;
pub mod run;
pub mod selection;
pub mod sets;
pub mod setup;
pub mod suite;
pub mod tags;
pub mod time;
pub mod trace;

pub use digest::{Digest, Fields};
pub use document::Documents;
pub use file_list::{Change, File, FileList};
pub use reason::{Reason, Why};
