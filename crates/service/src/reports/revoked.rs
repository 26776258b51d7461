//! Which passes have been revoked. It is worked out on reading, since a result may arrive, or get
//! its rig, after the revocation.

use std::sync::Arc;

use testsieve_core::rule::evidence::{Origin, Revocation};

/// The rig and the reason, if the passes of this origin are revoked.
pub fn revocation_of(origin: &Origin, revocations: &[Revocation]) -> Option<Arc<str>> {
    // Imported results name no rig either, but were never proof.
    if origin.rig.is_empty() && origin.selected_at == 0 {
        return None;
    }
    // An output that is history only has no selection time, so its arrival stands in.
    let began_at = if origin.selected_at == 0 { origin.received_at } else { origin.selected_at };
    let withdraws =
        |own: &&Revocation| own.withdraws_run(&origin.rig, began_at, origin.received_at);
    revocations.iter().find(withdraws).map(|own| format!("rig {}: {}", own.rig, own.reason).into())
}
