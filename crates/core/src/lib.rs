//! The evidence, and the rule that says whether a pass still holds. Start at [`rule`]. Nothing here
//! does I/O.

pub mod after;
pub mod baseline;
pub mod build;
pub mod checkout;
pub mod classify;
pub mod commit;
pub mod compare;
mod digest;
mod document;
pub mod execution;
pub mod failures;
pub mod file_list;
pub mod function_coverage;
pub mod history;
pub mod image_parts;
pub mod names;
pub mod observation;
pub mod order;
pub mod overturned;
pub mod path;
pub mod patterns;
pub mod plan;
pub mod priorities;
pub mod reason;
pub mod reconcile;
pub mod rule;
pub mod secret;
pub mod selection;
pub mod strategy;
pub mod suite;
pub mod tags;
pub mod text;
pub mod time;
pub mod variable;

pub use digest::{Digest, Fields};
pub use document::Documents;
pub use file_list::{Change, File, FileList};
pub use reason::{Reason, Why};
