//! Since when each failed test of a selection has failed, and what changed then.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use testsieve_api::{Breakage, Sighting};
use testsieve_core::baseline::Baseline;
use testsieve_core::function_coverage::readable_part;
use testsieve_core::image_parts::{ImageParts, Kind};
use testsieve_core::plan::Plan;
use testsieve_core::reason::MOST_PER_TEST;
use testsieve_core::time::Micros;
use testsieve_core::{Reason, Why};
use testsieve_history::overview::{Overview, Trouble};
use testsieve_store::{SelectionRow, SuiteRow, TroubleRow};

use crate::documents::LoadedPlan;
use crate::explain::{Explainer, with_notes};
use crate::judge::Judge;
use crate::select::StoredVerdicts;

const MOST_REVISIONS: i64 = 50;

/// By test. `failed` are troubles of `row`.
pub fn of(
    judge: &mut Judge,
    row: &SelectionRow,
    failed: &[&TroubleRow],
) -> Result<HashMap<String, Arc<Breakage>>> {
    let mut breakages = HashMap::default();
    if failed.is_empty() || row.revision.is_empty() {
        return Ok(breakages);
    }
    for ((good, bad), tests) in bounds(judge, row, failed)? {
        let last_good = good.map(|id| sighting(judge, id)).transpose()?;
        let first_bad = sighting(judge, bad)?;
        // Pruning may have taken the lists that the two would be compared by.
        let changes =
            last_good.as_ref().and_then(|good| changes(judge, good, &first_bad, &tests).ok());
        let mut changes = changes.unwrap_or_default();
        for test in tests {
            let (last_good, first_bad) = (last_good.clone(), first_bad.clone());
            let breakage = Breakage { last_good, first_bad, changes: changes.remove(test) };
            breakages.insert(test.into(), breakage.into());
        }
    }
    Ok(breakages)
}

/// The tests, by the last selection in which they were good and the first in which they failed.
type Bounds<'t> = BTreeMap<(Option<String>, String), Vec<&'t str>>;

fn bounds<'t>(
    judge: &mut Judge,
    row: &SelectionRow,
    failed: &[&'t TroubleRow],
) -> Result<Bounds<'t>> {
    let mut open: Vec<(&TroubleRow, String)> =
        failed.iter().map(|it| (*it, row.id.clone())).collect();
    let mut bounds = Bounds::new();
    for revision in ancestry(judge, row)? {
        let until = if revision == row.revision { row.selected_at } else { Micros::MAX };
        for earlier in
            judge.ledger.overviews_before(&revision, &row.product, &row.environment, until)?
        {
            let troubles = judge.ledger.troubles(&earlier.selection)?;
            let troubles: HashMap<&str, Trouble> =
                troubles.iter().map(|own| (own.test.as_str(), own.trouble)).collect();
            let plan = plan_of(judge, &earlier.selection);
            open.retain_mut(|(own, bad)| {
                match troubles.get(own.test.as_str()) {
                    Some(Trouble::Failed | Trouble::Quarantined) => {
                        bad.clone_from(&earlier.selection)
                    }
                    None if has_ended(&earlier, &own.set) => {
                        let was_there =
                            plan.as_ref().is_none_or(|it| may_hold(&it.plan, &own.test));
                        let key = (was_there.then(|| earlier.selection.clone()), bad.clone());
                        bounds.entry(key).or_default().push(&own.test);
                        return false;
                    }
                    _ => {}
                }
                true
            });
            if open.is_empty() {
                return Ok(bounds);
            }
        }
    }
    open.into_iter().for_each(|(own, bad)| bounds.entry((None, bad)).or_default().push(&own.test));
    Ok(bounds)
}

/// `None` if it has been pruned.
fn plan_of(judge: &mut Judge, selection: &str) -> Option<Arc<LoadedPlan>> {
    let baseline = judge.baseline_of(selection).ok()?;
    judge.load(baseline.checkout.plan).ok()
}

fn may_hold(plan: &Plan, test: &str) -> bool {
    plan.suites.iter().any(|suite| {
        let own = test.strip_prefix(&suite.name).and_then(|rest| rest.strip_prefix('.'));
        // Robot resolves the variables in a name.
        let fits = |name: &str| own == Some(name) || name.contains('{');
        let is_open = suite.generates_tests || suite.doubt.is_some();
        own.is_some() && (is_open || suite.tests.iter().any(|it| fits(&it.name)))
    })
}

/// Whether each test of the set has a result or a proof. Without a name, that goes for all sets.
fn has_ended(overview: &Overview, set: &str) -> bool {
    let mut sets = overview.sets.iter().filter(|own| set.is_empty() || own.set == set).peekable();
    sets.peek().is_some() && sets.all(|own| own.owed + own.deferred == 0 && !own.unknown)
}

/// The revision and its first parents. For a shallow clone, the branch's earlier revisions stand in.
fn ancestry(judge: &mut Judge, row: &SelectionRow) -> Result<Vec<String>> {
    let listed =
        row.baseline.as_ref().and_then(|it| judge.load::<Vec<String>>(it.checkout.history).ok());
    if let Some(commits) = listed.filter(|commits| commits.len() > 1) {
        return Ok(commits.to_vec());
    }
    let branch = judge.ledger.revisions_starting(&row.revision, 1)?;
    let since = branch.first().map_or(row.selected_at, |own| own.selected_at);
    let earlier = judge.ledger.revisions_on(&row.branch, since, MOST_REVISIONS)?;
    let earlier = earlier.into_iter().map(|own| own.commit.id).filter(|id| !id.is_empty());
    Ok([row.revision.clone()].into_iter().chain(earlier).collect())
}

fn sighting(judge: &mut Judge, selection: String) -> Result<Sighting> {
    let revision = judge.ledger.overview(&selection)?.map(|(own, _)| own.revision);
    Ok(Sighting { commit: judge.ledger.commit(&revision.unwrap_or_default())?, selection })
}

/// What differs between two selections, for each of `tests` that the later one has planned.
fn changes(
    judge: &mut Judge,
    good: &Sighting,
    bad: &Sighting,
    tests: &[&str],
) -> Result<HashMap<String, Vec<Reason>>> {
    let row = judge.ledger.selection(&bad.selection)?.context("it has been pruned")?;
    let (baseline, verdicts) = row.baseline.zip(row.verdicts).context("it knew no tests")?;
    let then = judge.baseline_of(&good.selection)?;
    anyhow::ensure!(then.key(&[]).is_ok() && baseline.key(&[]).is_ok(), "a build is unknown");
    let loaded = judge.load::<LoadedPlan>(baseline.checkout.plan)?;
    let verdicts = judge.load::<StoredVerdicts>(verdicts)?;
    let ran_for: HashMap<usize, &[Reason]> = (verdicts.run.iter())
        .flat_map(|(reasons, units)| units.iter().map(move |unit| (*unit, &**reasons)))
        .collect();
    let last =
        SuiteRow { selection: good.selection.clone(), passed_at: judge.now, seconds_per_test: 0.0 };
    let suites =
        loaded.plan.suites.iter().map(|suite| (suite.path.clone(), last.clone())).collect();
    let parts = changed_parts(judge, [&then, &baseline]);
    let mut explainer = Explainer::new(&baseline, &loaded, &suites);
    let tests: HashSet<&str> = tests.iter().copied().collect();
    let mut changes = HashMap::default();
    for (index, unit) in loaded.units.iter().enumerate() {
        let suite = &loaded.plan.suites[unit.suite];
        let names = unit.tests.iter().map(|test| suite.full_name(*test));
        let mut names: Vec<String> = names.filter(|name| tests.contains(name.as_str())).collect();
        if suite.generates_tests {
            let start = format!("{}.", suite.name);
            names.extend(tests.iter().filter(|it| it.starts_with(&start)).map(ToString::to_string));
        }
        if !names.is_empty() {
            let differences = explainer.changes(judge, unit).context("it cannot be compared")?;
            let own =
                sharpened(differences, &parts, ran_for.get(&index).copied().unwrap_or_default());
            changes.extend(names.into_iter().map(|name| (name, own.clone())));
        }
    }
    Ok(changes)
}

/// The functions and variables that differ, if the images are known by them.
fn changed_parts(judge: &mut Judge, sides: [&Baseline; 2]) -> Vec<Reason> {
    let [old, new] = sides.map(|baseline| {
        let lists = baseline.builds.iter().filter_map(|build| build.image_parts);
        Vec::from_iter(lists.filter_map(|list| judge.load::<ImageParts>(list).ok()))
    });
    let new: HashSet<_> =
        new.iter().flat_map(|it| &it.parts).map(|part| (part.identity(), part.digest)).collect();
    let gone = old.iter().flat_map(|it| &it.parts);
    let gone = gone.filter(|it| !new.is_empty() && !new.contains(&(it.identity(), it.digest)));
    Vec::from_iter(gone.map(|part| {
        let kind = if part.kind == Kind::Data { Why::DataChanged } else { Why::FunctionChanged };
        kind.at(&part.source).with(readable_part(&part.name))
    }))
}

/// Only the selection itself could tell which of the changed `parts` a test reaches, and which
/// observed things had changed. It compared with an image that may be older than the last good one.
fn sharpened(differences: Vec<Reason>, parts: &[Reason], ran_for: &[Reason]) -> Vec<Reason> {
    let mut named = Vec::from_iter(parts.iter().filter(|it| ran_for.contains(it)).cloned());
    if named.is_empty() && parts.len() <= MOST_PER_TEST {
        named = parts.into();
    }
    let mut changes = with_notes(named, &differences.into()).to_vec();
    let observed = [Why::TestChanged, Why::Surroundings, Why::Unclaimed, Why::RobotChanged];
    for reason in ran_for.iter().filter(|it| observed.contains(&it.kind)) {
        changes.extend((!changes.contains(reason)).then(|| reason.clone()));
    }
    changes
}
