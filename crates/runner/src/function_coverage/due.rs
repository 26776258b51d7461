//! What `coverage run` does before it runs: it makes the instrumented build, and picks the tests.

use anyhow::{Context, Result, ensure};
use testsieve_api::{OFFLINE_SELECTION, SelectRequest};
use testsieve_client::Selected;
use testsieve_core::Why;
use testsieve_core::after::run_with_predecessors;
use testsieve_core::build::Seen;
use testsieve_core::selection::Selection;
use testsieve_system::child;
use testsieve_workspace::Workspace;

use super::{Measurable, Target};

impl Target {
    /// It comes before [`Self::open`], which then notices if it has overwritten the artifacts.
    pub(crate) fn build_instrumented(&self, workspace: &Workspace) -> Result<()> {
        let Some(script) = &self.settings(workspace)?.build else { return Ok(()) };
        let mut command = child::command(&child::shell(script), &workspace.root);
        command.current_dir(&workspace.root).stdout(std::io::stderr());
        let status = child::run(&mut command).context("cannot make the instrumented build")?;
        ensure!(status.success(), "the instrumented build ended with {status}");
        Ok(())
    }
}

impl Measurable<'_> {
    pub(crate) fn check_instrumented_build(&self) -> Result<()> {
        let named = self.settings.variables.values().map(|it| self.workspace.root.join(&it.0));
        for file in named.filter(|file| file.is_file()) {
            if self.settings.build.is_none() {
                self.check_is_newer(&file, |_| true, &[])?;
            } else if testsieve_functions::is_instrumented(&file) {
                self.check_is_newer(&file, |seen| seen == Seen::Compiler, &[]).context(
                    "`coverage.build` left the instrumented build as it was; let it build from clean",
                )?;
            }
        }
        Ok(())
    }

    /// The tests that lack current function coverage, or with `all` every test that can have it.
    ///
    /// Results on an instrumented build never count as passes. So the ledger is asked for a real
    /// selection only when the shipped image itself is measured.
    pub(crate) fn select_due(&self, all: bool) -> Result<Option<Selected>> {
        let (product, terms, plan) =
            (&self.target.product, &self.target.terms, &self.evidence.plan);
        let due = self.backend()?.function_coverage(&self.question())?.due;
        let units = plan.units();
        let decided = run_with_predecessors(plan, &units, Why::Unmeasured.reason(), |index| {
            let unit = &units[index];
            plan.is_in(unit, &terms.sets)
                && if all { plan.may_measure(unit) } else { due.binary_search(&index).is_ok() }
        });
        if decided.is_empty() {
            return Ok(None);
        }
        let id = if self.settings.has_instrumented_build() {
            format!("{OFFLINE_SELECTION}{}", testsieve_system::random_id()?)
        } else {
            let request = SelectRequest { product: product.clone(), ..SelectRequest::default() };
            terms.select_tests(self.destination, self.workspace, request)?.selection.id
        };
        Ok(Some(Selected {
            selection: Selection::new(id, product, plan, &decided, |_, _| Default::default()),
            plan: plan.clone(),
            inventory: self.inventory.clone(),
            subject: self.evidence.subject.clone(),
            commit: None,
            began: std::time::SystemTime::now(),
        }))
    }
}
