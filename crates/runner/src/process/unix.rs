//! A child and its descendants on Unix: a process group, and a mark in the environment.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, Command, ExitStatus};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGTERM};

/// Goes before a command, so that it and its descendants ignore the signals of an abort.
pub const SHIELD: &[&str] = &["sh", "-c", r#"trap '' TERM HUP; exec "$@""#, "sh"];

pub struct Group(Child);

impl Group {
    pub fn spawn(command: &mut Command, _mark: &str) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub fn stdin(&mut self) -> Option<ChildStdin> {
        self.0.stdin.take()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// A prompt, such as ssh's or sudo's, stops a background group for good.
    pub fn waits_for_terminal(&self) -> bool {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
        let status = waitid(WaitId::Pid(Pid::from_child(&self.0)), options).ok().flatten();
        let signal = status.and_then(|status| status.stopping_signal());
        [Signal::TTIN, Signal::TTOU].iter().any(|own| signal == Some(own.as_raw()))
    }

    pub fn kill(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// By SIGTERM or SIGHUP: the process itself, or the last program of a shell.
pub fn was_terminated(status: ExitStatus) -> bool {
    matches!(status.signal().or(status.code().map(|code| code - 128)), Some(SIGTERM | SIGHUP))
}

/// Returns how many processes got the signal. Robot's Process library starts each program in a
/// session of its own, so only the environment still tells whose it is.
#[cfg(target_os = "linux")]
fn signal_marked(mark: &str, signal: Signal) -> usize {
    use rustix::process::kill_process;
    let entry = format!("{}={mark}", super::MARK);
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
        if signal_marked(mark, Signal::KILL) == 0 {
            break;
        }
        std::thread::sleep(super::POLL);
    }
}

/// Here only the groups of processes that were still running have been killed.
#[cfg(not(target_os = "linux"))]
pub fn kill_marked(_mark: &str) {}

/// Wakes each Robot's listener, also inside a wrapper. Other programs ignore SIGURG.
#[cfg(target_os = "linux")]
pub fn nudge_marked(mark: &str) {
    signal_marked(mark, Signal::URG);
}

#[cfg(not(target_os = "linux"))]
pub fn nudge_marked(_mark: &str) {}
