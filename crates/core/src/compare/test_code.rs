//! Names what differs in the tests' own text between two plans.

use crate::plan::{Plan, PlannedSuite, Unit};
use crate::rule::changes::pieces_of;
use crate::suite::SETTINGS;
use crate::{Reason, Why};

/// The inputs of a set that differ from an earlier plan's.
pub fn set_input_changes(then: &Plan, now: &Plan, set: usize) -> Vec<Reason> {
    let set = &now.sets[set];
    let earlier = then.sets.iter().filter(|earlier| earlier.name == set.name);
    let inputs = earlier.flat_map(|earlier| earlier.inputs.delta(&set.inputs));
    inputs.map(|file| Why::TestChanged.at(file.path)).collect()
}

/// The settings that changed, or else a test that did. `unit` is of today's plan.
pub fn test_changes(then: (&Plan, &PlannedSuite), now: &Plan, unit: &Unit) -> Vec<Reason> {
    let (old, new) = (then.1, &now.suites[unit.suite]);
    if old.code != new.code {
        let settings = |plan: &Plan, suite: &PlannedSuite| -> Vec<_> {
            let of_file = |file: &u32| {
                let pieces = pieces_of(&plan.pieces, *file as usize).into_iter();
                let id = pieces.filter(|(label, _)| *label == SETTINGS).map(|(_, id)| id).next();
                (plan.files[*file as usize].path.clone(), id)
            };
            suite.files.iter().map(of_file).collect()
        };
        let (before, after) = (settings(then.0, old), settings(now, new));
        let came = after.iter().filter(|file| !before.contains(file));
        let changed = came.chain(before.iter().filter(|file| !after.contains(file))).next();
        let reason = changed.map(|(path, _)| Why::TestChanged.at(path).with(SETTINGS));
        return vec![reason.unwrap_or_else(|| Why::TestChanged.at(&new.path))];
    }
    let is_in = |suite: &PlannedSuite, code| suite.tests.iter().any(|test| test.code == code);
    let own = &new.tests[unit.tests[0]];
    let changed = match own.atomic {
        true => Some(own).filter(|test| !is_in(old, test.code)),
        false => {
            let came = new.tests.iter().filter(|test| !is_in(old, test.code));
            came.chain(old.tests.iter().filter(|test| !is_in(new, test.code))).next()
        }
    };
    let is_reordered =
        || !own.atomic && old.tests.iter().map(|it| it.code).ne(new.tests.iter().map(|it| it.code));
    match changed {
        Some(test) => vec![Why::TestChanged.at(&new.path).with(format!("test {}", test.name))],
        None => Vec::from_iter(is_reordered().then(|| Why::TestChanged.at(&new.path))),
    }
}
