//! Results, which go to standard output.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Serialize;
use testsieve_system::stderr::beside_spinner;

/// The exit code for wrong usage, configuration or input.
pub const MISTAKE: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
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
