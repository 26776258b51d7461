//! One of the user's shell commands, with its time-out.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use testsieve_core::config::Step;
use testsieve_coverage::child;

use crate::Signals;
use crate::process::{self, Process};

pub struct Shell<'a> {
    pub root: &'a Path,
    /// Is inherited by every process that the command starts; see [`process::kill_marked`].
    pub mark: &'a str,
    pub log: &'a Path,
    pub signals: &'a Signals,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    Done,
    /// By a second signal.
    Killed,
}

impl Shell<'_> {
    /// An error continues a sentence about the command, and has its last lines.
    pub fn run(
        &self,
        step: &Step,
        environment: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
        meanwhile: impl Fn(),
    ) -> Result<Ended, String> {
        let words = child::shell(&step.run);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.root).envs(environment);
        let (started, limit) = (Instant::now(), Duration::from_micros(step.timeout.0 as u64));
        let status =
            Process::start(&mut command, self.mark, Stdio::null(), self.log).and_then(|process| {
                process.wait_while(|| {
                    meanwhile();
                    started.elapsed() < limit && !self.signals.demand_stop()
                })
            });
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
        Err(format!("{cause}{}", process::last_words(self.log)))
    }
}
