//! `completions` and `man`: what a package installs beside the binary.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, terminal};

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve completions bash > ~/.local/share/bash-completion/completions/testsieve"
)]
pub struct Completions {
    /// The shell that will read it
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "testsieve", &mut script);
        terminal::print(script)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve man ~/.local/share/man/man1")]
pub struct Man {
    /// Where to write one page for each command
    folder: PathBuf,
}

impl Man {
    pub fn run(self) -> Result<ExitCode> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
