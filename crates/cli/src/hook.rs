//! `hook`.

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use testsieve_git::ObjectId;
use testsieve_hook::{Affected, Comparison, exact};
use testsieve_system::stderr::warn;
use testsieve_workspace::{Workspace, contained};

use crate::global::Global;
use crate::terminal;

#[derive(Subcommand)]
#[command(after_help = "Example:\n  testsieve hook install")]
pub enum Hook {
    /// Add pre-commit and pre-push; hooks that are there go on running
    #[command(after_help = "Example:\n  testsieve hook install")]
    Install,
    /// Remove them, and put back the earlier hooks
    #[command(after_help = "Example:\n  testsieve hook uninstall")]
    Uninstall,
    /// What the hook scripts call
    #[command(after_help = "Example:\n  testsieve hook run pre-commit")]
    Run {
        /// The hook that git has started
        hook: Name,
    },
    /// What pre-push starts for `exact`
    #[command(hide = true)]
    Narrow { base: ObjectId, tip: ObjectId },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Name {
    PreCommit,
    PrePush,
}

impl Hook {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let folder =
            || testsieve_workspace::locate()?.2.map_err(anyhow::Error::msg)?.hooks_folder();
        match self {
            Self::Install => terminal::print_lines(testsieve_hook::install(
                &folder()?,
                &std::env::current_exe()?,
            )?),
            Self::Uninstall => terminal::print_lines(testsieve_hook::uninstall(&folder()?)?),
            Self::Narrow { base, tip } => {
                exact::tell_findings(&global.workspace()?, &global.destination, [base, tip]);
                Ok(ExitCode::SUCCESS)
            }
            Self::Run { hook } => Ok(match contained(|| blocks(global, hook)) {
                Ok(true) => ExitCode::from(testsieve_hook::BLOCKED),
                Ok(false) => ExitCode::SUCCESS,
                Err(error) => {
                    warn(format!("any product may be affected: {error:#}"));
                    ExitCode::SUCCESS
                }
            }),
        }
    }
}

fn blocks(global: &Global, hook: Name) -> Result<bool> {
    // A hook in a shared `core.hooksPath` also runs where testsieve is not used.
    let Some(workspace) = global.workspace_if_any()? else { return Ok(false) };
    let comparisons = match hook {
        Name::PreCommit => Ok(vec![(String::new(), Comparison::Staged(None))]),
        Name::PrePush => pushed(&workspace),
    };
    let limit = workspace.config.hook.exact.map(|limit| Duration::from_micros(limit.0 as u64));
    let deadline = limit.map(|limit| Instant::now() + limit);
    let mut blocked = false;
    let mut tell = |heading: &str, products: &[Affected], cost: &str| {
        let _ = write!(std::io::stderr(), "{heading}{}{cost}", testsieve_hook::summary(products));
        blocked |= testsieve_hook::blocks(workspace.config.hook.block, products);
    };
    let comparisons = comparisons.unwrap_or_else(|error| {
        tell("", &testsieve_hook::all_affected(&workspace, &error), "");
        Vec::new()
    });
    for (name, comparison) in &comparisons {
        let mut products = testsieve_hook::affected(&workspace, comparison);
        let cost = match (comparison, deadline) {
            (Comparison::Commits(Some(base), tip), Some(deadline)) => {
                let destination =
                    testsieve_hook::with_known_sidecar(&global.destination, &workspace);
                let place = (&workspace, &destination);
                exact::narrow_within(deadline, place, [*base, *tip], &mut products).line(&products)
            }
            _ => String::new(),
        };
        let heading = if comparisons.len() > 1 { format!("{name}\n") } else { String::new() };
        tell(&heading, &products, &cost);
    }
    testsieve_hook::refresh_in_background(&global.destination, &workspace);
    if blocked {
        warn("stopped by `block` under [hook]; git's --no-verify overrides it");
    }
    Ok(blocked)
}

fn pushed(workspace: &Workspace) -> Result<Vec<(String, Comparison)>> {
    let repo = workspace.repo()?;
    repo.head()?;
    let variable = |name: &str| std::env::var(format!("PRE_COMMIT_{name}")).ok();
    // The pre-commit framework has read git's lines itself, and tells of the first.
    let mut input =
        variable("TO_REF").or(variable("LOCAL_BRANCH")).map_or_else(String::new, |local| {
            format!("- {local} - {}", variable("FROM_REF").unwrap_or("0".into()))
        });
    if input.is_empty() && !std::io::stdin().is_terminal() {
        std::io::stdin().read_to_string(&mut input)?;
    }
    testsieve_hook::pushed(repo, &input)
}
