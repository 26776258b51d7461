//! Records what a run really uses: a listener inside Robot, and file events for what runs outside.

mod listener;
mod outskirts;
mod watch;

pub use listener::{listener, with_plan};
pub use outskirts::{outskirts, site_folders};
pub use watch::{Activity, Watch};
