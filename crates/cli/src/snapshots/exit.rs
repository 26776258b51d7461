//! How a command ends that has run the user's commands.

use std::process::ExitCode;

use testsieve_runner::machines::Ending;

/// One of the user's commands failed.
const FAILED: u8 = 1;

pub fn code(ending: Ending) -> ExitCode {
    match ending.signal {
        Some(signal) => ExitCode::from(128 + signal),
        None if ending.has_succeeded => ExitCode::SUCCESS,
        None => ExitCode::from(FAILED),
    }
}
