//! What changed between the frame of a pass and today's.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use crate::build::{Build, BuildRecord, Coverage, Covers, Fingerprint, SYMBOL, Seen, Use};
use crate::classify::{self, Leftover, Leftovers};
use crate::file_list::{Difference, SUBMODULE_MARK};
use crate::plan::{Plan, PlannedSuite, PlannedTest, Unit};
use crate::{Digest, File, FileList, Reason, Why, reason};

/// That some build used a leftover while it had some content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub id: String,
    pub seen: Seen,
    /// It was the latest build of its product.
    pub current: bool,
}

/// One repository at one time.
pub struct Side<'a> {
    pub leftovers: &'a Leftovers,
    pub test_files: &'a FileList,
    /// Of the product's builds from this repository.
    pub coverages: Vec<&'a Coverage>,
    pub sees_all: bool,
}

/// The leftovers that changed between two equal fingerprints and still count for the product.
pub fn counting_leftovers(
    then: &Side,
    now: &Side,
    mut claims_on: impl FnMut(&str) -> Vec<Claim>,
) -> Vec<Reason> {
    let sees_all = then.sees_all && now.sees_all;
    let counts = |difference: Difference<Leftover>| {
        let path = difference.path;
        let file = difference.new.or(difference.old)?;
        // A file that tests took up or let go has only moved between two lists.
        let other_side = if difference.new.is_some() { then } else { now };
        if other_side.test_files.find(path).is_some_and(|test_file| test_file.id == file.id) {
            return None;
        }
        // A submodule may hold build files, which dependency files do not show.
        if file.id.ends_with(SUBMODULE_MARK) && !sees_all {
            return Some(Why::Unclaimed.at(path));
        }
        let user = if difference.new.is_some() { now } else { then };
        let own_use = user.coverages.iter().filter_map(|coverage| coverage.use_of(path)).min();
        if own_use.is_some_and(|seen| seen != Seen::Perhaps) {
            return None;
        }
        let claim = (file.role == Leftover::Unclaimed)
            .then(|| firmest_claim(&difference, &claims_on(path)))
            .flatten();
        classify::leftover_counts(file.role, sees_all, claim).map(|why| why.at(path))
    };
    then.leftovers.delta(now.leftovers).into_iter().filter_map(counts).collect()
}

/// What still counts between two builds of one product that have the same fingerprint.
pub fn counting_between(then: &BuildRecord, now: &BuildRecord) -> Vec<Reason> {
    fn side(record: &BuildRecord) -> Side<'_> {
        let checkout = &record.checkout;
        Side {
            leftovers: &checkout.leftovers,
            test_files: &checkout.plan.files,
            coverages: vec![&record.coverage],
            sees_all: record.facts.sees_all(),
        }
    }
    [
        counting_leftovers(&side(then), &side(now), |_| Vec::new()),
        input_changes(&then.checkout.inputs, &now.checkout.inputs),
    ]
    .concat()
}

/// Matching the content keeps out a file of the same name in another repository.
fn firmest_claim(difference: &Difference<Leftover>, claims: &[Claim]) -> Option<Seen> {
    let still_used = difference.new.is_none() || claims.iter().any(|claim| claim.current);
    let has = |claim: &&Claim| {
        difference.old.iter().chain(&difference.new).any(|file| file.id == claim.id)
    };
    claims.iter().filter(has).map(|claim| claim.seen).min().filter(|_| still_used)
}

/// What lies behind a fingerprint that moved: sources first, then the recipe, then the artifacts.
pub fn build_changes(
    then: (&Build, &Coverage, &FileList),
    now: (&Build, &Coverage, &FileList),
) -> Vec<Reason> {
    let (mut tracked, mut generated) = (Vec::new(), Vec::new());
    for difference in then.1.delta(now.1) {
        // Git's reads come and go between builds, and an image does not move with them.
        let is_firm = |file: &&File<Use>| file.role.seen != Seen::Perhaps;
        let by_image = matches!(now.0.facts.fingerprint, Fingerprint::Image(_));
        let Some(file) = difference
            .new
            .iter()
            .chain(&difference.old)
            .copied()
            .find(|file| !by_image || is_firm(file))
        else {
            continue;
        };
        let is_tracked = file.role.tracked;
        if is_tracked { &mut tracked } else { &mut generated }
            .push(Why::ProductChanged.at(difference.path));
    }
    let mut reasons = if tracked.is_empty() { generated } else { tracked };
    let recipe = then.2.delta(now.2);
    if reasons.is_empty() {
        let parts = recipe.iter().filter(|part| !part.path.starts_with(SYMBOL));
        reasons.extend(parts.map(|part| Why::ProductChanged.because(part.path)));
    }
    if reasons.is_empty() && matches!(now.0.facts.fingerprint, Fingerprint::Image(_)) {
        let before = &then.0.facts.artifacts;
        let moved = now
            .0
            .facts
            .artifacts
            .iter()
            .filter(|new| before.iter().all(|old| old.image != new.image));
        let detail = "no source did; `testsieve doctor` looks for stamps";
        reasons.extend(moved.map(|artifact| Why::ProductChanged.at(&artifact.path).with(detail)));
    }
    if reasons.is_empty() {
        reasons.push(Why::ProductChanged.reason());
    }
    let mut reasons = reason::shortened(reasons, reason::MOST_PER_TEST);
    reasons.extend(differing_symbols(&recipe).map(|symbols| Why::ProductChanged.because(symbols)));
    reasons
}

/// Code that merely moved has other bytes too, so symbols that came or went are named first.
fn differing_symbols(recipe: &[Difference<()>]) -> Option<String> {
    const MOST_NAMED: usize = 8;
    let mut symbols: Vec<_> = recipe
        .iter()
        .filter_map(|part| {
            Some((part.old.is_some() && part.new.is_some(), part.path.strip_prefix(SYMBOL)?))
        })
        .collect();
    symbols.sort_unstable();
    let named: Vec<&str> = symbols.iter().take(MOST_NAMED).map(|(_, name)| *name).collect();
    let rest = if symbols.len() > MOST_NAMED {
        format!(" and {} more", symbols.len() - MOST_NAMED)
    } else {
        String::new()
    };
    (!named.is_empty()).then(|| format!("symbols that differ: {}{rest}", named.join(", ")))
}

pub fn input_changes(then: &FileList, now: &FileList) -> Vec<Reason> {
    reason::shortened(
        then.delta(now).iter().map(|input| Why::ProductChanged.at(input.path)).collect(),
        reason::MOST_PER_TEST,
    )
}

/// The code of a unit, and the inputs of its set, that differ from an earlier plan's.
pub fn test_changes(
    then: (&Plan, &PlannedSuite),
    now: (&Plan, &PlannedSuite),
    unit: &Unit,
) -> Vec<Reason> {
    let mut reasons = code_changes(then, now, &unit.tests);
    let set = &now.0.sets[unit.set];
    if let Some(earlier) = then.0.sets.iter().find(|earlier| earlier.name == set.name) {
        let inputs = earlier.inputs.delta(&set.inputs);
        reasons.extend(inputs.iter().map(|file| Why::TestChanged.at(file.path)));
    }
    reasons
}

/// For the `tests` of one unit: the parts that changed, or else the tests that did, and then the
/// parts that came into use or went out of it.
pub fn code_changes(
    then: (&Plan, &PlannedSuite),
    now: (&Plan, &PlannedSuite),
    tests: &[usize],
) -> Vec<Reason> {
    let alone = tests.first().map(|test| &now.1.tests[*test]).filter(|test| test.atomic);
    let concerned = |test: &&PlannedTest| alone.is_none_or(|alone| alone.name == test.name);
    let [old_tests, new_tests]: [Vec<&PlannedTest>; 2] =
        [then.1, now.1].map(|suite| suite.tests.iter().filter(concerned).collect());
    if old_tests.iter().map(|test| test.code).eq(new_tests.iter().map(|test| test.code)) {
        return Vec::new();
    }
    let (old, new) = (reached(then, &old_tests), reached(now, &new_tests));
    let reason = |(path, name): &(&str, &str), change: &str| match *name {
        "" => Why::TestChanged.at(*path),
        _ => Why::TestChanged.at(*path).with(format!("{change}{name}")),
    };
    let edited = new.iter().filter(|(part, ids)| old.get(part).is_some_and(|old| old != *ids));
    let mut reasons: Vec<Reason> = edited.map(|(part, _)| reason(part, "")).collect();
    let came =
        new.keys().filter(|part| !old.contains_key(part)).map(|part| reason(part, "now uses "));
    let went = old.keys().filter(|part| !new.contains_key(part));
    let moved: Vec<Reason> = came.chain(went.map(|part| reason(part, "no longer uses "))).collect();
    if reasons.is_empty() {
        // What came or went may have done so because of an edit to a test, or to a resource.
        let path = &now.1.path;
        let [old_codes, new_codes]: [HashSet<Digest>; 2] =
            [&old_tests, &new_tests].map(|tests| tests.iter().map(|test| test.code).collect());
        let new = new_tests.iter().filter(|test| !old_codes.contains(&test.code));
        let gone = old_tests.iter().filter(|test| !new_codes.contains(&test.code));
        let test = new.chain(gone).next().filter(|_| then.1.code == now.1.code);
        reasons
            .extend(test.map(|test| Why::TestChanged.at(path).with(format!("test {}", test.name))));
        if reasons.is_empty() && moved.is_empty() {
            reasons.push(Why::TestChanged.at(path));
        }
    }
    // A whole file says all that its parts could.
    let whole: HashSet<Option<String>> = moved
        .iter()
        .filter(|reason| reason.detail.is_none())
        .map(|reason| reason.path.clone())
        .collect();
    reasons.extend(
        moved.into_iter().filter(|reason| reason.detail.is_none() || !whole.contains(&reason.path)),
    );
    reasons
}

/// By path and name, the ids of parts and of whole files.
type Reached<'p> = BTreeMap<(&'p str, &'p str), BTreeSet<(Option<Digest>, &'p str)>>;

fn reached<'p>((plan, suite): (&'p Plan, &PlannedSuite), tests: &[&PlannedTest]) -> Reached<'p> {
    let mut reached = Reached::new();
    for part in suite.parts.iter().chain(tests.iter().flat_map(|test| &test.parts)) {
        let part = &plan.parts[*part as usize];
        let file = &plan.files[part.file as usize];
        let id = (part.id, if part.id.is_some() { "" } else { &*file.id });
        reached.entry((&file.path, &part.name)).or_default().insert(id);
    }
    reached
}
