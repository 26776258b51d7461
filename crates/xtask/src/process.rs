//! Runs commands, with errors that name the command.

use std::path::PathBuf;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

pub trait Run {
    /// Lets the command write to the terminal. It must succeed.
    fn show(&mut self) -> Result<()>;

    /// Keeps what the command writes, whatever its exit code.
    fn attempt(&mut self) -> Result<Output>;

    /// Keeps what the command writes. It must succeed.
    fn capture(&mut self) -> Result<Output>;

    /// The standard output of a command that must succeed.
    fn read(&mut self) -> Result<String> {
        Ok(text(&self.capture()?.stdout))
    }

    fn succeeds(&mut self) -> bool {
        self.capture().is_ok()
    }
}

impl Run for Command {
    fn show(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start `{}`", spelled(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", spelled(self));
        Ok(())
    }

    fn attempt(&mut self) -> Result<Output> {
        self.output().with_context(|| format!("cannot start `{}`", spelled(self)))
    }

    fn capture(&mut self) -> Result<Output> {
        let output = self.attempt()?;
        let Output { status, stdout, stderr } = &output;
        ensure!(
            status.success(),
            "`{}` failed ({status})\n{}{}",
            spelled(self),
            text(stdout),
            text(stderr)
        );
        Ok(output)
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn spelled(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
