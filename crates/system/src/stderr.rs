//! Warnings and progress. They go to standard error, so that they never mix with a result.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};

static SPINNER: OnceLock<ProgressBar> = OnceLock::new();

/// On a terminal, shows that the command is at work, from its second second until it is dropped.
pub struct Spinner;

impl Spinner {
    pub fn start() -> Self {
        if io::stderr().is_terminal() {
            let working = |state: &ProgressState, line: &mut dyn std::fmt::Write| {
                if let seconds @ 1.. = state.elapsed().as_secs() {
                    let _ = write!(line, "working, {seconds} s");
                }
            };
            let style = ProgressStyle::with_template("{working}").expect("the template is valid");
            let bar = ProgressBar::new_spinner().with_style(style.with_key("working", working));
            SPINNER.get_or_init(|| bar).enable_steady_tick(Duration::from_millis(250));
        }
        Self
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        SPINNER.get().inspect(|bar| bar.finish_and_clear());
    }
}

pub fn beside_spinner<T>(write: impl FnOnce() -> T) -> T {
    match SPINNER.get() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

pub fn warn(message: impl Display) {
    say(format!("testsieve: {message}"));
}

/// Progress.
pub fn say(line: impl Display) {
    let _ = beside_spinner(|| writeln!(io::stderr(), "{line}"));
}
