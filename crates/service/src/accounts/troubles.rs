//! What an output adds to the tests of its selection that did not simply pass.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use testsieve_core::suite::{MOST_MESSAGE_BYTES, Outcome, RobotOutput};
use testsieve_history::overview::{Leniency, Overview, Trouble};
use testsieve_store::{Ledger, TroubleRow};

use crate::lessons::Answered;

/// Also gives each set of `overview` its worst trouble.
pub fn note(
    ledger: &mut Ledger,
    overview: &mut Overview,
    content: &RobotOutput,
    answered: Option<&Answered>,
) -> Result<()> {
    let mut known: BTreeMap<String, Vec<TroubleRow>> = BTreeMap::new();
    for row in ledger.troubles(&overview.selection)? {
        known.entry(row.test.clone()).or_default().push(row);
    }
    let strict = Leniency::default();
    let leniency = answered.map_or(&strict, |it| &it.verdicts.leniency);
    let mut changed = BTreeSet::new();
    for (at, suite) in content.suites.iter().enumerate() {
        for (position, result) in suite.tests.iter().enumerate() {
            if known.is_empty() && result.outcome == Outcome::Pass {
                continue;
            }
            let test = format!("{}.{}", suite.name, result.name);
            let planned = answered.and_then(|it| it.planned(at, position));
            let names = planned.as_ref().map(|it| [it.full_name.as_str(), it.name]);
            let is_quarantined = names.is_some_and(|names| leniency.quarantines(names));
            let earlier = known.get(&test).map(|rows| &rows[0]);
            let was = earlier.map(|row| row.trouble);
            let trouble = Trouble::after(was, result.outcome, is_quarantined, leniency);
            if trouble == was && result.outcome != Outcome::Fail {
                continue;
            }
            let Some(trouble) = trouble else {
                known.remove(&test);
                ledger.remove_trouble(&overview.selection, &test)?;
                continue;
            };
            // A pass has nothing to say of the failure before it.
            let message = match earlier {
                Some(row) if result.outcome != Outcome::Fail => &row.message,
                _ => &result.message,
            };
            let message = message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)].to_owned();
            let sets = planned.map(|it| it.sets).filter(|sets| !sets.is_empty());
            let row = |set: &str| TroubleRow {
                test: test.clone(),
                set: set.into(),
                trouble,
                message: message.clone(),
            };
            known.insert(test.clone(), sets.unwrap_or(vec![""]).into_iter().map(row).collect());
            changed.insert(test);
        }
    }
    let rows = changed.iter().filter_map(|test| known.get(test)).flatten();
    ledger.save_troubles(&overview.selection, rows)?;

    let mut by_set: BTreeMap<&str, Vec<Trouble>> = BTreeMap::new();
    known.values().flatten().for_each(|row| by_set.entry(&row.set).or_default().push(row.trouble));
    for set in &mut overview.sets {
        let own = by_set.get(set.set.as_str()).into_iter().flatten().copied();
        set.trouble = own.clone().min();
        set.skipped_by_robot = own.filter(|it| *it == Trouble::SkippedByRobot).count();
    }
    Ok(())
}
