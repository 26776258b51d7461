//! `explain`. It asks the same code that decides, and stores nothing.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;
use testsieve_api::SelectRequest;
use testsieve_core::selection::Selection;
use testsieve_core::text::count;
use testsieve_core::{Reason, path};
use testsieve_hook::Comparison;
use testsieve_system::disk::{self, RealPath};
use testsieve_workspace::Workspace;

use crate::audit::describe_proof;
use crate::global::Global;
use crate::terminal::{self, Format};
use crate::terms::{Ordering, TermsOptions};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve explain gateway\n  testsieve explain --product gateway Tests.Radio.Attaches\n  testsieve explain src/radio.c"
)]
pub struct Explain {
    /// A product, a file, or the name of a test or suite [default: every product]
    what: Option<String>,
    /// Only for this product
    #[arg(long, short)]
    product: Option<String>,
    #[command(flatten)]
    terms: TermsOptions,
    #[command(flatten)]
    ordering: Ordering,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Explain {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        self.product.as_deref().map(|product| workspace.product(product)).transpose()?;
        let (product, test) = match &self.what {
            Some(name) if workspace.config.products.contains_key(name) => (Some(name), None),
            Some(file)
                if workspace.cwd.join(file).symlink_metadata().is_ok_and(|file| !file.is_dir())
                    || file.contains('/') && !file.contains(' ') =>
            {
                return self.explain_file(&workspace, file);
            }
            test => (self.product.as_ref(), test.as_deref()),
        };
        let mut selections = Vec::new();
        for name in workspace
            .config
            .products
            .keys()
            .filter(|name| product.is_none_or(|product| product == *name))
        {
            let request = SelectRequest { preview: true, ..self.ordering.request(name) };
            let mut selection = self
                .terms
                .terms()
                .select(&global.destination, &workspace, request, |backend, request| {
                    backend.select(request)
                })?
                .selection;
            selection.run.retain(|run| test.is_none_or(|test| is_named(&run.test, test)));
            selection.deferred.retain(|run| test.is_none_or(|test| is_named(&run.test, test)));
            selection.skip.retain(|skip| test.is_none_or(|test| is_named(&skip.test, test)));
            selections.extend(
                (selection.run.len() + selection.skip.len() + selection.deferred.len() > 0)
                    .then_some(selection),
            );
        }
        if let (Some(test), []) = (test, selections.as_slice()) {
            bail!("`{test}` is no product, file, test or suite");
        }
        match self.format {
            Format::Json => terminal::print_json(&json!({ "products": selections })),
            Format::Text => terminal::print_lines(
                selections.iter().flat_map(|selection| describe(selection, test.is_some())),
            ),
        }
    }

    fn explain_file(&self, workspace: &Workspace, typed: &str) -> Result<ExitCode> {
        let full = workspace.cwd.join(typed);
        let real = full
            .parent()
            .and_then(|folder| folder.real().ok())
            .zip(full.file_name())
            .map_or(full.clone(), |(folder, name)| folder.join(name));
        let file = path::tidy(&disk::name_of(&workspace.root, &real));
        let mut products =
            testsieve_hook::affected(workspace, &Comparison::Files(vec![file.clone()]));
        products.retain(|product| self.product.as_ref().is_none_or(|name| *name == product.name));
        if self.format == Format::Json {
            return terminal::print_json(&json!({ "file": file, "products": products }));
        }
        let unused = if workspace.config.ignore.matches(&file) {
            "not affected: `ignore` matches it, and nothing here uses it"
        } else {
            "not affected: neither its build nor its tests use it"
        };
        let rows = products.iter().map(|product| match product.reasons.first() {
            Some(reason) => [
                product.name.clone(),
                format!(
                    "{} -> {}",
                    Reason { path: None, ..reason.clone() },
                    product.test_sets.join(", ")
                ),
            ],
            None => [product.name.clone(), unused.into()],
        });
        terminal::print_lines(
            [vec![format!("A change to {file}:")], terminal::table(rows)].concat(),
        )
    }
}

/// By Robot's own rule for names, and by any run of the dotted parts.
fn is_named(full_name: &str, typed: &str) -> bool {
    let folded = |name: &str| format!(".{}.", name.to_lowercase().replace([' ', '_'], ""));
    folded(full_name).contains(&folded(typed))
}

fn describe(selection: &Selection, name_tests: bool) -> Vec<String> {
    let mut lines = vec![format!(
        "{}: run {}, skip {}",
        selection.product,
        selection.run.len(),
        selection.skip.len()
    )];
    let mut group = |verb: &str, tests: Vec<(&str, &str)>, why: Vec<String>| {
        let mut sets: Vec<&str> = tests.iter().map(|(_, set)| *set).collect();
        sets.sort_unstable();
        sets.dedup();
        lines.push(format!("  {verb} {} in {}", count(tests.len(), "test"), sets.join(", ")));
        lines.extend(tests.iter().filter(|_| name_tests).map(|(test, _)| format!("    {test}")));
        lines.extend(why.into_iter().map(|line| format!("      {line}")));
    };
    let runs = selection.run.iter();
    for ((reasons, would_skip), tests) in
        grouped(runs.map(|run| ((&run.reasons, &run.would_skip), (&*run.test, &*run.set))))
    {
        let mut why: Vec<String> = reasons.iter().map(ToString::to_string).collect();
        if let Some(proof) = would_skip {
            why.push("Otherwise they would be skipped:".into());
            why.extend(describe_proof(proof));
        }
        group("run", tests, why);
    }
    let deferred = selection.deferred.iter().map(|run| (&run.reasons, (&*run.test, &*run.set)));
    for (reasons, tests) in grouped(deferred) {
        group("defer", tests, reasons.iter().map(ToString::to_string).collect());
    }
    for (proof, tests) in
        grouped(selection.skip.iter().map(|skip| (&skip.proof, (&*skip.test, &*skip.set))))
    {
        group("skip", tests, describe_proof(proof));
    }
    lines
}

/// In the order in which each key first appears.
fn grouped<Key: PartialEq, Item>(
    items: impl Iterator<Item = (Key, Item)>,
) -> Vec<(Key, Vec<Item>)> {
    let mut groups: Vec<(Key, Vec<Item>)> = Vec::new();
    for (key, item) in items {
        match groups.iter_mut().rev().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
