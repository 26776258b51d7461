//! Starts Robot or rebot ahead of its work.
//!
//! Python takes longer to start than many a suite to run. `-A STDIN` makes Robot wait for its
//! arguments once it has loaded, before it has read any test or library.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use testsieve_core::path;
use testsieve_system::child;

use crate::process::{Process, SHIELD};
use crate::{Run, suite_launcher};

pub struct Launcher<'a> {
    run: &'a Run<'a>,
    /// The command, and then the options that every start gets.
    words: Vec<String>,
    /// It may do more than start Python, such as take a lock or reset a board.
    pub is_wrapper: bool,
    may_wait: bool,
    environment: Vec<(&'static str, String)>,
    /// Where the waiting process writes, until it has work and the file gets its name.
    spare_log: PathBuf,
    spare: Option<Process>,
}

pub fn is_wrapper(command: &[String]) -> bool {
    !match command.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [program] => matches!(path::program_name(program), "robot" | "rebot"),
        [_, "-m", module] => matches!(module, "robot" | "robot.rebot"),
        _ => false,
    }
}

impl<'a> Launcher<'a> {
    pub fn new(run: &'a Run<'a>, name: &str, command: Vec<String>, options: &[String]) -> Self {
        let is_wrapper = is_wrapper(&command);
        let may_wait = cfg!(unix) && !is_wrapper;
        let spare_log = run.output_dir.join(crate::ATTEMPTS).join(format!("waiting-{name}.txt"));
        let words = [&command, options].concat();
        Self { run, words, is_wrapper, may_wait, environment: Vec::new(), spare_log, spare: None }
    }

    pub fn with_environment(mut self, environment: Vec<(&'static str, String)>) -> Self {
        self.environment = environment;
        self
    }

    /// Later starts ignore SIGTERM and SIGHUP.
    pub fn shield(&mut self) {
        self.words.splice(..0, SHIELD.iter().map(ToString::to_string));
        self.spare = None;
    }

    fn command(&self) -> Command {
        let mut command = child::command(&self.words, self.run.root);
        command.arg("--argumentfile");
        self.in_environment(command)
    }

    fn in_environment(&self, mut command: Command) -> Command {
        command.current_dir(self.run.root).envs(self.environment.clone());
        // `ROBOT_OPTIONS` is already shared out between the options of Robot and of rebot.
        command.env_remove("ROBOT_OPTIONS");
        let inherited = std::env::var_os("ROBOT_OPTIONS").unwrap_or_default();
        command.env("TESTSIEVE_ROBOT_OPTIONS", inherited);
        // The token is withheld, since tests log their environment now and then.
        command.env_remove("TESTSIEVE_TOKEN");
        command
    }

    pub fn lacks_spare(&self) -> bool {
        self.may_wait && self.spare.is_none()
    }

    pub fn warm_up(&mut self) {
        if self.lacks_spare() {
            let (mut command, mark) = (self.command(), self.run.mark());
            self.spare =
                Process::start(command.arg("STDIN"), &mark, Stdio::piped(), &self.spare_log).ok();
            self.may_wait = self.spare.is_some();
        }
    }

    pub fn start_suites(&mut self, start: &suite_launcher::Start, log: &Path) -> Result<Process> {
        let process = match suite_launcher::words(&self.run.profile.robot(), self.run.root) {
            None => self.start(start.argument_file, log)?,
            Some(words) => {
                let command = suite_launcher::command(self.run, &words, start)?;
                Process::start(
                    &mut self.in_environment(command),
                    &self.run.mark(),
                    Stdio::null(),
                    log,
                )
                .with_context(|| format!("cannot run `{}`", words[0]))?
            }
        };
        // The listener lies beside the argument file, and locks this.
        Ok(process.with_lifeline(start.argument_file.with_file_name("robot.lock")))
    }

    pub fn start(&mut self, argument_file: &Path, log: &Path) -> Result<Process> {
        // Robot decodes its input by the console's encoding, whatever that is.
        let line = argument_file
            .to_str()
            .filter(|path| path.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        if let Some((mut spare, line)) = self.spare.take().zip(line)
            && std::fs::rename(&self.spare_log, log).is_ok()
            && spare
                .stdin()
                .is_some_and(|mut stdin| writeln!(stdin, "--argumentfile {line}").is_ok())
        {
            return Ok(spare);
        }
        self.may_wait &= line.is_some();
        Process::start(self.command().arg(argument_file), &self.run.mark(), Stdio::null(), log)
            .with_context(|| format!("cannot run `{}`", self.words[0]))
    }
}

impl Drop for Launcher<'_> {
    fn drop(&mut self) {
        self.spare = None;
        let _ = std::fs::remove_file(&self.spare_log);
    }
}
