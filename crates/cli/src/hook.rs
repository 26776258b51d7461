//! `hook`.

use std::io::{IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use testsieve_hook::{Affected, Comparison};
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
    let answers: Vec<(String, Vec<Affected>)> = match hook {
        Name::PreCommit => {
            vec![(String::new(), testsieve_hook::affected(&workspace, &Comparison::Staged(None)))]
        }
        Name::PrePush => match pushed(&workspace) {
            Ok(pushed) => pushed
                .into_iter()
                .map(|(name, comparison)| (name, testsieve_hook::affected(&workspace, &comparison)))
                .collect(),
            Err(error) => vec![(String::new(), testsieve_hook::all_affected(&workspace, &error))],
        },
    };
    for (name, products) in &answers {
        let heading = if answers.len() > 1 { format!("{name}\n") } else { String::new() };
        let _ = write!(std::io::stderr(), "{heading}{}", testsieve_hook::summary(products));
    }
    testsieve_hook::refresh_in_background(&global.destination, &workspace);
    let blocked = answers
        .iter()
        .any(|(_, products)| testsieve_hook::blocks(workspace.config.hook.block, products));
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
