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
    /// The profile with which it is about to run them, if it is `run` that asks.
    pub profile: Option<String>,
    pub facts: Vec<(Fact, String)>,
    /// It is about to run tests, so what it sees is its host's new report.
    pub is_report: bool,
    pub rig: String,
}

/// The state in which a host or a rig last had a fact.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    /// See [`reporters`].
    pub reporter: String,
    pub value: String,
    /// When it last became another value; zero if it never did.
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
    /// The asker's own, as a reporter.
    pub own_host: Option<String>,
}

impl Facts {
    /// A fact is checked by the asker if it can see it, and else by the newest reports of the host
    /// and the rig that made the pass. In the repository, nobody else can speak for the asker.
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
                // With another key, the asker can still tell that its own value has changed.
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

/// An asker without a checkout still has the lists, in which most new files would show.
fn is_left_to_the_lists(used: &Use, has_checkout: bool) -> bool {
    let is_about_presence = [Kind::Folder, Kind::Remainder].contains(&used.0)
        || [ABSENT, "dir"].contains(&used.value());
    !has_checkout && is_about_presence && !classify::is_source(&used.1)
}
