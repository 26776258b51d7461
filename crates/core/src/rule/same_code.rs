//! Whether all that a test used in an earlier run is unchanged: its code, its files and its tools.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;

use super::changes::Touched;
use super::evidence::{Evidence, Listed, Need, Past, Present, Since};
use super::facts::reporters;
use crate::observation::{Kind, Observation, Use};
use crate::plan::Unit;
use crate::{Digest, Reason, Why, reason};

const OF_RIG: &str = "rig/";
const UNOBSERVED: &str = "its pass was not observed, so any test file counts";

/// Many units share a group of uses, which is therefore checked once for each output.
#[derive(Default)]
pub struct Checked {
    by_lists: HashMap<(usize, Digest), Rc<Touched>>,
    by_facts: HashMap<(Digest, usize, String, String), Rc<Outside>>,
}

/// What one group of uses says of the things outside the checkout.
struct Outside {
    reasons: Vec<Reason>,
    /// The group holds a setting, so the pass was made by `testsieve run`.
    has_settings: bool,
}

impl Checked {
    /// Why the unit might go differently today than in that output.
    pub fn differences(
        &mut self,
        unit: &Unit,
        past: &Past,
        present: &Present,
        evidence: &Evidence,
    ) -> Result<Vec<Reason>, Need> {
        let (groups, is_observed) = groups_of(unit, past, present);
        let mut reasons =
            self.in_checkout(unit, (&groups, is_observed), &past.since, present, evidence)?;
        let mut had_steps = false;
        for digest in groups {
            let outside = self.outside(digest, past, present, evidence)?;
            reasons.extend_from_slice(&outside.reasons);
            had_steps |= outside.has_settings;
        }
        if !had_steps {
            reasons.extend(missed_setting(&past.since, is_observed, present));
        }
        reasons.extend(changed_predecessors(unit, past, present));
        reasons.dedup();
        Ok(reason::shortened(reasons, reason::MOST_PER_TEST))
    }

    /// Why the checkout of `since` differs from today's in what the unit used in `past`. Without
    /// `past`, [`blunt_rule`] decides.
    pub fn differences_since(
        &mut self,
        unit: &Unit,
        (past, since): (Option<&Past>, &Since),
        present: &Present,
        evidence: &Evidence,
    ) -> Result<Vec<Reason>, Need> {
        let (groups, is_observed) = past.map(|it| groups_of(unit, it, present)).unwrap_or_default();
        self.in_checkout(unit, (&groups, is_observed), since, present, evidence)
    }

    fn in_checkout(
        &mut self,
        unit: &Unit,
        (groups, is_observed): (&[Digest], bool),
        since: &Since,
        present: &Present,
        evidence: &Evidence,
    ) -> Result<Vec<Reason>, Need> {
        let mut touched = Vec::new();
        for &digest in groups {
            let key = (std::ptr::from_ref(since).addr(), digest);
            if let Entry::Vacant(place) = self.by_lists.entry(key) {
                let mut own = Touched::default();
                match evidence.groups.get(&digest).ok_or(Need::Group(digest))? {
                    Ok(uses) => uses.iter().for_each(|used| touch(used, since, present, &mut own)),
                    Err(cause) => own.reasons.push(Why::NoEvidence.because(cause)),
                }
                place.insert(own.into());
            }
            touched.extend(Some(self.by_lists[&key].clone()).filter(|it| !it.is_empty()));
        }
        let mut reasons = since.changes.reasons(touched.iter().map(|it| &**it));

        // A file that nothing is known to use may be used where nobody watches.
        let trusts_observation = is_observed && present.listed.plan.observes_all;
        let unclaimed = since.other_files.iter().filter(|file| {
            let is_claimed = is_observed && file.is_used_by_tests;
            let is_named = reasons.iter().any(|named| named.path == file.reason.path);
            !(is_claimed || trusts_observation && file.is_clear_of_builds || is_named)
        });
        let unclaimed: Vec<_> = unclaimed.take(100).map(|file| file.reason.clone()).collect();
        reasons.extend(unclaimed);
        if !is_observed {
            let known = reasons.clone();
            let is_new = |file: &&str| known.iter().all(|it| it.path.as_deref() != Some(file));
            let files = blunt_rule(unit, since, present).filter(is_new).take(100);
            reasons.extend(files.map(|file| Why::TestChanged.at(file).with(UNOBSERVED)));
        }
        Ok(reasons)
    }

    fn outside(
        &mut self,
        digest: Digest,
        past: &Past,
        present: &Present,
        evidence: &Evidence,
    ) -> Result<Rc<Outside>, Need> {
        let host = past.observation.as_ref().map(|it| it.host.clone()).unwrap_or_default();
        let since = std::sync::Arc::as_ptr(&past.since).addr();
        let key = (digest, since, host, past.origin.rig.clone());
        if let Some(known) = self.by_facts.get(&key) {
            return Ok(known.clone());
        }
        let uses = evidence.groups.get(&digest).ok_or(Need::Group(digest))?;
        let (then, made_by) = (&past.since.then, Vec::from_iter(reporters(&key.2, &key.3)));
        let objection = |used: &Use| match used.0 {
            _ if present.listed.is_volatile(used) => None,
            _ if then.is_unknown_to_the_selection(used) => Some(Why::Surroundings.because(
                format!("Robot was given {}, which the selection did not know of", used.1),
            )),
            _ if !then.is_fact(used) => None,
            _ => present.facts.objection(used, past.origin.selected_at, &made_by),
        };
        let uses = || uses.iter().flat_map(|uses| uses.iter());
        let reasons = uses().filter_map(objection).take(100).collect();
        let outside = Outside { reasons, has_settings: uses().any(|it| it.0 == Kind::Setting) };
        Ok(self.by_facts.entry(key).or_insert(outside.into()).clone())
    }
}

pub fn is_other_code(reason: &Reason) -> bool {
    reason.kind == Why::TestChanged && reason.detail.as_deref() != Some(UNOBSERVED)
}

fn touch(used: &Use, since: &Since, present: &Present, touched: &mut Touched) {
    if used.0 != Kind::Setting {
        return since.changes.touch(used, |file| since.then.is_compiled(file), touched);
    }
    // A step is compared with that of today's profile, and a rig's variables with the same rig's.
    let now = match (&present.profile, used.1.rsplit_once('/')) {
        (Some(profile), Some((_, key))) if !used.1.starts_with(OF_RIG) => {
            format!("{profile}/{key}")
        }
        _ => used.1.clone(),
    };
    if since.then.plan.settings.get(&used.1) != present.listed.plan.settings.get(&now) {
        touched.reasons.push(Why::Configuration.because(describe_setting(&used.1)));
    }
}

/// Objects to a pass that `testsieve run` did not make if any step or rig variable has changed, or
/// if the pass was observed without the set-up step that today's profile has.
fn missed_setting(since: &Since, is_observed: bool, present: &Present) -> Option<Reason> {
    let (then, now) = (&since.then.plan.settings, &present.listed.plan.settings);
    if let Some(name) = then.keys().chain(now.keys()).find(|it| then.get(*it) != now.get(*it)) {
        return Some(Why::Configuration.because(describe_setting(name)));
    }
    let profile = present.profile.as_ref().filter(|_| is_observed)?;
    let steps = ["set-up", "rig-set-up"].map(|key| format!("{profile}/{key}"));
    let step = steps.iter().find(|step| now.contains_key(*step))?;
    Some(Why::Surroundings.because(format!("its pass was made without {}", describe_setting(step))))
}

fn describe_setting(name: &str) -> String {
    match (name.strip_prefix(OF_RIG), name.rsplit_once('/').unwrap_or_default()) {
        (Some(rig), _) => format!("the variables of the rig {rig}"),
        (None, ("", key)) => format!("`{key}` under [run]"),
        (None, (profile, key)) => format!("`{key}` of the profile {profile}"),
    }
}

/// The changed test files that count for an unobserved pass: all but unrelated suites that affect
/// no other suite.
fn blunt_rule<'a>(
    unit: &Unit,
    since: &'a Since,
    present: &'a Present,
) -> impl Iterator<Item = &'a str> {
    let (then, now) = (&since.then.plan, &present.listed.plan);
    let earlier = present.listed.earlier_suites.of_unit(now, unit);
    let own = earlier.into_iter().chain([unit.suite]).map(|suite| &*now.suites[suite].path);
    let own: Vec<&str> = own.collect();
    since.test_files.iter().map(String::as_str).filter(move |file| {
        own.contains(file) || !(then.is_absent_or_separate(file) && now.is_absent_or_separate(file))
    })
}

/// The unit's own uses and those of the suites that it comes after, and whether they are all known.
fn groups_of(unit: &Unit, past: &Past, present: &Present) -> (Vec<Digest>, bool) {
    let plan = &present.listed.plan;
    let own = past.observation.as_ref().and_then(|it| it.of_unit(plan, unit));
    let (mut groups, mut is_observed) = own.unwrap_or_default();
    for suite in present.listed.earlier_suites.of_unit(plan, unit) {
        let uses = |it: &Observation| {
            let uses = it.suites.get(&plan.suites[suite].path)?;
            Some((uses.all().map(|at| it.groups[at]).collect::<Vec<_>>(), uses.is_partial))
        };
        let found: Vec<_> = past.beside.iter().filter_map(|it| uses(it)).collect();
        is_observed &= !found.is_empty() && found.iter().all(|(_, is_partial)| !is_partial);
        groups.extend(found.into_iter().flat_map(|(groups, _)| groups));
    }
    groups.sort_unstable();
    groups.dedup();
    (groups, is_observed)
}

/// The changed suites among those that must run before the unit. They count like its own tests.
fn changed_predecessors(unit: &Unit, past: &Past, present: &Present) -> Vec<Reason> {
    let (then, now) = (&*past.since.then, &*present.listed);
    let followers = now.earlier_suites.followers(&now.plan, unit);
    let codes = |listed: &Listed| -> BTreeSet<(String, Vec<Digest>)> {
        let names = followers.iter().map(|set| &now.plan.sets[*set].name);
        let sets = names.filter_map(|name| listed.plan.sets.iter().position(|it| it.name == *name));
        let suites = sets.flat_map(|set| listed.earlier_suites.of_set(set));
        let suites = suites.map(|at| &listed.plan.suites[at]);
        suites
            .map(|it| (it.path.clone(), it.tests.iter().map(|test| test.code).collect()))
            .collect()
    };
    let (old, new) = (codes(then), codes(now));
    let differing = old.symmetric_difference(&new);
    differing.map(|(path, _)| Why::TestChanged.at(path).with("which runs before it")).collect()
}
