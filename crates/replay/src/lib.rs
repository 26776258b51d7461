//! Builds past commits in a scratch checkout, and counts what each rule would have run.

mod builds;
mod journal;
mod stamps;
mod stand_in;
mod step;
mod totals;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use builds::Builds;
use indicatif::{ProgressBar, ProgressStyle};
use journal::Journal;
pub use journal::Row;
use step::Replayer;
use testsieve_client::{Destination, Observations};
use testsieve_config::Unclaimed;
use testsieve_core::{Change, Fields};
use testsieve_git::{ObjectId, Repo};
use testsieve_setup::test_uses::TestUses;
use testsieve_system::stderr;
use testsieve_workspace::{Modules, Scratch, Workspace, shared_state_folder};
pub use totals::Totals;

pub struct Replay {
    /// `BASE..TIP`, or a base alone.
    pub range: String,
    /// The products to replay. Empty means all that have a `build` command.
    pub products: Vec<String>,
    /// If not empty, only the commits that change something in these paths are replayed.
    pub paths: Vec<String>,
    /// Build outputs are kept from one commit to the next.
    pub incremental: bool,
    /// A product is built only when the hook flags it.
    pub quick: bool,
    pub restart: bool,
}

impl Replay {
    pub fn run(&self, destination: &Destination, mut workspace: Workspace) -> Result<Totals> {
        for product in &self.products {
            ensure!(
                workspace.product(product)?.build.is_some(),
                "{product} has no `build` command in the configuration"
            );
        }
        workspace.config.products.retain(|name, product| {
            product.build.is_some() && (self.products.is_empty() || self.products.contains(name))
        });
        ensure!(
            !workspace.config.products.is_empty(),
            "no product has a `build` command in the configuration"
        );
        let repo = workspace.repo()?;
        let commits = self.commits(repo)?;

        let (observations, survey) =
            (Observations::open(destination, &workspace), workspace.survey()?);
        let products = workspace.config.products.keys();
        let last: BTreeMap<_, _> =
            products.map(|it| (it, observations.last(&workspace, it))).collect();
        let tests = last.iter().map(|(&name, last)| {
            let product = &workspace.config.products[name];
            (name.clone(), TestUses::new(&workspace.config, product, &survey.inventory, last))
        });
        let tests: BTreeMap<String, TestUses> = tests.collect();

        let modules = Modules::of(&workspace)?;
        warn_of_manifest_changes(repo, &modules, &commits)?;
        let options = (self.incremental, self.quick, modules.revisions());
        let builds_key = builds::key(&workspace.config, options);
        let folder = shared_state_folder(repo)
            .join("replay")
            .join(format!("{:.12}", builds_key.to_string()));
        let _lock = take(&folder, self.restart)?;
        let mut key = Fields::default();
        key.text(workspace.config_text()).text(commits[0].as_bytes()).text(self.paths.join("\0"));
        key.text(format!("{tests:?}"));
        let counting = folder.join(format!("{:.12}", key.finish().to_string()));
        let mut journal = Journal::open(&counting, &commits)?;
        if journal.commits_done() < commits.len() {
            let scratch = Scratch::open(&workspace, &folder.join("checkout"))?;
            let builds = Builds::open(&scratch, &folder, self.incremental)?;
            last.iter()
                .try_for_each(|(name, uses)| scratch.workspace.save_last_uses(name, uses))?;
            let replayer = Replayer {
                scratch: &scratch,
                builds,
                ledgers: [
                    builds::ledger_in(&counting)?,
                    builds::ledger_in(&counting.join("other-setting"))?,
                ],
                tests: &tests,
                quick: self.quick,
            };
            let progress =
                ProgressBar::new(commits.len() as u64).with_position(journal.commits_done() as u64);
            progress.set_style(ProgressStyle::with_template(
                "{bar:30} {pos}/{len} commits, {eta} left  {msg}",
            )?);
            progress.reset_eta();
            for (index, commit) in commits.iter().enumerate().skip(journal.commits_done()) {
                replayer.step(
                    &mut journal,
                    index.checked_sub(1).map(|previous| commits[previous]),
                    *commit,
                    &progress,
                )?;
                progress.inc(1);
            }
            progress.finish_and_clear();
        }
        let observes = workspace.config.unclaimed == Unclaimed::Observe;
        let rows = journal.rows(commits.len());
        Ok(Totals::of(rows, commits.len() - 1, observes, &tests, folder))
    }

    /// Oldest first, starting with the base.
    fn commits(&self, repo: &Repo) -> Result<Vec<ObjectId>> {
        let (base, tip) = self.range.split_once("..").unwrap_or((&self.range, ""));
        // A young or shallow repository may have fewer commits than `HEAD~20` goes back.
        let oldest = || {
            let (from, _) =
                base.rsplit_once('~').filter(|(_, steps)| steps.parse::<u32>().is_ok())?;
            let oldest = repo.first_parents(repo.commit(from).ok()?).last()?;
            stderr::warn(format!("there is no `{base}`; starting at the oldest commit"));
            Some(oldest)
        };
        let base = repo.commit(base).or_else(|error| oldest().ok_or(error))?;
        let tip = repo.commit(if tip.is_empty() { "HEAD" } else { tip })?;
        let length =
            repo.first_parents(tip).position(|commit| commit == base).with_context(|| {
                format!("the start of {} is no first parent of its end", self.range)
            })?;
        let all: Vec<ObjectId> = repo.first_parents(tip).take(length + 1).collect();
        let mut commits = vec![base];
        for pair in all.windows(2).rev() {
            let touches = |file: &str| {
                self.paths.iter().any(|path| {
                    testsieve_core::path::is_within(file, &testsieve_core::path::tidy(path))
                })
            };
            if self.paths.is_empty()
                || repo
                    .delta(Some(pair[1]), Some(pair[0]))?
                    .iter()
                    .any(|change| touches(&change.path))
            {
                commits.push(pair[0]);
            }
        }
        ensure!(commits.len() > 1, "{} holds no commit to replay", self.range);
        Ok(commits)
    }
}

fn warn_of_manifest_changes(repo: &Repo, modules: &Modules, commits: &[ObjectId]) -> Result<()> {
    let changes = repo.delta(commits.first().copied(), commits.last().copied())?;
    if let Some(Change { path, .. }) = changes.iter().find(|it| modules.are_pinned_by(&it.path)) {
        stderr::warn(format!(
            "{path} changes in this range, but each build starts with today's modules; put `west update` into `build` to follow it"
        ));
    }
    Ok(())
}

/// Holds the folder for this process, until the returned file is dropped.
fn take(folder: &Path, empty_it: bool) -> Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.with_extension("lock"))?;
    lock.try_lock().ok().context("this replay is running already")?;
    if empty_it {
        fs::remove_dir_all(folder)?;
    }
    Ok(lock)
}
