//! Runs a command as if no wrapper stood in between: its own output, signals and exit status.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

pub fn shell(script: &str) -> Vec<OsString> {
    let shell = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };
    shell.into_iter().chain([script]).map(Into::into).collect()
}

/// `words` are a program and its arguments.
pub fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    // cmd does not understand the quoting that other programs get.
    #[cfg(windows)]
    if words.len() == 3 && words[..2] == shell("")[..2] {
        std::os::windows::process::CommandExt::raw_arg(command.arg(&words[1]), &words[2]);
        return command;
    }
    command.args(&words[1..]);
    command
}

pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    // Spawned before any handler is set, it inherits ignored signals, as under nohup.
    let child = command.spawn();
    survive_file_size_limit();
    wait(child?)
}

/// Makes a write past `ulimit -f` fail like one to a full disk, instead of ending the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}

pub fn has_file_size_limit() -> bool {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::Fsize).current.is_some();
    #[cfg(not(unix))]
    false
}

#[cfg(unix)]
fn wait(mut child: Child) -> io::Result<ExitStatus> {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    let pid = Pid::from_child(&child);
    let running = Arc::new(AtomicBool::new(true));
    if let Ok(mut signals) =
        SignalsInfo::<WithOrigin>::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])
    {
        let running = Arc::clone(&running);
        // If no thread can be started, signals are not passed on, but the status still counts.
        let _ = std::thread::Builder::new().spawn(move || {
            for origin in &mut signals {
                if !running.load(Ordering::SeqCst) {
                    let _ = signal_hook::low_level::emulate_default_handler(origin.signal);
                // A signal from the terminal has no sender, and has reached the command already.
                } else if let (Some(_), Some(signal)) =
                    (origin.process, Signal::from_named_raw(origin.signal))
                {
                    let _ = kill_process(pid, signal);
                }
            }
        });
    }
    let status = child.wait();
    running.store(false, Ordering::SeqCst);
    status
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> io::Result<ExitStatus> {
    child.wait()
}

/// Ends this process the way the command ended.
pub fn exit_like(status: ExitStatus) -> ! {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}

/// Starts a command that nobody waits for, and that no Ctrl-C reaches.
pub fn detach(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
