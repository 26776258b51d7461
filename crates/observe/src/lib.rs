//! Records what a run really uses.

mod listener;

pub use listener::listener;
