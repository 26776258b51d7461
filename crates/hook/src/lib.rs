//! Which products a change may affect, and the git hooks that say so.

mod affected;
mod compare;
pub mod exact;
mod fetch;
mod install;
mod push;
mod revisions;
mod summary;
pub mod watch;

pub use affected::Affected;
pub use compare::{Comparison, affected, all_affected};
pub use fetch::{fetch, refresh_in_background, with_known_sidecar};
pub use install::{HOOKS, install, is_installed, uninstall};
pub use push::pushed;
pub use revisions::Span;
pub use summary::summary;
use testsieve_config::Block;
use testsieve_core::Why;

/// The exit status by which the hook script knows a configured block from any failure.
pub const BLOCKED: u8 = 10;

/// Missing evidence never blocks.
pub fn blocks(block: Block, products: &[Affected]) -> bool {
    let mut kinds = products.iter().flat_map(|product| &product.reasons).map(|reason| reason.kind);
    match block {
        Block::Never => false,
        Block::Unclaimed => kinds.any(|kind| kind == Why::Unclaimed),
        Block::Affected => kinds.any(|kind| kind != Why::NoEvidence),
    }
}
