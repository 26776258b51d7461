//! `affected`.

mod exact;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use testsieve_core::{Why, affected};
use testsieve_workspace::{Comparison, Workspace};

use crate::Global;
use crate::terminal::{self, Format};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve affected --staged\n  testsieve affected --base origin/main --format json"
)]
pub struct Affected {
    /// Look at the index instead of the work tree
    #[arg(long)]
    staged: bool,
    /// Compare with this revision instead of HEAD
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Build the flagged products before and after the staged change, away from the work tree, and
    /// clear those whose fingerprint stays the same
    #[arg(long, conflicts_with = "watch")]
    exact: bool,
    /// Answer again whenever a file is saved
    #[arg(long)]
    watch: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Affected {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        if self.watch {
            return watch::run(
                &workspace,
                || self.answer(&global.workspace()?),
                |products| self.print(products),
            );
        }
        self.print(&self.answer(&workspace)?)
    }

    fn answer(&self, workspace: &Workspace) -> Result<Vec<affected::Affected>> {
        // A shallow clone may lack the base. That is missing evidence, like an unreadable repository.
        let base = match self.base.as_deref().map(|base| workspace.repo()?.commit(base)).transpose()
        {
            Ok(base) => base,
            Err(error) => return Ok(workspace.all_affected(&error)),
        };
        let mut products = workspace.affected(&if self.staged || self.exact {
            Comparison::Staged(base)
        } else {
            Comparison::WorkTree(base)
        });
        if self.exact {
            exact::narrow(workspace, base, &mut products)?;
        }
        Ok(products)
    }

    fn print(&self, products: &[affected::Affected]) -> Result<ExitCode> {
        let lacking = products
            .iter()
            .flat_map(|product| &product.reasons)
            .find(|reason| reason.kind == Why::NoEvidence);
        lacking
            .iter()
            .for_each(|reason| terminal::warn(format!("all products count as affected: {reason}")));
        match self.format {
            Format::Text => terminal::print(testsieve_hook::summary(products)),
            Format::Json => terminal::print_json(&json!({ "products": products })),
        }
    }
}
