//! What the command line and the service say to each other, in one process or over HTTP.

mod client;
mod messages;
mod reports;

pub use client::{Client, http_client};
pub use messages::*;
pub use reports::*;
use testsieve_core::Digest;
use testsieve_core::selection::Selection;
use testsieve_history::comparison::Comparison;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request names lists that the service does not have yet.
    #[error("the request needs {} more documents", .0.len())]
    Missing(Vec<Digest>),
    /// Sending it again would not help.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    Unavailable(String),
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Unavailable(format!("{error:#}"))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The service, wherever it runs.
pub trait Backend {
    fn add_build(&self, request: &BuildRequest) -> Result<BuildReply>;
    fn select(&self, request: &SelectRequest) -> Result<Selection>;
    /// A selection in which `run` lists the tests that lack a clean pass. It is not stored.
    fn verify(&self, request: &SelectRequest) -> Result<Selection>;
    fn record(&self, request: &RecordRequest) -> Result<RecordReply>;
    fn revoke(&self, request: &RevokeRequest) -> Result<RevokeReply>;
    fn file_coverage(&self, request: &FileCoverageRequest) -> Result<FileCoverageReply>;
    fn uses(&self, query: &UsesQuery) -> Result<UsesReply>;
    fn function_coverage(&self, request: &FunctionCoverageRequest)
    -> Result<FunctionCoverageReply>;
    fn import(&self, request: &ImportRequest) -> Result<ImportReply>;
    fn history(&self, query: &HistoryQuery) -> Result<HistoryPage>;
    fn tests(&self, query: &ProductQuery) -> Result<Tests>;
    fn durations(&self, query: &ProductQuery) -> Result<Durations>;
    fn report(&self, query: &ReportQuery) -> Result<Report>;
    fn selection_report(&self, query: &SelectionQuery) -> Result<SelectionReport>;
    fn revision_report(&self, query: &RevisionQuery) -> Result<RevisionReport>;
    fn test_report(&self, query: &TestQuery) -> Result<TestReport>;
    fn comparison(&self, query: &ComparisonQuery) -> Result<Comparison>;
}
