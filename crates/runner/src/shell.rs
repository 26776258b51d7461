//! One of the user's shell commands, with its time-out.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use testsieve_config::Step;
use testsieve_system::child;

use crate::Signals;
use crate::process::{self, Process};

pub struct Shell<'a> {
    pub root: &'a Path,
    /// Is inherited by every process that the command starts; see [`process::kill_marked`].
    pub mark: &'a str,
    pub log: &'a Path,
    pub signals: &'a Signals,
    /// The command and its programs ignore SIGTERM and SIGHUP.
    pub is_shielded: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Done,
    /// By a second Ctrl-C, or at the end of the grace period.
    Killed,
}

pub struct Failure {
    /// Continues a sentence about the command, and has its last lines.
    pub cause: String,
    pub(crate) was_terminated: bool,
}

impl Shell<'_> {
    pub fn run(
        &self,
        step: &Step,
        environment: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
        meanwhile: impl Fn(),
    ) -> Result<Ended, Failure> {
        let mut words = child::shell(&step.run);
        if self.is_shielded {
            words.splice(..0, process::SHIELD.iter().map(Into::into));
        }
        let mut command = child::command(&words, self.root);
        command.current_dir(self.root).envs(environment);
        let (started, limit) = (Instant::now(), Duration::from_micros(step.timeout.0 as u64));
        let status =
            Process::start(&mut command, self.mark, Stdio::null(), self.log).and_then(|process| {
                process.wait_while(|| {
                    meanwhile();
                    started.elapsed() < limit && !self.signals.demand_stop()
                })
            });
        let was_terminated = matches!(status, Ok(Some(status)) if process::was_terminated(status));
        let cause = match status {
            Ok(Some(status)) if status.success() => return Ok(Ended::Done),
            Ok(Some(status)) => format!("ended with {status}"),
            Ok(None) if self.signals.demand_stop() => return Ok(Ended::Killed),
            Ok(None) => {
                process::kill_marked(self.mark);
                format!("took longer than {}", String::from(step.timeout))
            }
            Err(error) => format!("could not start: {error}"),
        };
        Err(Failure { cause: cause + &process::last_words(self.log), was_terminated })
    }
}
