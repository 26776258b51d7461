//! `affected --exact`: replaces the hook's guess by a real build.

mod builder;
mod cost;
mod limited;
mod records;
mod trust;

use std::ops::ControlFlow;

use anyhow::Result;
use builder::Builder;
pub use cost::Costs;
pub use limited::{narrow_within, tell_findings};
use records::{Made, Records};
use serde::{Deserialize, Serialize};
use testsieve_client::Destination;
use testsieve_core::{Why, compare};
use testsieve_git::ObjectId;
use testsieve_system::stderr::warn;
use testsieve_workspace::{Workspace, git};

use crate::Affected;

/// What building has shown of one product.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub product: Affected,
    /// For the user, as soon as it is known.
    pub line: String,
}

/// Warns of changes that [`narrow`] does not look at.
pub fn mind_the_index(workspace: &Workspace, has_base: bool) {
    if git(&workspace.root, &["diff", "--quiet"]).is_err() {
        warn("--exact looks only at staged changes; `git add` the others to include them");
    } else if !has_base && git(&workspace.root, &["diff", "--cached", "--quiet"]).is_ok() {
        warn("--exact looks only at staged changes, and nothing is staged");
    }
}

/// Both builds would have today's configuration, so they cannot judge a change to it.
fn is_guessed(product: &Affected) -> bool {
    let kinds = || product.reasons.iter().map(|reason| reason.kind);
    kinds().any(Why::is_about_the_build) && kinds().all(|kind| kind != Why::Configuration)
}

/// Builds each product that is flagged for its build, until `tell` has heard enough. Without a
/// `tip`, the change ends at the index.
pub fn narrow(
    (workspace, destination): (&Workspace, &Destination),
    (base, tip): (ObjectId, Option<ObjectId>),
    products: &mut [Affected],
    mut tell: impl FnMut(Finding) -> ControlFlow<()>,
) -> Result<()> {
    if !products.iter().any(is_guessed) {
        return Ok(());
    }
    let (repo, root) = (workspace.repo()?, &workspace.root);
    let after = match tip {
        Some(tip) => repo.tree_of(tip)?,
        None => git(root, &["write-tree"])?.parse()?,
    };
    let trees = [repo.tree_of(base)?, after];
    let mut builder = Builder::open(workspace, base, after)?;
    let manifest = builder.changed_manifest()?;
    let mut records = Records::new(workspace, destination, base);
    for product in products.iter_mut().filter(|product| is_guessed(product)) {
        let name = product.name.clone();
        let line = match both_sides(&mut builder, &mut records, &name, trees) {
            Err(error) => format!("{name} stays flagged: {error:#}"),
            Ok([before, after]) if before.facts.fingerprint != after.facts.fingerprint => {
                product.reasons.retain(|reason| reason.kind != Why::NoCoverage);
                product.reasons.insert(0, Why::ProductChanged.because("built before and after"));
                match after.facts.artifacts.is_empty() {
                    true => format!(
                        "{name} changes by its sources; list its `artifacts` to compare images"
                    ),
                    false => format!("{name} changes"),
                }
            }
            Ok([before, after]) => match &manifest {
                Some(file) => format!(
                    "{name} stays flagged: {file} changes, and both builds had today's modules"
                ),
                None => {
                    let inputs = compare::input_changes(&before.inputs, &after.inputs);
                    let files =
                        compare::counting_other_files(&before.side(), &after.side(), &[].into());
                    product.clear_build_reasons([files, inputs].concat());
                    format!("{name} stays the same")
                }
            },
        };
        if tell(Finding { product: product.clone(), line }).is_break() {
            break;
        }
    }
    Ok(())
}

fn both_sides(
    builder: &mut Builder,
    records: &mut Records,
    product: &str,
    [old, new]: [ObjectId; 2],
) -> Result<[Made; 2]> {
    let known = builder.made_of(product, old).or_else(|| records.at_base(product));
    let Some(before) = known else {
        return Ok([builder.build(product, old)?, builder.build(product, new)?]);
    };
    let after = builder.build(product, new)?;
    let before = match trust::can_stand_in(&before, &after, builder.modules()) {
        true => before,
        false => builder.build(product, old)?,
    };
    Ok([before, after])
}
