//! Narrowing for pre-push, which waits only so long. The builds run in a process of their own, which
//! finishes its current product after the hook has gone, so that the next push finds it built.

use std::io::{BufRead, BufReader, Write};
use std::ops::ControlFlow;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use testsieve_client::Destination;
use testsieve_git::ObjectId;
use testsieve_system::child;
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use super::{Costs, Finding, is_guessed, narrow};
use crate::{Affected, Comparison};

/// A line of JSON from the process that builds.
#[derive(Serialize, Deserialize)]
enum News {
    Finding(Finding),
    Costs(Costs),
    Failure(String),
}

/// What is not known by the `deadline` stays as it was guessed.
pub fn narrow_within(
    deadline: Instant,
    (workspace, destination): (&Workspace, &Destination),
    [base, tip]: [ObjectId; 2],
    products: &mut [Affected],
) -> Costs {
    let mut costs = Costs::default();
    let mut open = products.iter().filter(|it| is_guessed(it)).count();
    let mut listen = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["hook", "narrow", &base.to_string(), &tip.to_string(), "--config"]);
        command.arg(&workspace.config_file).env_remove("GIT_INDEX_FILE");
        command.envs(destination.server().map(|server| ("TESTSIEVE_SERVER", server)));
        let output = child::detach(&mut command, Stdio::piped())?.stdout.context("no output")?;
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        loop {
            match lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => match serde_json::from_str(&line)? {
                    News::Costs(known) => costs = known,
                    News::Failure(cause) => bail!(cause),
                    News::Finding(Finding { product, line }) => {
                        warn(line);
                        let own = products.iter_mut().find(|own| own.name == product.name);
                        *own.context("it has built another product")? = product;
                        open = open.saturating_sub(1);
                    }
                },
                Err(_) if open == 0 => return Ok(()),
                Err(mpsc::RecvTimeoutError::Timeout) => bail!("the time for `exact` is up"),
                Err(mpsc::RecvTimeoutError::Disconnected) => bail!("the builds broke off"),
            }
        }
    };
    if let Err(error) = listen() {
        let open = testsieve_core::text::count(open, "product");
        warn(format!("{error:#}; the quick answer stands for {open}"));
    }
    costs
}

/// The other end of [`narrow_within`].
pub fn tell_findings(workspace: &Workspace, destination: &Destination, [base, tip]: [ObjectId; 2]) {
    let tell = |news: News| {
        let line = serde_json::to_string(&news).expect("news is plain data");
        writeln!(std::io::stdout(), "{line}").map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    let mut products = crate::affected(workspace, &Comparison::Commits(Some(base), tip));
    let flagged = products.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| tell(News::Costs(Costs::of(workspace, destination, &flagged))));
        let tell_finding = |finding| tell(News::Finding(finding));
        let narrowed =
            narrow((workspace, destination), (base, Some(tip)), &mut products, tell_finding);
        if let Err(error) = narrowed {
            let _ = tell(News::Failure(format!("{error:#}")));
        }
    });
}
