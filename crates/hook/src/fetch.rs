//! Fills the hook's cache from the sidecar.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use testsieve_api::{FileCoverageRequest, UsesQuery};
use testsieve_client::{Destination, refresh_reach};
use testsieve_core::text::count;
use testsieve_system::{child, sealed};
use testsieve_workspace::{Workspace, shared_state_folder};

/// How far back to look for a commit that the sidecar has a build of.
const MOST_COMMITS: usize = 300;
const REFRESH_EVERY: Duration = Duration::from_secs(600);
/// Holds the address of the last fetch, and has the time of the last attempt.
const LAST_FETCH: &str = "last-fetch";

/// Returns a line about each product.
pub fn fetch(destination: &Destination, workspace: &Workspace) -> Result<Vec<String>> {
    let server =
        destination.server().context("name the sidecar with --server or TESTSIEVE_SERVER")?;
    let (repo, backend) = (workspace.repo()?, destination.connect(Some(workspace))?);
    let commits: Vec<String> = repo
        .head()?
        .into_iter()
        .flat_map(|head| repo.first_parents(head))
        .take(MOST_COMMITS)
        .map(|commit| commit.to_string())
        .collect();
    let age =
        |commit: &Option<String>| commits.iter().position(|known| Some(known) == commit.as_ref());
    let mut lines = Vec::new();
    for product in workspace.config.products.keys() {
        let reply = backend.file_coverage(&FileCoverageRequest {
            product: product.clone(),
            commits: commits.clone(),
            checkouts: false,
        })?;
        let query = UsesQuery { product: product.clone(), last: true, ..UsesQuery::default() };
        let last = backend.uses(&query)?.last;
        if !last.suites.is_empty() {
            workspace.save_last_uses(product, &last)?;
        }
        if reply.builds.is_empty() {
            lines.push(format!(
                "{product}: the sidecar has no build of this commit or its ancestors"
            ));
        }
        for (build, coverage, recipe) in reply.builds {
            let facts = &build.facts;
            let behind = age(&facts.commit);
            ensure!(
                behind.is_some() && facts.product == *product,
                "the sidecar sent a build that was not asked for"
            );
            let known = workspace.hook_coverage_header(facts);
            let is_known = known.as_ref().is_some_and(|known| known.built_at == facts.built_at);
            let is_up_to_date = known.is_some_and(|known| {
                age(&known.commit).is_some_and(|own| {
                    (Some(own), facts.watch_level) <= (behind, known.watch_level)
                })
            });
            if is_known || !is_up_to_date {
                refresh_reach(workspace, &*backend, &build);
            }
            if is_up_to_date {
                lines.push(format!("{product}: up to date"));
                continue;
            }
            workspace.save_hook_coverage(facts, Vec::new(), &coverage, &recipe)?;
            lines.push(format!(
                "{product}: {}, {} old",
                count(coverage.len(), "file"),
                count(behind.unwrap_or(0), "commit")
            ));
        }
    }
    let file = shared_state_folder(repo).join(LAST_FETCH);
    sealed::write(&file, &server).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(lines)
}

/// The named sidecar, or else the one of the last fetch.
pub fn with_known_sidecar(destination: &Destination, workspace: &Workspace) -> Destination {
    let last = || sealed::read(&shared_state_folder(workspace.repo().ok()?).join(LAST_FETCH)).ok();
    Destination { server: destination.server().map(str::to_owned).or_else(last), ..*destination }
}

/// Starts `fetch` and does not wait for it. The next hook has the benefit.
pub fn refresh_in_background(destination: &Destination, workspace: &Workspace) {
    let start = || -> Option<()> {
        let file = shared_state_folder(workspace.repo().ok()?).join(LAST_FETCH);
        let server = with_known_sidecar(destination, workspace).server?;
        let last = file.metadata().and_then(|file| file.modified()).ok();
        last.and_then(|last| last.elapsed().ok())
            .is_none_or(|age| age > REFRESH_EVERY)
            .then_some(())?;
        sealed::write(&file, &server).ok()?;
        let mut fetch = Command::new(std::env::current_exe().ok()?);
        fetch
            .arg("fetch")
            .arg("--config")
            .arg(&workspace.config_file)
            .env("TESTSIEVE_SERVER", server)
            .env_remove("GIT_INDEX_FILE");
        child::detach(&mut fetch, Stdio::null()).ok().map(drop)
    };
    start();
}
