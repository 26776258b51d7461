//! `affected --watch`.

use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::event::EventKindMask;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use crate::Affected;

/// An editor saves in several steps, and a checkout writes many files.
const QUIET: Duration = Duration::from_millis(100);
const MOST_EVENTS_IN_A_BURST: usize = 10_000;

/// Prints the answer, and again each time that it changes.
pub fn run(
    workspace: &Workspace,
    answer: impl Fn() -> Result<Vec<Affected>>,
    print: impl Fn(&[Affected]) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let (sender, events) = mpsc::channel();
    // Answering opens files. If opening were an event, each answer would trigger the next.
    let mut watcher = RecommendedWatcher::new(
        sender,
        notify::Config::default().with_event_kinds(EventKindMask::CORE),
    )?;
    let git_dir = workspace
        .repo()
        .map(|repo| repo.git_dir())
        .ok()
        .filter(|folder| !folder.starts_with(&workspace.root));
    for folder in std::iter::once(&*workspace.root).chain(git_dir) {
        watcher
            .watch(folder, RecursiveMode::Recursive)
            .with_context(|| format!("cannot watch {}", folder.display()))?;
    }
    let mut last = None;
    loop {
        match answer() {
            Ok(products) if last.as_ref() != Some(&products) => drop(print(last.insert(products))?),
            Ok(_) => {}
            Err(error) => warn(format!("{error:#}")),
        }
        let _ = events.recv()?;
        std::iter::from_fn(|| events.recv_timeout(QUIET).ok())
            .take(MOST_EVENTS_IN_A_BURST)
            .for_each(drop);
    }
}
