//! Results go to standard output, everything else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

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

fn beside_spinner<T>(write: impl FnOnce() -> T) -> T {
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

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<ExitCode> {
    let write = || io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush());
    match beside_spinner(write) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the output")
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

pub fn print_lines(lines: impl IntoIterator<Item = impl Display>) -> Result<ExitCode> {
    print(lines.into_iter().map(|line| format!("{line}\n")).collect::<String>())
}

/// Indented for people, compact for programs.
pub fn print_json(value: &impl Serialize) -> Result<ExitCode> {
    let mut json = if io::stdout().is_terminal() {
        serde_json::to_vec_pretty(value)?
    } else {
        serde_json::to_vec(value)?
    };
    json.push(b'\n');
    print(json)
}

/// Left-aligned columns.
pub fn table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> Vec<String> {
    testsieve_report::columns(&rows.into_iter().map(Vec::from).collect::<Vec<_>>())
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
