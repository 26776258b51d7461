//! The figures behind the dashboard and `report`.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testsieve_core::Reason;
use testsieve_core::commit::Commit;
use testsieve_core::history::{Slowdown, Status};
use testsieve_core::selection::Proof;
use testsieve_core::suite::Outcome;
use testsieve_history::costs::Cost;
use testsieve_history::overview::{SetCounts, SetState, Trouble};

/// How many tests or revisions a search lists.
pub const MOST_CANDIDATES: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReportQuery {
    /// Whose revisions to list. Default: `main`, `master` or `trunk`, or else the one with the most.
    pub branch: Option<String>,
    /// `older` of the previous page.
    pub before: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub products: Vec<Savings>,
    /// Newest first.
    pub escapes: Vec<Escape>,
    /// Oldest first, in UTC. Days without a selection are left out.
    pub days: Vec<Day>,
    pub branch: String,
    /// The default one, and those with the latest revisions.
    pub branches: Vec<String>,
    /// Of that branch, newest first.
    pub revisions: Vec<Revision>,
    /// Give this as `before` to get the revisions that follow. Null if there are none.
    #[serde(default)]
    pub older: Option<i64>,
    /// What made tests run in the last 30 days, the dearest first.
    pub costs: Vec<Cost>,
    pub flaky: Vec<Flaky>,
    pub heat: Heat,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Savings {
    pub product: String,
    pub selections: i64,
    /// The tests that passed or failed, counted once for each selection.
    pub tests_run: i64,
    pub tests_skipped: i64,
    /// Those of `tests_run` that had proof, as in shadow mode or under `--all`: the checked skips.
    pub tests_skippable: i64,
    pub seconds_saved: f64,
    /// The time of the recorded tests, their setups and the steps.
    pub seconds_spent: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    pub day: String,
    pub seconds_saved: f64,
    pub seconds_spent: f64,
}

/// A test that a full run failed and that selection would have skipped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Escape {
    pub test: String,
    pub product: String,
    pub selection: String,
    pub revision: Option<String>,
    pub rig: String,
    pub found_at: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Revision {
    /// Null for uncommitted changes.
    pub revision: Option<String>,
    pub subject: String,
    pub author: String,
    pub branches: Vec<String>,
    /// The first time, or for uncommitted changes the last.
    pub selected_at: String,
    pub sets: Vec<TestedSet>,
    /// The worst first.
    pub failures: Vec<FailedTest>,
    pub has_more_failures: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedTest {
    pub test: String,
    pub product: String,
    pub environment: String,
    pub selection: String,
    pub trouble: Trouble,
    pub message: String,
    /// Not given in a list of revisions.
    pub breakage: Option<Arc<Breakage>>,
}

/// Since when a test has failed, among the last 50 first parents of its revision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Breakage {
    /// Where it last passed or had proof. Null if it did on none of them.
    pub last_good: Option<Sighting>,
    pub first_bad: Sighting,
    /// What differs between the two for this test. Null if they cannot be compared.
    pub changes: Option<Vec<Reason>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    pub selection: String,
    pub commit: Commit,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RevisionQuery {
    /// The start of a commit's id, or any part of its subject or author.
    pub id: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RevisionReport {
    /// Null unless exactly one fits.
    pub revision: Option<Revision>,
    /// Otherwise those that fit, without their sets and failures.
    pub candidates: Vec<Revision>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestedSet {
    pub product: String,
    pub environment: String,
    pub state: SetState,
    /// The selection that tells most about it.
    pub selection: String,
    #[serde(flatten)]
    pub counts: SetCounts,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flaky {
    pub test: String,
    pub product: String,
    /// Oldest first: `.` for a pass, `F` for a failure.
    pub runs: String,
}

/// The hottest modules and tests, as of the last fit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Heat {
    pub modules: Vec<String>,
    /// Each test, with how often it failed when each module had changed.
    pub tests: Vec<(String, Vec<u32>)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SelectionQuery {
    pub id: String,
    /// Only this test set.
    pub set: Option<String>,
    /// The number of the HTML page, from 1.
    pub page: Option<usize>,
    /// In place of `page`: the HTML page that has this test.
    pub test: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SelectionReport {
    pub id: String,
    pub product: String,
    pub environment: String,
    pub branch: String,
    pub revision: Option<String>,
    /// That of the revision's commit.
    #[serde(default)]
    pub subject: String,
    pub selected_at: String,
    pub sets: Vec<SetCounts>,
    /// Failures first, then the others that were to run, the deferred and the skipped.
    pub tests: Vec<DecidedTest>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DecidedTest {
    pub test: String,
    pub set: Arc<str>,
    pub state: SetState,
    /// Tells more than `state`, in which every failed attempt counts as failed.
    pub trouble: Option<Trouble>,
    pub breakage: Option<Arc<Breakage>>,
    pub reasons: Arc<[Reason]>,
    /// For a test that ran: the pass that would have let it be skipped.
    pub proof: Option<Arc<Proof>>,
    /// The rig and the reason, if that pass has been revoked since.
    pub proof_revoked: Option<Arc<str>>,
    /// The rig and the reason, if the test's own result is a pass that has been revoked.
    pub revoked: Option<Arc<str>>,
    /// The address of the job that gave its result.
    pub job_url: Arc<str>,
    pub message: String,
}

impl DecidedTest {
    /// It had passed or was skipped, and a revocation has made it owed.
    pub fn has_lost_its_pass(&self) -> bool {
        let was_skipped = self.reasons.is_empty();
        self.state == SetState::Owed
            && (self.revoked.is_some() || (was_skipped && self.proof_revoked.is_some()))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TestQuery {
    /// A full name, or any part of one.
    pub name: String,
    /// Default: the one on which its status is worst, and among those the one that ran it last.
    pub product: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestReport {
    pub test: String,
    /// If the name fits no test, or several: the tests that it fits. Nothing else is given then.
    pub candidates: Option<Vec<String>>,
    pub product: String,
    /// All products that have run the test.
    pub products: Vec<String>,
    pub status: Status,
    /// On each of `products`.
    #[serde(default)]
    pub statuses: BTreeMap<String, Status>,
    pub slower: Option<Slowdown>,
    pub rigs: Vec<OnRig>,
    /// About the last 50, newest first.
    pub results: Vec<PastResult>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct OnRig {
    pub rig: String,
    pub runs: usize,
    pub failures: usize,
    /// Failures on a build on which it also passed.
    pub flaky_failures: usize,
    /// The median duration of its passes.
    pub median_seconds: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PastResult {
    pub at: String,
    pub outcome: Outcome,
    pub seconds: f64,
    pub rig: String,
    pub environment: String,
    /// Empty if its rig broke.
    pub build: String,
    /// That of its selection, unless that was for uncommitted changes.
    pub revision: Option<String>,
    #[serde(default)]
    pub is_quarantined: bool,
    pub selection: Option<String>,
    pub job_url: String,
    pub message: String,
    /// The rig and the reason, if it is a pass that has been revoked.
    pub revoked: Option<Arc<str>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ComparisonQuery {
    /// Days in UTC, both included: `2027-01-01..2027-01-14`. Default: the 14 before `after`.
    pub before: String,
    /// Default: the last 14 days.
    pub after: String,
    /// Default: all.
    pub branch: String,
    /// Default: all.
    pub product: String,
}
