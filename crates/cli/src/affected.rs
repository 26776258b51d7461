//! `affected`.

use std::ops::ControlFlow;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use testsieve_client::Destination;
use testsieve_core::Why;
use testsieve_hook::exact::Costs;
use testsieve_hook::{Comparison, Span, exact, watch};
use testsieve_system::stderr;
use testsieve_workspace::Workspace;

use crate::global::Global;
use crate::terminal::{self, Format};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve affected --staged\n  testsieve affected --base origin/main --format json\n  testsieve affected --base origin/main...topic"
)]
pub struct Affected {
    /// Look at the index instead of the work tree
    #[arg(long)]
    staged: bool,
    /// Compare with the commit at which HEAD left this revision. A...B compares B with the commit
    /// at which it left A, and A..B with A itself
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The same as --base
    #[arg(value_name = "REV", conflicts_with = "base")]
    revisions: Option<String>,
    /// Build the flagged products with the staged change, away from the work tree, and clear those
    /// whose fingerprint stays the same
    #[arg(long, conflicts_with = "watch")]
    exact: bool,
    /// Answer again whenever a file is saved
    #[arg(long)]
    watch: bool,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Affected {
    pub fn run(mut self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        self.base = self.base.or(self.revisions.take());
        self.say_if_base_is_head(&workspace);
        if self.watch {
            return watch::run(
                &workspace,
                || self.answer(&global.workspace()?),
                |products| self.print(products, None),
            );
        }
        let mut products = self.answer(&workspace)?;
        if !self.exact {
            return self.print(&products, None);
        }
        let destination = testsieve_hook::with_known_sidecar(&global.destination, &workspace);
        let flagged = products.clone();
        let costs = std::thread::scope(|scope| {
            let costs = scope.spawn(|| Costs::of(&workspace, &destination, &flagged));
            self.narrow((&workspace, &destination), &mut products)?;
            anyhow::Ok(costs.join().unwrap_or_default())
        })?;
        self.print(&products, Some(&costs))
    }

    fn narrow(
        &self,
        (workspace, destination): (&Workspace, &Destination),
        products: &mut [testsieve_hook::Affected],
    ) -> Result<()> {
        let Ok(span) = self.span(workspace) else { return Ok(()) };
        let (base, tip) = span.map_or((None, None), |span| (Some(span.from), span.to));
        if tip.is_none() {
            exact::mind_the_index(workspace, base.is_some());
        }
        let head = || workspace.repo().and_then(|repo| repo.head()).unwrap_or_default();
        let Some(base) = base.or_else(head) else { return Ok(()) };
        exact::narrow((workspace, destination), (base, tip), products, |finding| {
            stderr::warn(finding.line);
            ControlFlow::Continue(())
        })
    }

    fn span(&self, workspace: &Workspace) -> Result<Option<Span>> {
        self.base.as_deref().map(|base| Span::parse(workspace.repo()?, base)).transpose()
    }

    /// A pipeline that runs on the base branch itself would find nothing affected, ever.
    fn say_if_base_is_head(&self, workspace: &Workspace) {
        let (Some(base), Ok(Some(span))) = (&self.base, self.span(workspace)) else { return };
        let head = || workspace.repo().and_then(|repo| repo.head()).ok().flatten();
        if span.to.or_else(head) == Some(span.from) {
            let rest = if span.to.is_some() { "nothing" } else { "only what is uncommitted" };
            stderr::warn(format!(
                "with `{base}` the base is the head, {:.12}, so {rest} is compared; `--base HEAD~` takes in the last commit",
                span.from.to_string()
            ));
        }
    }

    fn answer(&self, workspace: &Workspace) -> Result<Vec<testsieve_hook::Affected>> {
        // A shallow clone may lack the base. That is missing evidence, as an unreadable repository
        // is.
        let (base, tip) = match self.span(workspace) {
            Ok(span) => span.map_or((None, None), |span| (Some(span.from), span.to)),
            Err(error) => return Ok(testsieve_hook::all_affected(workspace, &error)),
        };
        ensure!(!self.staged || tip.is_none(), "--staged needs a single revision, not a range");
        let comparison = match tip {
            Some(tip) => Comparison::Commits(base, tip),
            None if self.staged || self.exact => Comparison::Staged(base),
            None => Comparison::WorkTree(base),
        };
        Ok(testsieve_hook::affected(workspace, &comparison))
    }

    fn print(
        &self,
        products: &[testsieve_hook::Affected],
        costs: Option<&Costs>,
    ) -> Result<ExitCode> {
        let lacking = products
            .iter()
            .flat_map(|product| &product.reasons)
            .find(|reason| reason.kind == Why::NoEvidence);
        lacking
            .iter()
            .for_each(|reason| stderr::warn(format!("all products count as affected: {reason}")));
        match self.format {
            Format::Text => {
                let cost = costs.map(|costs| costs.line(products)).unwrap_or_default();
                terminal::print(testsieve_hook::summary(products) + &cost)
            }
            Format::Json => {
                let mut answer = json!({ "products": products });
                if let Some((seconds, unknown)) = costs.map(|costs| costs.sum(products)) {
                    answer["rig_time"] = json!({ "seconds": seconds, "unknown_sets": unknown });
                }
                terminal::print_json(&answer)
            }
        }
    }
}
