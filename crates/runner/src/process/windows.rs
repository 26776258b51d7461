//! A child and its descendants on Windows: a job object, which none of them can leave.

use std::io;
use std::process::{ChildStdin, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use process_wrap::std::{ChildWrapper, CommandWrap, CreationFlags, JobObject};
use testsieve_system::child::OWN_GROUP;

/// An abort sends no signals here.
pub const SHIELD: &[&str] = &[];

/// Each job with its mark. A job outlives its first process, as a step's server does.
type Jobs = Vec<(String, Box<dyn ChildWrapper>)>;

fn jobs() -> MutexGuard<'static, Jobs> {
    static JOBS: Mutex<Jobs> = Mutex::new(Vec::new());
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Its place among the jobs.
pub struct Group(usize);

impl Group {
    pub fn spawn(command: &mut Command, mark: &str) -> io::Result<Self> {
        let mut command = CommandWrap::from(std::mem::replace(command, Command::new("")));
        let job = command.wrap(CreationFlags(OWN_GROUP)).wrap(JobObject).spawn()?;
        let mut jobs = jobs();
        jobs.push((mark.into(), job));
        Ok(Self(jobs.len() - 1))
    }

    pub fn stdin(&mut self) -> Option<ChildStdin> {
        jobs()[self.0].1.stdin().take()
    }

    /// For the first process alone.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        jobs()[self.0].1.inner_mut().try_wait()
    }

    pub fn waits_for_terminal(&self) -> bool {
        false
    }

    pub fn kill(&mut self) {
        let _ = jobs()[self.0].1.kill();
    }
}

pub fn was_terminated(_status: ExitStatus) -> bool {
    false
}

pub fn kill_marked(mark: &str) {
    for (_, job) in jobs().iter_mut().filter(|(own, _)| own.starts_with(mark)) {
        let _ = job.kill();
    }
}

pub fn nudge_marked(_mark: &str) {}
