//! Runs a command as if no wrapper stood in between: its own output, signals and exit status.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

/// Windows's `CREATE_NEW_PROCESS_GROUP`, which no Ctrl-C reaches.
#[cfg(windows)]
pub const OWN_GROUP: u32 = 0x200;

pub fn shell(script: &str) -> Vec<OsString> {
    /// `cmd` would run the first line, and report success without the rest.
    const ONE_LINE_ONLY: &str = "echo testsieve: on Windows, a command must be one line; \
        put several in a batch file 1>&2& exit 2";

    let words = match script.trim() {
        _ if cfg!(unix) => ["sh", "-c", script],
        lines if lines.contains('\n') => ["cmd", "/C", ONE_LINE_ONLY],
        line => ["cmd", "/C", line],
    };
    words.map(Into::into).into()
}

/// `words` are a program and its arguments, for a command that will work in `folder`.
pub fn command(words: &[impl AsRef<OsStr>], folder: &Path) -> Command {
    let (program, arguments) = (words[0].as_ref(), &words[1..]);
    // Windows itself would look only for an `.exe`, and from this process's folder.
    let found = cfg!(windows).then(|| which::which_in(program, std::env::var_os("PATH"), folder));
    let mut command = Command::new(found.and_then(Result::ok).unwrap_or_else(|| program.into()));
    #[cfg(windows)]
    if let [option, script] = arguments
        && (program, option.as_ref()) == ("cmd".as_ref(), "/C".as_ref())
    {
        use std::os::windows::process::CommandExt;
        // With `/S`, cmd takes off the outer quotes and leaves the rest as it was written.
        let line: OsString =
            ["/D /S /C \"".as_ref(), script.as_ref(), "\"".as_ref()].into_iter().collect();
        command.raw_arg(line);
        return command;
    }
    command.args(arguments);
    command
}

/// This process's environment. Windows ignores the case of names, so there they come in capitals.
pub fn variables() -> impl Iterator<Item = (String, OsString)> {
    std::env::vars_os().map(|(name, value)| {
        let name = name.to_string_lossy();
        (if cfg!(windows) { name.to_uppercase() } else { name.into() }, value)
    })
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
pub fn detach(command: &mut Command, output: Stdio) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, OWN_GROUP);
    command.stdin(Stdio::null()).stdout(output).stderr(Stdio::null()).spawn()
}
