//! `affected --exact`: replaces the hook's guess by two real builds.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_core::build::BuildRecord;
use testsieve_core::{Why, compare};
use testsieve_git::ObjectId;
use testsieve_system::stderr::warn;
use testsieve_workspace::{Scratch, Workspace, git};

use crate::Affected;

/// Without a `tip`, the change ends at the index.
pub fn narrow(
    workspace: &Workspace,
    base: Option<ObjectId>,
    tip: Option<ObjectId>,
    products: &mut [Affected],
) -> Result<()> {
    if tip.is_none() && git(&workspace.root, &["diff", "--quiet"]).is_err() {
        warn("--exact looks only at staged changes; `git add` the others to include them");
    } else if base.is_none() && git(&workspace.root, &["diff", "--cached", "--quiet"]).is_ok() {
        warn("--exact looks only at staged changes, and nothing is staged");
    }
    let mut flagged: Vec<&mut Affected> = products
        .iter_mut()
        .filter(|product| product.reasons.iter().any(|reason| reason.kind.is_about_the_build()))
        .collect();
    let Some(base) = base
        .or(workspace.repo().and_then(|repo| repo.head()).unwrap_or_default())
        .filter(|_| !flagged.is_empty())
    else {
        return Ok(());
    };
    let folder = tempfile::Builder::new().prefix("testsieve-").tempdir()?;
    let scratch = Scratch::open(workspace, folder.path())?;
    let mut sides: [BTreeMap<String, BuildRecord>; 2] = Default::default();
    let tree_of = |commit| format!("{commit}^{{tree}}");
    let after = tip.map_or_else(|| git(&workspace.root, &["write-tree"]), |it| Ok(tree_of(it)))?;
    let trees = [("before", tree_of(base)), ("after", after)];
    for ((side, tree), records) in trees.iter().zip(&mut sides) {
        scratch.check_out(scratch.commit_tree(tree, Some(base), side)?)?;
        for product in &flagged {
            warn(format!("building {} {side} the change", product.name));
            scratch.clean()?;
            match scratch.build(&product.name) {
                Ok(built) => match built.record.facts.fingerprint.digest() {
                    Ok(_) => drop(records.insert(product.name.clone(), built.record)),
                    Err(cause) => warn(format!("{} stays flagged: {cause}", product.name)),
                },
                Err(error) => warn(format!("{} stays flagged: {error:#}", product.name)),
            }
        }
    }
    let changed = git(&workspace.root, &["diff", "--name-only", "-z", &trees[0].1, &trees[1].1])?;
    let manifest = changed.split('\0').find(|file| scratch.modules.are_pinned_by(file));
    for product in &mut flagged {
        let [Some(before), Some(after)] =
            sides.each_ref().map(|records| records.get(&product.name))
        else {
            continue;
        };
        if before.facts.fingerprint != after.facts.fingerprint {
            product.reasons.retain(|reason| reason.kind != Why::NoCoverage);
            product.reasons.insert(0, Why::ProductChanged.because("built before and after"));
        } else if let Some(manifest) = manifest {
            let name = &product.name;
            warn(format!(
                "{name} stays flagged: {manifest} changes, and both builds had today's modules"
            ));
        } else {
            product.clear_build_reasons(compare::counting_between(before, after));
        }
    }
    Ok(())
}
