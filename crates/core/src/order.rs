//! What a ranking may not reorder: a set and those that it comes after, and siblings with Robot's
//! order prefix. What must come first moves forward, so a likely failure is still found early.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::after::{Predecessors, Sets};
use crate::path;
use crate::plan::{Plan, PlannedTest};
use crate::selection::Run;

/// Whether a file or folder with an order prefix keeps its place among its siblings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefixes {
    Hold,
    Ignored,
}

/// As in `01__boot.robot`. Robot takes any text for a prefix.
pub fn has_prefix(name: &str) -> bool {
    name.split_once("__").is_some_and(|(_, rest)| !rest.is_empty() && !rest.starts_with('.'))
}

/// A test that runs.
struct Placed<'a> {
    /// Its index in the ranking.
    rank: usize,
    /// Its suite and its position there.
    file_order: (usize, usize),
    path: &'a str,
    test: &'a PlannedTest,
    needs: Sets,
}

impl Placed<'_> {
    fn sets(&self) -> impl Iterator<Item = usize> {
        self.test.sets.iter().map(|set| *set as usize)
    }
}

fn placed<'a>(plan: &'a Plan, run: &[Run]) -> Vec<Placed<'a>> {
    let predecessors = Predecessors::of(plan);
    let suites: HashMap<&str, usize> =
        plan.suites.iter().enumerate().map(|(index, suite)| (&*suite.path, index)).collect();
    let place = |(rank, run): (usize, &Run)| {
        let index = *suites.get(&*run.source)?;
        let (suite, file_order) = (&plan.suites[index], (index, run.position));
        let test = suite.tests.get(run.position)?;
        let needs = predecessors.as_ref().map(|it| it.of_tests([test])).unwrap_or_default();
        Some(Placed { rank, file_order, path: &suite.path, test, needs })
    };
    run.iter().enumerate().filter_map(place).collect()
}

/// `run` is ranked. Robot keeps a folder together, so the order between two suites is made one
/// between the siblings that hold them.
pub fn put_in_order(plan: &Plan, run: &mut Vec<Run>, prefixes: Prefixes) {
    let has_prefixes =
        prefixes == Prefixes::Hold && plan.suites.iter().any(|suite| has_prefix(&suite.path));
    if !has_prefixes && plan.sets.iter().all(|set| set.after.is_empty()) {
        return;
    }
    let mut tests = placed(plan, run);
    tests.sort_by_key(|test| (test.file_order.0, test.rank));
    let mut ranked = Vec::new();
    rank_folder(&tests, 0, usize::MAX, prefixes, &mut ranked);
    ranked.sort_by_key(|(rank, _)| *rank);

    let mut places = vec![usize::MAX; run.len()];
    let ordered = predecessors_first(ranked.into_iter().map(|(_, test)| test).collect());
    ordered.iter().enumerate().for_each(|(place, test)| places[test.rank] = place);
    let mut numbered: Vec<(usize, Run)> = places.into_iter().zip(run.drain(..)).collect();
    numbered.sort_by_key(|(place, _)| *place);
    run.extend(numbered.into_iter().map(|(_, test)| test));
}

/// A file or folder.
struct Sibling<'a> {
    tests: &'a [Placed<'a>],
    sets: Sets,
    needs: Sets,
    keeps_place: bool,
}

/// Lists `tests`, which share `depth` path components, in an allowed order. Each gets the best of
/// its own rank, the ranks of the tests that it must precede, and `limit`.
fn rank_folder<'a>(
    tests: &'a [Placed<'a>],
    depth: usize,
    limit: usize,
    prefixes: Prefixes,
    ranked: &mut Vec<(usize, &'a Placed<'a>)>,
) {
    let name = |test: &Placed<'a>| test.path.split('/').nth(depth);
    if tests.first().and_then(name).is_none() {
        return ranked.extend(tests.iter().map(|test| (test.rank.min(limit), test)));
    }
    let siblings = tests.chunk_by(|a, b| name(a) == name(b)).map(|tests| Sibling {
        tests,
        sets: tests.iter().flat_map(Placed::sets).collect(),
        needs: tests.iter().flat_map(|test| &test.needs).copied().collect(),
        keeps_place: prefixes == Prefixes::Hold && name(&tests[0]).is_some_and(has_prefix),
    });
    let siblings: Vec<Sibling> = siblings.collect();
    let mut holders: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, sibling) in siblings.iter().enumerate() {
        sibling.sets.iter().for_each(|set| holders.entry(*set).or_default().push(index));
    }
    // Where `after` contradicts the prefixes, `after` wins.
    let order = earlier_first(siblings.len(), |index| {
        siblings[index].needs.iter().filter_map(|set| holders.get(set)).flatten().copied()
    });

    // The best rank among the later siblings: of all, of those that keep their place, and by the
    // set that they need.
    let (mut of_all, mut of_placed, mut by_need) = (limit, limit, BTreeMap::new());
    let mut limits = vec![limit; siblings.len()];
    for &index in order.iter().rev() {
        let sibling = &siblings[index];
        let for_prefixes = if sibling.keeps_place { of_all } else { of_placed };
        let for_followers = sibling.sets.iter().filter_map(|set| by_need.get(set)).copied();
        limits[index] = for_followers.fold(for_prefixes, usize::min);
        let best = sibling.tests.iter().map(|test| test.rank).fold(limits[index], usize::min);
        of_all = of_all.min(best);
        if sibling.keeps_place {
            of_placed = best;
        }
        for set in &sibling.needs {
            by_need.entry(*set).and_modify(|rank| *rank = best.min(*rank)).or_insert(best);
        }
    }
    for index in order {
        rank_folder(siblings[index].tests, depth + 1, limits[index], prefixes, ranked);
    }
}

/// The numbers below `count`, each preceded by the numbers that `earlier` gives for it. A cycle is
/// broken where it closes.
pub(crate) fn earlier_first<I: Iterator<Item = usize>>(
    count: usize,
    earlier: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; count]);
    let mut is_new = |index: usize| !std::mem::replace(&mut seen[index], true);
    for start in 0..count {
        let mut open = Vec::from_iter(is_new(start).then(|| (start, earlier(start))));
        while let Some((index, rest)) = open.last_mut() {
            if let Some(next) = rest.find(|next| is_new(*next)) {
                open.push((next, earlier(next)));
            } else {
                order.push(*index);
                open.pop();
            }
        }
    }
    order
}

/// For what no order of siblings settles: sets that share a file, or folders that need each other.
fn predecessors_first<'a>(tests: Vec<&'a Placed<'a>>) -> Vec<&'a Placed<'a>> {
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, test) in tests.iter().enumerate() {
        test.sets().for_each(|set| members.entry(set).or_default().push(index));
    }
    let order = earlier_first(tests.len(), |index| {
        let own = tests[index];
        let others = own.needs.iter().filter(move |set| own.sets().all(|it| it != **set));
        others.filter_map(|set| members.get(set)).flatten().copied()
    });
    order.into_iter().map(|index| tests[index]).collect()
}

/// A suite that one start of Robot would run before a set that it comes after, and that set. Robot
/// keeps each folder and file together, and tests that share state keep their places.
pub fn run_too_early<'a>(plan: &'a Plan, run: &[Run]) -> Option<(&'a str, &'a str)> {
    Predecessors::of(plan)?;
    let mut tests = placed(plan, run);
    let holders = |test: &Placed<'a>| std::iter::once(test.path).chain(path::ancestors(test.path));
    let mut best: HashMap<&str, usize> = HashMap::default();
    for test in &tests {
        holders(test).for_each(|holder| _ = best.entry(holder).or_insert(test.rank));
    }
    tests.sort_by_cached_key(|test| {
        let mut ranks: Vec<usize> = holders(test).map(|holder| best[holder]).collect();
        ranks.reverse();
        (ranks, if test.test.atomic { test.rank } else { test.file_order.1 })
    });
    let mut later = Sets::new();
    tests.iter().rev().find_map(|test| {
        let missed = test.needs.intersection(&later).find(|set| test.sets().all(|it| it != **set));
        let missed = missed.map(|set| (test.path, &*plan.sets[*set].name));
        later.extend(test.sets());
        missed
    })
}
