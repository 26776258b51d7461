//! Records what a run really uses: a listener inside Robot, and file events for what runs outside.

mod listener;
mod watch;

pub use listener::listener;
pub use watch::{Activity, Watch};
