//! The git hooks: their installation, what each one compares, and what it prints.

mod install;
mod push;
mod summary;

pub use install::{HOOKS, hooks_folder, install, is_installed, uninstall};
pub use push::pushed;
pub use summary::summary;
use testsieve_core::Why;
use testsieve_core::affected::Affected;
use testsieve_core::config::Block;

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
