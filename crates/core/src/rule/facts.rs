//! Whether the things outside the checkout that a pass used are still the same.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::observation::{ABSENT, Fact, Kind, Use, are_equal};
use crate::time::Micros;
use crate::{Reason, Why, classify};

/// What the asker can see for itself.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Surroundings {
    /// Empty unless this machine runs tests.
    pub host: String,
    /// The profile with which the tests are about to run, if `testsieve run` is the asker.
    pub profile: Option<String>,
    pub facts: Vec<(Fact, String)>,
    /// The asker is about to run tests, so `facts` becomes its host's new report.
    pub is_report: bool,
    pub rig: String,
}

/// The state in which a host or a rig last had a fact.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    /// See [`reporters`].
    pub reporter: String,
    pub value: String,
    /// When the value last changed; zero if it never did.
    pub changed_at: Micros,
}

pub fn reporters(host: &str, rig: &str) -> impl Iterator<Item = String> + use<> {
    let named = [("host", host), ("rig", rig)].into_iter().filter(|(_, name)| !name.is_empty());
    named.map(|(kind, name)| format!("{kind} {name}")).collect::<Vec<_>>().into_iter()
}

#[derive(Default)]
pub struct Facts {
    pub seen: BTreeMap<Fact, String>,
    pub reports: BTreeMap<Fact, Vec<Report>>,
    /// The asker's host, named as by [`reporters`].
    pub own_host: Option<String>,
}

impl Facts {
    /// Why a fact that a pass used may have changed. The asker checks it if it can, and else the
    /// latest reports of the pass's host and rig do, except for a fact inside the repository.
    pub fn objection(&self, used: &Use, passed_at: Micros, made_by: &[String]) -> Option<Reason> {
        let (fact, then) = (used.fact(), used.value());
        let seen = self.seen.get(&fact);
        let reports = self.reports.get(&fact).into_iter().flatten();
        let holds = match seen.and_then(|now| are_equal(then, now)) {
            Some(is_same) => Some(is_same),
            None if fact.is_in_repository() && !is_left_to_the_lists(used, seen.is_some()) => None,
            // The rig's report may be older than the workspace that the asker has.
            None if fact.is_beside_repository() && seen.is_some() => None,
            None => {
                let (mut theirs, mut ours) = (Vec::new(), None);
                for report in reports {
                    theirs.extend(made_by.contains(&report.reporter).then_some(report));
                    ours = ours
                        .or(Some(report).filter(|it| Some(&it.reporter) == self.own_host.as_ref()));
                }
                // Even with another `TESTSIEVE_KEY`, the asker can tell that its own value changed.
                let has_changed_here = ours
                    .zip(seen)
                    .is_some_and(|(ours, now)| ours.value != *now || ours.changed_at >= passed_at);
                let agree = theirs.iter().map(|report| are_equal(then, &report.value));
                match agree.collect::<Option<Vec<bool>>>() {
                    _ if has_changed_here => Some(false),
                    Some(all) if !all.is_empty() => Some(!all.contains(&false)),
                    _ => None,
                }
            }
        };
        let by = if used.3.is_empty() { "the test" } else { &used.3 };
        let verb = if fact.0 == Kind::File || fact.0 == Kind::Env { "read" } else { "used" };
        match holds {
            Some(true) => None,
            Some(false) if fact.is_in_repository() && fact.0 == Kind::File => {
                Some(super::changes::changed_file(&fact.1, &used.3))
            }
            Some(false) => Some(
                Why::Surroundings
                    .because(format!("{}, which {by} {verb}, changed", fact.describe())),
            ),
            None => Some(Why::Surroundings.because(format!(
                "{}, which {by} {verb}, cannot be checked from here{}",
                fact.describe(),
                if seen.is_some() && then.contains(':') { " without TESTSIEVE_KEY" } else { "" }
            ))),
        }
    }
}

/// Without a checkout, whether a file exists is left to the file lists, which show most new files.
fn is_left_to_the_lists(used: &Use, has_checkout: bool) -> bool {
    let is_about_presence = [Kind::Folder, Kind::Remainder].contains(&used.0)
        || [ABSENT, "dir"].contains(&used.value());
    !has_checkout && is_about_presence && !classify::is_source(&used.1)
}
