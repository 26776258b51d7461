//! Child processes that a terminal's Ctrl-C does not reach, and that leave nothing behind.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::time::Duration;

/// How often children, events and signals are looked at.
pub const POLL: Duration = Duration::from_millis(5);
const MARK: &str = "TESTSIEVE_RUN";
/// Goes before a command, so that it and its descendants ignore the signals of an abort.
pub const SHIELD: &[&str] =
    if cfg!(unix) { &["sh", "-c", r#"trap '' TERM HUP; exec "$@""#, "sh"] } else { &[] };

/// Killed, with its process group, if it is dropped while it runs.
pub struct Process {
    child: Child,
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
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(command, 0x200);
        Ok(Self { child: command.spawn()?, log, has_ended: false, lifeline: None })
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
        self.child.stdin.take()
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
            if self.waits_for_terminal() {
                let _ = writeln!(self.log, "\ntestsieve: killed, since it cannot use the terminal");
                self.kill();
            }
            std::thread::sleep(POLL);
        }
    }

    /// A prompt, such as ssh's or sudo's, stops a background group for good.
    #[cfg(unix)]
    fn waits_for_terminal(&self) -> bool {
        use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, waitid};
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
        let status = waitid(WaitId::Pid(Pid::from_child(&self.child)), options).ok().flatten();
        let signal = status.and_then(|status| status.stopping_signal());
        [Signal::TTIN, Signal::TTOU].iter().any(|own| signal == Some(own.as_raw()))
    }

    #[cfg(not(unix))]
    fn waits_for_terminal(&self) -> bool {
        false
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        );
        let _ = self.child.kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_ended {
            self.kill();
            let _ = self.child.wait();
        }
    }
}

/// By SIGTERM or SIGHUP: the process itself, or the last program of a shell.
pub fn was_terminated(status: ExitStatus) -> bool {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGTERM};
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        matches!(signal.or(status.code().map(|code| code - 128)), Some(SIGTERM | SIGHUP))
    }
    #[cfg(not(unix))]
    {
        let _ = status;
        false
    }
}

/// The mark of the run that started this process. Whatever bears it ends with that run.
pub fn inherited_mark() -> String {
    std::env::var(MARK).unwrap_or_default()
}

/// Returns how many processes got the signal. Robot's Process library starts each program in a
/// session of its own, so only the environment still tells whose it is.
#[cfg(target_os = "linux")]
fn signal_marked(mark: &str, signal: rustix::process::Signal) -> usize {
    use rustix::process::{Pid, kill_process};
    let entry = format!("{MARK}={mark}");
    let marked = |process: std::fs::DirEntry| {
        let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
        let environment = std::fs::read(process.path().join("environ")).ok()?;
        environment
            .split(|byte| *byte == 0)
            .any(|own| own.starts_with(entry.as_bytes()))
            .then_some(pid)
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.filter_map(marked).filter(|pid| kill_process(*pid, signal).is_ok()).count()
}

#[cfg(target_os = "linux")]
pub fn kill_marked(mark: &str) {
    /// A process may fork while the others are killed.
    const MOST_ROUNDS: usize = 200;

    for _ in 0..MOST_ROUNDS {
        if signal_marked(mark, rustix::process::Signal::KILL) == 0 {
            break;
        }
        std::thread::sleep(POLL);
    }
}

/// Here only the groups of processes that were still running have been killed.
#[cfg(not(target_os = "linux"))]
pub fn kill_marked(_mark: &str) {}

/// Wakes each Robot's listener, also inside a wrapper. Other programs ignore SIGURG.
#[cfg(target_os = "linux")]
pub fn nudge_marked(mark: &str) {
    signal_marked(mark, rustix::process::Signal::URG);
}

#[cfg(not(target_os = "linux"))]
pub fn nudge_marked(_mark: &str) {}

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
