//! The Eiffel protocol: events in, the graph that they form, and events out. Only `broker` and
//! `log` do I/O.

#[cfg(feature = "amqp")]
pub mod broker;
mod emit;
mod event;
mod file;
mod graph;
mod intake;
mod log;
mod notice;
mod parse;
mod results;
mod trace;

pub use emit::{Message, TooLarge, is_uuid};
pub use event::{Event, Kind, Link, Notes, SetAside};
pub use file::{read_file, read_message};
pub use graph::{Archive, Execution, Graph};
pub use intake::{EnvironmentRule, Intake};
pub use log::{
    EventLog, EventsReply, EventsRequest, EventsStatus, EventsStatusQuery, LineageQuery,
};
pub use notice::{Ending, Notice, Ran, Subject};
pub use results::{Item, Recording};
pub use trace::{Trace, TracedChange, TracedTest};
