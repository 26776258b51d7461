//! Test machines: plans their snapshots, makes them, and starts machines from them.

mod making;
mod planning;
mod site;
mod starting;
mod workshop;

pub use making::{apply, remove};
pub use planning::{Answer, Planning};
pub(crate) use site::starts;
pub use starting::start;
pub use workshop::Ending;
