//! What became of each test set of a selection.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::time::Micros;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum SetState {
    Failed,
    /// Selected, with no result yet.
    Owed,
    Passed,
    Deferred,
    /// With proof.
    Skipped,
}

impl SetState {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Owed => "owed",
            Self::Passed => "passed",
            Self::Deferred => "deferred",
            Self::Skipped => "skipped",
        }
    }

    /// Whether a later selection of the same revision, with this state, tells more than `earlier`.
    /// Asking again after a pass or a failure changes neither.
    pub fn replaces(self, earlier: Self) -> bool {
        !matches!(
            (earlier, self),
            (Self::Passed, Self::Skipped) | (Self::Failed, Self::Owed | Self::Deferred)
        )
    }
}

/// Numbers of tests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SetCounts {
    pub set: String,
    pub run: usize,
    pub skipped: usize,
    pub deferred: usize,
    /// Of those that were to run, with neither a pass nor a failure yet.
    pub owed: usize,
    /// Each attempt counts.
    pub failed: usize,
    /// It has to run, though nothing is known of its tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
}

impl SetCounts {
    pub fn state(&self) -> SetState {
        match self {
            _ if self.failed > 0 => SetState::Failed,
            _ if self.owed > 0 || self.unknown => SetState::Owed,
            _ if self.deferred > 0 => SetState::Deferred,
            _ if self.run > 0 => SetState::Passed,
            _ => SetState::Skipped,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Overview {
    pub selection: String,
    pub product: String,
    pub environment: String,
    pub branch: String,
    /// Empty for uncommitted changes.
    pub revision: String,
    pub selected_at: Micros,
    /// When its last result came, or else when it was made.
    pub active_at: Micros,
    pub sets: Vec<SetCounts>,
}

/// For each time that a product's revision was tested: when it was first selected for, and the
/// seconds from then to the last result. One that still waits for a set is left out.
///
/// A pipeline selects once to plan, and again on each rig. `overviews` are oldest first.
pub fn turnarounds(overviews: impl Iterator<Item = Overview>) -> Vec<(Micros, f64)> {
    /// After this, a selection is for another test of the revision, and no longer part of the first.
    const LONGEST_WAIT: Micros = 48 * 3600 * 1_000_000;
    struct Open {
        from: Micros,
        to: Micros,
        waiting: foldhash::HashSet<String>,
    }

    let mut open: foldhash::HashMap<(String, String, String), Open> = Default::default();
    let mut closed = Vec::new();
    for Overview {
        selection, product, environment, revision, selected_at, active_at, sets, ..
    } in overviews
    {
        let key = (product, environment, if revision.is_empty() { selection } else { revision });
        let needs_rig = sets.iter().any(|set| set.run > 0 || set.unknown);
        let mut own = match open.remove(&key) {
            Some(own) if selected_at <= own.to || !needs_rig => own,
            Some(own) if !own.waiting.is_empty() && selected_at - own.to < LONGEST_WAIT => own,
            earlier => {
                closed.extend(earlier);
                Open { from: selected_at, to: selected_at, waiting: Default::default() }
            }
        };
        if needs_rig {
            own.to = own.to.max(active_at);
        }
        for set in sets {
            match set.state() {
                SetState::Owed | SetState::Deferred => _ = own.waiting.insert(set.set),
                _ => _ = own.waiting.remove(&set.set),
            }
        }
        open.insert(key, own);
    }
    let done = closed.into_iter().chain(open.into_values()).filter(|own| own.waiting.is_empty());
    let mut times: Vec<_> = done.map(|own| (own.from, (own.to - own.from) as f64 / 1e6)).collect();
    times.sort_by_key(|(from, _)| *from);
    times
}
