//! Child processes that a terminal's Ctrl-C does not reach, and that leave nothing behind.

#[cfg_attr(unix, path = "process/unix.rs")]
#[cfg_attr(windows, path = "process/windows.rs")]
mod system;

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::time::Duration;

use system::Group;
pub use system::{SHIELD, kill_marked, nudge_marked, was_terminated};

/// How often children, events and signals are looked at.
pub const POLL: Duration = Duration::from_millis(5);
const MARK: &str = "TESTSIEVE_RUN";
/// Killed, with its process group, if it is dropped while it runs.
pub struct Process {
    child: Group,
    log: File,
    has_ended: bool,
    /// Locked by a descendant that does the work, for as long as that lives.
    lifeline: Option<PathBuf>,
}

impl Process {
    /// Output goes to a file, since a service that a step starts would hold a pipe open.
    pub fn start(command: &mut Command, mark: &str, stdin: Stdio, log: &Path) -> io::Result<Self> {
        let log = File::create(log)?;
        command.env(MARK, mark).stdin(stdin).stdout(log.try_clone()?).stderr(log.try_clone()?);
        Ok(Self { child: Group::spawn(command, mark)?, log, has_ended: false, lifeline: None })
    }

    /// An abort ends a wrapper script at once, while the Robot inside it still tears down.
    pub fn with_lifeline(mut self, locked_file: PathBuf) -> Self {
        self.lifeline = Some(locked_file);
        self
    }

    fn is_outlived(&self) -> bool {
        let file = self.lifeline.as_ref().and_then(|path| File::open(path).ok());
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin()
    }

    /// `None` if `go_on` said no first; the process is then killed.
    pub fn wait_while(mut self, mut go_on: impl FnMut() -> bool) -> io::Result<Option<ExitStatus>> {
        loop {
            let status = self.child.try_wait()?;
            let status = status.filter(|status| !(was_terminated(*status) && self.is_outlived()));
            self.has_ended = status.is_some();
            if self.has_ended || !go_on() {
                return Ok(status);
            }
            if self.child.waits_for_terminal() {
                let _ = writeln!(self.log, "\ntestsieve: killed, since it cannot use the terminal");
                self.child.kill();
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_ended {
            self.child.kill();
        }
    }
}

/// The mark of the run that started this process. Whatever bears it ends with that run.
pub fn inherited_mark() -> String {
    std::env::var(MARK).unwrap_or_default()
}

/// The last lines that a process wrote, for a message.
pub fn last_words(log: &Path) -> String {
    use std::io::{Read, Seek, SeekFrom};
    let mut end = Vec::new();
    let _ = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(600)))?;
        file.read_to_end(&mut end)
    });
    let text = String::from_utf8_lossy(&end);
    let lines: Vec<&str> =
        text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).collect();
    lines[lines.len().saturating_sub(3)..].iter().flat_map(|line| ["\n  ", line]).collect()
}
