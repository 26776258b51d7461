//! Checks of what lies around the checkout: Robot, the hooks and the ledger.

use std::process::Stdio;

use testsieve_api::{Error, FileCoverageRequest};
use testsieve_client::{Destination, spool};
use testsieve_core::text::count;
use testsieve_system::child;
use testsieve_workspace::Workspace;

use crate::Finding;

pub fn robot() -> Finding {
    // Robot exits with 251 after printing its version.
    let output =
        child::command(&["robot", "--version"], ".".as_ref()).stdin(Stdio::null()).output();
    let printed = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    match printed {
        Ok(version) if version.starts_with("Robot Framework") => Finding::ok("robot", version),
        _ => Finding::warning(
            "robot",
            "no working `robot` is on the path; only machines that run tests need it",
            "run `pip install robotframework`, or activate its environment",
        ),
    }
}

pub fn watching() -> Option<Finding> {
    let message = "only Linux shows which files a program reads, so the cautious rules apply here: \
        to each build, and to tests that have steps, child processes or native code";
    let fix =
        "list each product's `artifacts`; for the sharpest selections, run the tests on Linux";
    (!cfg!(target_os = "linux")).then(|| Finding::warning("watching", message, fix))
}

pub fn hooks(workspace: &Workspace) -> Finding {
    let folder = workspace.repo().and_then(|repo| repo.hooks_folder()).ok();
    let is_installed = |name: &&str| {
        // The pre-commit framework moves a hook aside, and goes on running it.
        let places =
            folder.iter().flat_map(|it| [it.join(name), it.join(format!("{name}.legacy"))]);
        places.into_iter().any(|hook| testsieve_hook::is_installed(&hook))
    };
    let framework = std::fs::read_to_string(workspace.root.join(".pre-commit-config.yaml"));
    let missing: Vec<&str> =
        testsieve_hook::HOOKS.into_iter().filter(|it| !is_installed(it)).collect();
    if missing.is_empty() {
        Finding::ok("hooks", "the git hooks are installed")
    } else if framework.is_ok_and(|text| text.contains("testsieve")) {
        Finding::ok("hooks", "the hooks are left to the pre-commit framework")
    } else {
        let message = format!("no {} hook is installed", missing.join(" or "));
        Finding::warning("hooks", message, "run `testsieve hook install`")
    }
}

/// Asks one question, and delivers nothing.
pub fn ledger(destination: &Destination, workspace: &Workspace) -> Vec<Finding> {
    let product = workspace.config.products.keys().next().cloned().unwrap_or_default();
    let ask = || {
        destination.connect(Some(workspace))?.file_coverage(&FileCoverageRequest {
            product,
            commits: Vec::new(),
            checkouts: false,
        })
    };
    let answer = destination.exists(workspace).then(ask);
    let broken = |error: Error, fix| Finding::broken("ledger", error.to_string(), fix);
    let mut findings = vec![match (answer, destination.server()) {
        (None, _) => Finding::ok("ledger", "there is no ledger yet; the first build makes one"),
        (Some(Ok(_)), None) => Finding::ok("ledger", "the ledger in the git directory is readable"),
        (Some(Ok(_)), Some(_)) => Finding::ok("ledger", "the sidecar answers"),
        (Some(Err(error @ Error::Denied(_))), _) => {
            broken(error, "set TESTSIEVE_TOKEN to a valid token")
        }
        (Some(Err(error)), Some(_)) => {
            broken(error, "start the sidecar, or correct TESTSIEVE_SERVER")
        }
        (Some(Err(error)), None) => broken(
            error,
            "restore it with `testsieve ledger`, or delete it and let everything run once",
        ),
    }];
    let spool = destination.spool(Some(workspace));
    let (waiting, rejected) = (spool.waiting(spool::RESULTS), spool.waiting("rejected"));
    if !waiting.is_empty() {
        let message = format!("the results of {} wait to be sent", count(waiting.len(), "run"));
        findings.push(Finding::warning("ledger", message, "run `testsieve upload`"));
    }
    if !rejected.is_empty() {
        let fix = "record those runs again, since they may hold failures, and delete the files";
        let files = rejected.iter().map(|file| file.display().to_string());
        findings.push(Finding::warning("ledger", "the ledger refused these", fix).with(files));
    }
    findings
}
