//! What became of each test set of a selection.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testsieve_core::selection::Selection;
use testsieve_core::suite::Outcome;
use testsieve_core::tags;
use testsieve_core::time::{DAY, Micros};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum SetState {
    Failed,
    /// Selected, with no result yet, or with a pass that has been revoked.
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

/// How a test ended, if not with a clean pass. The worst comes first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Trouble {
    Failed,
    /// It failed, and did not fail the run.
    Quarantined,
    PassedOnRetry,
    SkippedByRobot,
}

impl Trouble {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Quarantined => "failed in quarantine",
            Self::PassedOnRetry => "passed on retry",
            Self::SkippedByRobot => "skipped by Robot",
        }
    }

    pub fn is_failure(self) -> bool {
        self <= Self::Quarantined
    }

    /// What a further result makes of a test's `earlier` trouble in the same selection.
    pub fn after(
        earlier: Option<Self>,
        outcome: Outcome,
        is_quarantined: bool,
        leniency: &Leniency,
    ) -> Option<Self> {
        let has_failed = earlier.is_some_and(|it| it <= Self::PassedOnRetry);
        match outcome {
            Outcome::Fail if is_quarantined => Some(Self::Quarantined),
            Outcome::Fail => Some(Self::Failed),
            Outcome::NotRun => earlier,
            Outcome::Skip => earlier.or(Some(Self::SkippedByRobot)),
            _ if has_failed && leniency.repeats => earlier,
            Outcome::PassOnRetry => Some(Self::PassedOnRetry),
            Outcome::Pass | Outcome::PassMerged => has_failed.then_some(Self::PassedOnRetry),
        }
    }
}

/// Which failures a run forgives.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leniency {
    /// Patterns, as for Robot's `--test`.
    pub quarantine: Vec<String>,
    /// Every suite is repeated, so a pass makes up for no failure.
    pub repeats: bool,
}

impl Leniency {
    /// `names` are a test's full name and its own.
    pub fn quarantines(&self, names: [&str; 2]) -> bool {
        self.quarantine.iter().any(|pattern| names.iter().any(|name| tags::is_like(pattern, name)))
    }

    pub fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// Numbers of tests.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetCounts {
    pub set: String,
    pub run: usize,
    pub skipped: usize,
    pub deferred: usize,
    /// Of those that were to run, with neither a pass nor a failure yet.
    pub owed: usize,
    /// Each attempt counts.
    pub failed: usize,
    /// Those whose pass, or the pass that their skip rests on, has been revoked since.
    #[serde(default)]
    pub revoked: usize,
    /// It has to run, though nothing is known of its tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
    /// The worst among its tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    /// Of those that were to run.
    #[serde(default)]
    pub skipped_by_robot: usize,
    /// The rig time that its skips saved.
    #[serde(default)]
    pub seconds_saved: f64,
}

impl SetCounts {
    /// Before any result.
    pub fn of(selection: &Selection) -> Vec<Self> {
        let counts = selection.sets.iter().map(|set| Self {
            set: set.name.clone(),
            run: set.run,
            skipped: set.skip,
            deferred: set.deferred,
            owed: set.run,
            unknown: set.run == 0 && selection.test_sets.contains(&set.name),
            seconds_saved: set.saved_seconds,
            ..Self::default()
        });
        counts.collect()
    }

    pub fn state(&self) -> SetState {
        match self {
            _ if self.failed > 0 => SetState::Failed,
            _ if self.owed + self.revoked > 0 || self.unknown => SetState::Owed,
            _ if self.deferred > 0 => SetState::Deferred,
            _ if self.run > self.skipped_by_robot => SetState::Passed,
            _ if self.run > 0 => SetState::Owed,
            _ => SetState::Skipped,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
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

/// After this, a selection is for another test of the revision, and no longer part of the first.
const LONGEST_WAIT: Micros = 2 * DAY;

/// One test of a product's revision, from its first selection to its last result. A pipeline
/// selects once to plan, and again on each rig.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Turnaround {
    pub from: Micros,
    pub to: Micros,
    /// The sets that are owed or deferred.
    pub waiting: BTreeSet<String>,
}

impl Turnaround {
    /// For a selection that is new or has new results. `last` is the latest turnaround of its
    /// revision that began no later.
    pub fn with(last: Option<Self>, overview: &Overview) -> Self {
        let Overview { selected_at, active_at, sets, .. } = overview;
        let needs_rig = sets.iter().any(|set| set.run > 0 || set.unknown);
        let goes_on = |last: &Self| {
            let pause = selected_at - last.to;
            !needs_rig || pause <= 0 || (!last.waiting.is_empty() && pause < LONGEST_WAIT)
        };
        let begun = || Self { from: *selected_at, to: *selected_at, waiting: BTreeSet::new() };
        let mut own = last.filter(goes_on).unwrap_or_else(begun);
        if needs_rig {
            own.to = own.to.max(*active_at);
        }
        for set in sets {
            if set.owed + set.deferred > 0 || set.unknown {
                own.waiting.insert(set.set.clone());
            } else {
                own.waiting.remove(&set.set);
            }
        }
        own
    }
}
