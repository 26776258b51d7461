//! Passes a stop on: between testsieve's own signals, the pool, and the listener in each Robot.

use std::path::PathBuf;

use crate::{Session, process};

impl Session<'_> {
    pub(crate) fn stop_file(&self) -> PathBuf {
        self.run.scratch.join("stop")
    }

    /// Made by a listener. Jenkins signals children first, and testsieve only seconds later.
    fn signal_file(&self) -> PathBuf {
        self.stop_file().with_extension("signalled")
    }

    /// For a Robot that a signal ended before its listener could say so.
    pub(crate) fn note_signalled_robot(&self) {
        let _ = std::fs::write(self.signal_file(), "");
        self.heed_stop();
    }

    /// Whether more signals are to be expected.
    pub(crate) fn is_signalled(&self) -> bool {
        self.run.signals.first().is_some() || self.signal_file().exists()
    }

    /// Passes a signal or a stop on to the pool and to every Robot. Returns whether there is one.
    pub(crate) fn heed_stop(&self) -> bool {
        let is_signalled = self.is_signalled();
        let mut shared = self.shared();
        if is_signalled {
            shared.pool.stop("a signal stopped the run");
        }
        let Some(cause) = shared.pool.stopped().map(str::to_owned) else { return false };
        if shared.summary.stopped.replace(cause.clone()).is_none() {
            let _ = std::fs::write(self.stop_file(), "");
            self.run.host.note(format!("{cause}; running tests and teardowns may finish"));
        }
        if self.run.signals.are_tests_overdue() {
            self.interrupted.call_once(|| self.interrupt_tests());
        }
        true
    }

    /// A run is often aborted because a test hangs, and its rig must be torn down all the same.
    fn interrupt_tests(&self) {
        self.run.host.note("half of `grace-period` is over, so a running test fails now".into());
        let _ = std::fs::write(self.stop_file().with_extension("overdue"), "");
        process::nudge_marked(&self.run.mark());
    }
}
