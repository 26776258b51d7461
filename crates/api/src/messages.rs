//! Requests and replies. Their doc comments become the OpenAPI document.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{Build, FileCoverage};
use testsieve_core::classify::OtherFiles;
use testsieve_core::commit::Commit;
use testsieve_core::failures::LooseFailure;
use testsieve_core::function_coverage::Reach;
use testsieve_core::history::{Batch, Slowdown, Status};
use testsieve_core::observation::{Fact, LastUses};
use testsieve_core::rule::facts::Surroundings;
use testsieve_core::selection::Selection;
use testsieve_core::strategy::Budget;
use testsieve_core::suite::RobotOutput;
use testsieve_core::time::{Micros, Period};
use testsieve_core::{Digest, Documents, FileList};
use testsieve_history::overview::Leniency;

/// Starts the id of a selection that was made without the ledger. Its results are history.
pub const OFFLINE_SELECTION: &str = "offline-";

/// For a selection that is made without the ledger. With the key of its baseline, if that is known,
/// its failures count as repeated ones there.
pub fn offline_selection(baseline_key: Option<Digest>, random: &str) -> String {
    let key = baseline_key.map(|key| format!("{key}-")).unwrap_or_default();
    format!("{OFFLINE_SELECTION}{key}{random}")
}

pub fn baseline_key_of_offline(selection: &str) -> Option<Digest> {
    selection.strip_prefix(OFFLINE_SELECTION)?.split_once('-')?.0.parse().ok()
}

/// The largest JSON body that a sidecar takes.
pub const MOST_JSON_BYTES: u64 = 32 << 20;

/// How the command line sends a build. Other clients post the coverage XML.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BuildRequest {
    #[schemars(with = "Value")]
    pub build: Build,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// The lists that the service said it lacks.
    #[serde(default, skip_serializing_if = "Documents::is_empty")]
    #[schemars(with = "Value")]
    pub documents: Documents,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BuildReply {
    pub product: String,
    pub component: String,
    /// Null for a build of a dirty tree, which no request by revision can name.
    pub revision: Option<String>,
    pub fingerprint: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SelectRequest {
    /// Left out when asking for all products.
    pub product: String,
    /// The commit that was built, or its first seven digits or more.
    pub revision: Option<String>,
    /// A commit per component, and under `tests` that of a separate test repository.
    pub revisions: BTreeMap<String, String>,
    /// The sets to prune. Default: all that the service knows.
    pub test_sets: Option<Vec<String>>,
    pub environment: String,
    /// Robot variables that the run will be given. Only digests of their values are stored.
    pub variables: BTreeMap<String, String>,
    /// Matched against `full-run.branches`.
    pub branch: Option<String>,
    /// Run everything, and store what would have been skipped.
    pub all: bool,
    /// Overrides the configured `max-age`.
    pub max_age: Option<Period>,
    /// Count only passes that were recorded with tokens of these names.
    pub trust: Vec<String>,
    /// Count only passes on byte-identical artifacts.
    pub exact: bool,
    /// Skip the baseline when a descendant of each of its revisions has passed.
    pub skip_superseded: bool,
    /// Orders the tests. Default: the configured `strategy`.
    pub strategy: Option<String>,
    /// Defers the tests that do not fit.
    pub budget: Option<Budget>,
    /// Only say what would be selected. The answer has no id.
    pub preview: bool,
    /// From the command line, in place of revisions, environment and variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    #[serde(rename = "frame")]
    pub baseline: Option<Baseline>,
    /// From the command line: failures that it could not record, with times relative to now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Value>")]
    pub unrecorded_failures: Vec<LooseFailure>,
    /// From the command line: what it sees of the packages, tools and variables that tests used.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub surroundings: Option<Surroundings>,
    /// The subject and author of the revision, for the dashboard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// From `run`: which failures it forgives.
    #[serde(skip_serializing_if = "Leniency::is_usual")]
    #[schemars(with = "Value")]
    pub leniency: Leniency,
    /// From the command line: it has made this selection by itself, and only tells of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub offline: Option<Offline>,
    #[serde(skip_serializing_if = "Documents::is_empty")]
    #[schemars(with = "Value")]
    pub documents: Documents,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offline {
    pub id: String,
    pub cause: String,
    /// How long ago it was made, since clocks need not agree.
    pub age: Micros,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Selections {
    /// One for each product that the service knows. Run all tests of a product that is not listed.
    pub products: Vec<Selection>,
}

/// Where results come from. As a query, it goes with a posted output.xml.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Provenance {
    /// May be left out if the selection is known.
    pub product: String,
    /// Default: the id in the output's metadata.
    pub selection: Option<String>,
    pub rig: String,
    /// Any login or token in it is dropped.
    #[serde(with = "testsieve_system::credentials")]
    #[schemars(with = "String")]
    pub job_url: String,
}

/// How the command line sends results. Other clients post the output.xml.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordRequest {
    pub provenance: Provenance,
    #[schemars(with = "Vec<Value>")]
    pub outputs: Vec<Output>,
    /// By the sender's clock, like each output's time, so that clocks need not agree.
    pub sent_at: Micros,
    /// Nobody is there to correct a wrong selection id, so such results are kept as history.
    #[serde(default)]
    pub unattended: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<StepTime>,
}

/// How long the steps of a run occupied its rigs. It counts once for a selection.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StepTime {
    pub selection: String,
    pub seconds: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    /// For messages.
    pub name: String,
    /// A digest of the file's bytes. The same file is never recorded twice.
    pub digest: Digest,
    pub written_at: Micros,
    pub content: RobotOutput,
    /// The rig failed its health check afterwards, so failures say nothing of the tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rig_fault: bool,
    /// Its run may go on, and report in full later. Its failures keep tests from being skipped,
    /// and are no history yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    /// Why the file could not be read, if only its failures were saved from it.
    #[serde(skip)]
    pub damage: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordReply {
    pub outputs: Vec<Recorded>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Booked")]
pub struct Recorded {
    pub name: String,
    pub selection: Option<String>,
    pub tests: usize,
    pub failed: usize,
    /// The tests that now have a clean pass.
    pub clean: usize,
    /// It had been recorded before, and nothing changed.
    pub duplicate: bool,
    /// Why it proves nothing, if so.
    pub history_only: Option<String>,
    /// Suites that prove nothing, since they are not known to have run whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<String>,
    /// Variables and files that void every pass, unless `volatile` names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volatile: Vec<String>,
    /// Failed tests that the selection would have skipped.
    pub escapes: Vec<String>,
    /// The tests whose duration this output shows to have risen.
    #[serde(default)]
    pub slower: Vec<Slowdown>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeRequest {
    pub rig: String,
    /// A time with its offset (`2027-01-31T08:00:00Z`), a date, or a period before now (`36h`).
    pub since: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RevokeReply {
    pub since: String,
    /// How many Robot outputs were withdrawn.
    pub outputs: usize,
    /// How many of them name no rig, and so may have come from this one.
    #[serde(default)]
    pub without_rig: usize,
    /// The selections that skipped tests because of those outputs.
    pub selections: Vec<PastSelection>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PastSelection {
    pub id: String,
    pub product: String,
    pub revision: Option<String>,
    pub selected_at: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CoverageRequest")]
pub struct FileCoverageRequest {
    pub product: String,
    /// The asker's commit and its ancestors, newest first.
    pub commits: Vec<String>,
    /// Also send each build's inputs and other files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub checkouts: bool,
}

/// For each component, the build of the newest of the asker's commits that has one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CoverageReply")]
pub struct FileCoverageReply {
    #[schemars(with = "Vec<Value>")]
    pub builds: Vec<(Build, FileCoverage, FileList)>,
    /// In the order of `builds`, if they were asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Value>")]
    pub checkouts: Vec<(FileList, OtherFiles)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct UsesQuery {
    pub product: String,
    pub environment: String,
    /// Also say what each test used when it last ran.
    pub last: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct UsesReply {
    /// What tests have used that no checkout lists: packages, tools, variables and further files.
    #[schemars(with = "Vec<(String, String)>")]
    pub facts: Vec<Fact>,
    /// The names of the variables and files that void every pass.
    pub volatile: Vec<String>,
    #[schemars(with = "Value")]
    pub last: LastUses,
}

/// How the command line records what tests executed, or only asks what is known.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TraceRequest")]
pub struct FunctionCoverageRequest {
    #[schemars(with = "Value")]
    #[serde(rename = "frame")]
    pub baseline: Baseline,
    /// The document that holds the footprints.
    #[schemars(with = "Option<String>")]
    pub footprints: Option<Digest>,
    pub rig: String,
    /// The run's length in microseconds.
    pub took: Micros,
    /// Count only function coverage that was recorded with tokens of these names.
    pub trust: Vec<String>,
    #[serde(default, skip_serializing_if = "Documents::is_empty")]
    #[schemars(with = "Value")]
    pub documents: Documents,
}

impl FunctionCoverageRequest {
    pub fn question(baseline: Baseline, documents: Documents) -> Self {
        Self {
            baseline,
            footprints: None,
            rig: String::new(),
            took: 0,
            trust: Vec::new(),
            documents,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TraceReply")]
pub struct FunctionCoverageReply {
    /// The plan's units, by index, whose function coverage is missing, stale or past half of
    /// `max-age`.
    pub due: Vec<usize>,
    /// For the hooks: the sources whose code each test set may run.
    #[schemars(with = "Value")]
    pub reach: Reach,
}

/// Past results. They teach the ranking, and prove nothing.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    /// Oldest first. One that was imported before is passed over.
    pub batches: Vec<Batch>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ImportReply {
    pub results: usize,
    /// The results that had been imported before.
    pub duplicates: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct HistoryQuery {
    /// `next` of the previous page.
    pub after: Option<(i64, i64)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TestsQuery")]
pub struct ProductQuery {
    pub product: String,
}

/// Seconds of rig time, as last recorded.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Durations {
    /// Those of the product's latest build that have passed.
    pub test_sets: BTreeMap<String, f64>,
    /// What the steps of one run add.
    pub steps: f64,
}

/// Every test of the product that has a result, by name.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tests {
    pub product: String,
    pub tests: Vec<TestStatus>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TestStatus {
    pub test: String,
    pub status: Status,
    /// Oldest first: `.` for a pass, `F` for a failure.
    pub runs: String,
    pub slower: Option<Slowdown>,
}

/// Recorded and imported results, oldest first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HistoryPage {
    pub batches: Vec<Batch>,
    /// Null on the last page, which is empty.
    pub next: Option<(i64, i64)>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub error: String,
    /// With status 409: send the request again with these documents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub missing: Vec<Digest>,
}

impl Output {
    pub fn new(name: &str, digest: Digest, written_at: Micros, content: RobotOutput) -> Self {
        let name = name.into();
        Self {
            name,
            digest,
            written_at,
            content,
            rig_fault: false,
            provisional: false,
            damage: None,
        }
    }

    /// Reads an output.xml as a stream.
    pub fn read(name: &str, written_at: Micros, input: impl std::io::Read) -> crate::Result<Self> {
        let mut hashing = Hashing(input, blake3::Hasher::new());
        let content = testsieve_robot::read_output(&mut hashing)
            .map_err(|error| crate::Error::Invalid(format!("{name}: {error}")))?;
        Ok(Self::new(name, hashing.1.finalize().into(), written_at, content))
    }

    /// The failures in an output.xml that [`Self::read`] refuses with `damage`, if it holds any.
    pub fn salvage(
        name: &str,
        written_at: Micros,
        input: impl std::io::Read,
        damage: impl std::fmt::Display,
    ) -> Option<Self> {
        let mut hashing = Hashing(input, blake3::Hasher::new());
        let content = testsieve_robot::salvage_failures(&mut hashing);
        let failures: usize = content.suites.iter().map(|suite| suite.tests.len()).sum();
        let plural = if failures == 1 { "" } else { "s" };
        let damage = Some(format!("{damage}; only its {failures} failed test{plural} can count"));
        let output = Self::new(name, hashing.1.finalize().into(), written_at, content);
        (failures > 0).then_some(Self { damage, ..output })
    }
}

struct Hashing<R>(R, blake3::Hasher);

impl<R: std::io::Read> std::io::Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.update(&buffer[..length]);
        Ok(length)
    }
}

impl BuildRequest {
    pub fn new(record: &testsieve_core::build::BuildRecord) -> Self {
        let mut documents = Documents::default();
        Self { build: record.to_build(&mut documents), commit: None, documents }
    }
}
