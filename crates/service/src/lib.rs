//! Adds builds, selects tests and records results. The command line calls it directly or through
//! the sidecar; the answers are the same.

mod accounts;
mod admin;
mod announce;
mod blame;
mod builds;
mod by_function;
mod by_revision;
mod case;
mod documents;
mod doubts;
mod durations;
mod event_archive;
mod events;
mod explain;
mod history;
mod judge;
mod learn;
mod lessons;
mod measurements;
mod outbox;
mod ranking;
mod record;
mod refit;
mod reports;
mod select;
mod tokens;
mod uses;

use std::sync::Arc;
use std::time::SystemTime;

use documents::Cache;
pub use outbox::Sent;
use testsieve_api::*;
use testsieve_core::selection::Selection;
use testsieve_core::time::{self, Micros};
use testsieve_eiffel::{
    EventLog, EventsReply, EventsRequest, EventsStatus, Intake, LineageQuery, Trace,
};
use testsieve_history::comparison::Comparison;
pub use testsieve_store::{Durability, Passes, Store};

pub struct Service {
    store: Store,
    cache: Cache,
    clock: Box<dyn Fn() -> Micros + Send + Sync>,
    /// The Eiffel domain, which may be empty. `None`: nothing is put in the outbox.
    publishes_in: Option<String>,
    /// For events that come as they are, and not through the command line.
    intake: Intake,
}

/// Who is asking.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    /// The name that its results carry; empty where there are no tokens.
    pub name: String,
    pub writes: bool,
}

impl Caller {
    pub fn anonymous() -> Self {
        Self { name: String::new(), writes: true }
    }

    /// Takes in the files of watched folders. No token can have its name.
    pub fn watcher() -> Self {
        Self { name: "(watch)".into(), writes: true }
    }

    /// Takes in events from the broker.
    pub fn listener() -> Self {
        Self { name: "(eiffel)".into(), writes: true }
    }
}

/// The service, as one caller uses it.
pub struct Session {
    service: Arc<Service>,
    caller: Caller,
}

impl Service {
    pub fn new(store: Store) -> Self {
        Self::with_clock(store, || time::micros(SystemTime::now()))
    }

    pub fn with_clock(store: Store, clock: impl Fn() -> Micros + Send + Sync + 'static) -> Self {
        Self {
            store,
            cache: Cache::default(),
            clock: Box::new(clock),
            publishes_in: None,
            intake: Intake::default(),
        }
    }

    pub fn publishing_in(self, domain: Option<String>) -> Self {
        Self { publishes_in: domain, ..self }
    }

    pub fn with_intake(self, intake: Intake) -> Self {
        Self { intake, ..self }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn session(self: &Arc<Self>, caller: Caller) -> Session {
        Session { service: self.clone(), caller }
    }

    fn now(&self) -> Micros {
        (self.clock)()
    }
}

impl Session {
    fn may_write(&self) -> Result<()> {
        self.caller
            .writes
            .then_some(())
            .ok_or_else(|| Error::Denied(format!("the token `{}` is read-only", self.caller.name)))
    }

    /// Takes in events that no command line has added its notes to.
    pub fn receive_events(&self, request: EventsRequest) -> Result<EventsReply> {
        self.may_write()?;
        request.deliver(self, &self.service.intake)
    }

    /// One selection for each product that the ledger knows.
    pub fn select_all(&self, request: &SelectRequest) -> Result<Selections> {
        if !request.product.is_empty() || request.baseline.is_some() {
            return Err(Error::Invalid("leave out `product` when asking for all products".into()));
        }
        let products = self.service.store.read(|ledger| ledger.products())?;
        let select = |product| self.select(&SelectRequest { product, ..request.clone() });
        Ok(Selections { products: products.into_iter().map(select).collect::<Result<_>>()? })
    }
}

impl Backend for Session {
    fn add_build(&self, request: &BuildRequest) -> Result<BuildReply> {
        self.may_write()?;
        self.service.add_build(request)
    }

    fn select(&self, request: &SelectRequest) -> Result<Selection> {
        self.service.select(request, select::Purpose::Select { notes_claims: self.caller.writes })
    }

    fn verify(&self, request: &SelectRequest) -> Result<Selection> {
        self.service.select(request, select::Purpose::Audit)
    }

    fn record(&self, request: &RecordRequest) -> Result<RecordReply> {
        self.may_write()?;
        self.service.record(request, &self.caller.name)
    }

    fn revoke(&self, request: &RevokeRequest) -> Result<RevokeReply> {
        self.may_write()?;
        self.service.revoke(request, &self.caller.name)
    }

    fn file_coverage(&self, request: &FileCoverageRequest) -> Result<FileCoverageReply> {
        self.service.file_coverage(request)
    }

    fn uses(&self, query: &UsesQuery) -> Result<UsesReply> {
        Ok(self.service.uses(query)?)
    }

    fn function_coverage(
        &self,
        request: &FunctionCoverageRequest,
    ) -> Result<FunctionCoverageReply> {
        request.footprints.map_or(Ok(()), |_| self.may_write())?;
        self.service.function_coverage(request, &self.caller.name)
    }

    fn import(&self, request: &ImportRequest) -> Result<ImportReply> {
        self.may_write()?;
        self.service.import(request, &self.caller.name)
    }

    fn history(&self, query: &HistoryQuery) -> Result<HistoryPage> {
        self.service.history(query)
    }

    fn tests(&self, query: &ProductQuery) -> Result<Tests> {
        self.service.tests(query)
    }

    fn durations(&self, query: &ProductQuery) -> Result<Durations> {
        Ok(self.service.durations(&query.product)?)
    }

    fn report(&self, query: &ReportQuery) -> Result<Report> {
        Ok(self.service.report(query)?)
    }

    fn selection_report(&self, query: &SelectionQuery) -> Result<SelectionReport> {
        self.service.selection_report(query)
    }

    fn revision_report(&self, query: &RevisionQuery) -> Result<RevisionReport> {
        Ok(self.service.revision_report(query)?)
    }

    fn test_report(&self, query: &TestQuery) -> Result<TestReport> {
        Ok(self.service.test_report(query)?)
    }

    fn comparison(&self, query: &ComparisonQuery) -> Result<Comparison> {
        self.service.comparison(query)
    }
}

impl EventLog for Session {
    fn add_events(&self, request: &EventsRequest) -> Result<EventsReply> {
        self.may_write()?;
        self.service.add_events(request, &self.caller.name)
    }

    fn lineage(&self, query: &LineageQuery) -> Result<Trace> {
        self.service.lineage(query)
    }

    fn events_status(&self) -> Result<EventsStatus> {
        self.service.events_status()
    }
}

fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}
