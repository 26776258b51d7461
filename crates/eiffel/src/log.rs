//! Requests and replies about Eiffel events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use testsieve_api::{Client, Result};

use crate::{Event, Intake, SetAside, Trace};

/// Small enough for a busy sidecar to store within the time-out.
const BYTES_IN_A_REQUEST: usize = 2 << 20;

/// How the command line sends the events that it has read. Other clients post the events themselves.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EventsRequest {
    #[schemars(with = "Vec<Value>")]
    pub events: Vec<Event>,
    pub set_aside: Vec<SetAside>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct EventsReply {
    /// Stored for the first time.
    pub events: usize,
    pub duplicates: usize,
    /// Of types that say nothing of tests.
    pub other: usize,
    /// Added to the history.
    pub results: usize,
    /// Results that are not in the history yet, for the event that names their test has not come.
    pub without_trigger: usize,
    pub set_aside: Vec<SetAside>,
    /// How many of those set aside have the id of a different event.
    pub clashes: usize,
    /// For the command line: source changes that have results, and whose files are not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Value>")]
    pub without_files: Vec<Event>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LineageQuery {
    /// A commit or its first seven digits, an artifact's identity, a composition's `name@version`,
    /// or the id of an event for any of them.
    pub subject: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventsStatusQuery {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EventsStatus {
    pub events: i64,
    pub results: i64,
    /// Events that are linked to, and have not come.
    pub missing: i64,
    /// Selections and Robot outputs that wait to be published.
    pub outbox: i64,
    pub set_aside: i64,
    /// The last 20, newest first.
    pub latest_set_aside: Vec<SetAside>,
}

/// The events in a ledger, wherever that is.
pub trait EventLog {
    fn add_events(&self, request: &EventsRequest) -> Result<EventsReply>;
    fn lineage(&self, query: &LineageQuery) -> Result<Trace>;
    fn events_status(&self) -> Result<EventsStatus>;
}

impl EventLog for Client {
    fn add_events(&self, request: &EventsRequest) -> Result<EventsReply> {
        self.post("v1/eiffel/batches", request)
    }

    fn lineage(&self, query: &LineageQuery) -> Result<Trace> {
        self.get("v1/eiffel/trace", query)
    }

    fn events_status(&self) -> Result<EventsStatus> {
        self.get("v1/eiffel/status", &EventsStatusQuery {})
    }
}

impl EventsRequest {
    /// Stores all of it, in several requests if it is large. Doing so twice is harmless.
    pub fn deliver(mut self, backend: &dyn EventLog, intake: &Intake) -> Result<EventsReply> {
        self.events.iter_mut().for_each(|event| intake.annotate(event));
        let mut reply = self.send(backend)?;
        let mut without_files = std::mem::take(&mut reply.without_files);
        without_files.sort_by(|a, b| a.id.cmp(&b.id));
        without_files.dedup();
        Self { events: intake.with_files(without_files), ..Self::default() }.send(backend)?;
        Ok(reply)
    }

    fn send(self, backend: &dyn EventLog) -> Result<EventsReply> {
        let events = pieces(self.events).map(|events| Self { events, ..Self::default() });
        let set_aside =
            pieces(self.set_aside).map(|set_aside| Self { set_aside, ..Self::default() });
        let mut total = EventsReply::default();
        for request in set_aside.chain(events) {
            let reply = backend.add_events(&request)?;
            total.events += reply.events;
            total.duplicates += reply.duplicates;
            total.other += reply.other;
            total.results += reply.results;
            total.without_trigger += reply.without_trigger;
            total.clashes += reply.clashes;
            total.set_aside.extend(reply.set_aside);
            total.without_files.extend(reply.without_files);
        }
        Ok(total)
    }
}

fn pieces<T: Serialize>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter();
    std::iter::from_fn(move || {
        let (mut piece, mut bytes) = (Vec::new(), 0);
        while bytes < BYTES_IN_A_REQUEST
            && let Some(item) = items.next()
        {
            bytes += serde_json::to_vec(&item).map_or(0, |json| json.len());
            piece.push(item);
        }
        Some(piece).filter(|piece| !piece.is_empty())
    })
}
