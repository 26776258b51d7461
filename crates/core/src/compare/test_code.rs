//! Names the test code that differs between two plans.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::plan::{Plan, PlannedSuite, PlannedTest};
use crate::{Digest, Reason, Why};

/// A path, and the name of a part of it.
type Place<'p> = (&'p str, &'p str);
/// The ids of parts, or of whole files.
type Reached<'p> = BTreeMap<Place<'p>, BTreeSet<(Option<Digest>, &'p str)>>;

/// The inputs of a set that differ from an earlier plan's.
pub fn set_input_changes(then: &Plan, now: &Plan, set: usize) -> Vec<Reason> {
    let set = &now.sets[set];
    let earlier = then.sets.iter().filter(|earlier| earlier.name == set.name);
    let inputs = earlier.flat_map(|earlier| earlier.inputs.delta(&set.inputs));
    inputs.map(|file| Why::TestChanged.at(file.path)).collect()
}

/// For each of today's tests, what changed in the code of its unit.
pub fn test_changes<'p>(
    then: (&'p Plan, &'p PlannedSuite),
    now: (&'p Plan, &'p PlannedSuite),
) -> Vec<Arc<[Reason]>> {
    let tests = [then.1, now.1].map(|suite| Vec::from_iter(&suite.tests));
    if same_code(&tests[0], &tests[1]) {
        return vec![Arc::default(); now.1.tests.len()];
    }
    let shared = [then, now].map(|(plan, suite)| reached(plan, &suite.parts));
    let places = shared.iter().flat_map(Reached::keys).copied();
    let differing = places.filter(|place| shared[0].get(place) != shared[1].get(place)).collect();
    let suites = Suites { then, now, shared, differing };
    let by_name = tests.each_ref().map(|tests| {
        let mut by_name: HashMap<&str, Vec<&PlannedTest>> = HashMap::default();
        tests.iter().for_each(|test| by_name.entry(&test.name).or_default().push(test));
        by_name
    });
    let mut known: HashMap<Option<&str>, Arc<[Reason]>> = HashMap::default();
    let of_test = |test: &'p PlannedTest| {
        let name = test.atomic.then_some(&*test.name);
        let unit = |side: usize| match name {
            Some(name) => by_name[side].get(name).map_or(&[][..], Vec::as_slice),
            None => &tests[side],
        };
        known.entry(name).or_insert_with(|| suites.changes([unit(0), unit(1)]).into()).clone()
    };
    now.1.tests.iter().map(of_test).collect()
}

/// One suite in two plans. Pairs hold the earlier side first.
struct Suites<'p> {
    then: (&'p Plan, &'p PlannedSuite),
    now: (&'p Plan, &'p PlannedSuite),
    shared: [Reached<'p>; 2],
    /// Among the shared parts.
    differing: BTreeSet<Place<'p>>,
}

impl Suites<'_> {
    /// The parts that were edited, or else a test that was, and then the parts that came into use
    /// or went out of it.
    fn changes(&self, tests: [&[&PlannedTest]; 2]) -> Vec<Reason> {
        if same_code(tests[0], tests[1]) {
            return Vec::new();
        }
        let own = [(self.then.0, tests[0]), (self.now.0, tests[1])]
            .map(|(plan, tests)| reached(plan, tests.iter().flat_map(|test| &test.parts)));
        let mut places = self.differing.clone();
        places.extend(own.iter().flat_map(Reached::keys));
        let (mut edited, mut moved, mut whole_file) = (Vec::new(), Vec::new(), None);
        for place @ (path, name) in places {
            let [old, new]: [BTreeSet<_>; 2] = [0, 1].map(|side| {
                self.shared[side]
                    .get(&place)
                    .into_iter()
                    .chain(own[side].get(&place))
                    .flatten()
                    .collect()
            });
            // A whole file comes first, and says all that its parts could.
            if old == new || whole_file == Some(path) {
                continue;
            }
            let (list, change) = match (old.is_empty(), new.is_empty()) {
                (true, _) => (&mut moved, "now uses "),
                (_, true) => (&mut moved, "no longer uses "),
                _ => (&mut edited, ""),
            };
            whole_file = name.is_empty().then_some(path);
            let detail = (!name.is_empty()).then(|| format!("{change}{name}"));
            list.push(Reason { detail, ..Why::TestChanged.at(path) });
        }
        if edited.is_empty() && (self.then.1.code == self.now.1.code || moved.is_empty()) {
            let codes: [HashSet<Digest>; 2] =
                tests.map(|tests| tests.iter().map(|test| test.code).collect());
            let came = tests[1].iter().filter(|test| !codes[0].contains(&test.code));
            let test =
                came.chain(tests[0].iter().filter(|test| !codes[1].contains(&test.code))).next();
            let detail = test.map(|test| format!("test {}", test.name));
            edited.push(Reason { detail, ..Why::TestChanged.at(&self.now.1.path) });
        }
        [edited, moved].concat()
    }
}

fn same_code(old: &[&PlannedTest], new: &[&PlannedTest]) -> bool {
    old.iter().map(|test| test.code).eq(new.iter().map(|test| test.code))
}

fn reached<'p>(plan: &'p Plan, parts: impl IntoIterator<Item = &'p u32>) -> Reached<'p> {
    let mut reached = Reached::new();
    for part in parts {
        let part = &plan.parts[*part as usize];
        let file = &plan.files[part.file as usize];
        let id = (part.id, if part.id.is_some() { "" } else { &*file.id });
        reached.entry((&file.path, &part.name)).or_default().insert(id);
    }
    reached
}
