//! Real Robot runs, each forked from one Python process.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::package;
use crate::sandbox::Sandbox;

const SCRIPT: &str = include_str!("../../../python/fork_robot.py");

/// How long a test may take. It normally needs a few milliseconds.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Keeps a mutant that hangs every test affordable, but a busy machine may exceed it.
    Short,
    Long,
}

#[derive(Deserialize)]
pub struct TestResult {
    pub failure: Option<String>,
    pub seconds: f64,
}

pub struct Robot {
    process: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Robot {
    pub fn start(sandbox: &Sandbox) -> Result<Self> {
        fs::write(sandbox.beside("fork_robot.py"), SCRIPT)?;
        let mut python = sandbox.command("python -B ../fork_robot.py");
        python.env("PYTHONPATH", package::folder(sandbox));
        let mut process = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let requests = process.stdin.take().context("no pipe to Python")?;
        let answers = BufReader::new(process.stdout.take().context("no pipe from Python")?);
        Ok(Self { process, requests, answers })
    }

    /// The results, by the tests' full names.
    pub fn run(
        &mut self,
        patience: Patience,
        environment: &BTreeMap<String, String>,
        arguments: &[impl AsRef<str>],
    ) -> Result<BTreeMap<String, TestResult>> {
        let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
        let seconds = match patience {
            Patience::Short => 0.25,
            Patience::Long => 5.0,
        };
        writeln!(self.requests, "{}", serde_json::to_string(&(seconds, environment, arguments))?)?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        serde_json::from_str(&answer).context("Robot gave no results")
    }
}

impl Drop for Robot {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
