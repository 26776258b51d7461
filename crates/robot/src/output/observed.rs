//! What the listener says was used, from the metadata of each suite.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Deserialize;
use testsieve_core::observation::{Entry, Observed, Use};
use testsieve_core::path;

use super::noted::start_digits;

#[derive(Deserialize)]
struct Written {
    root: String,
    host: String,
    #[serde(default)]
    groups: BTreeMap<String, Vec<Use>>,
    #[serde(default)]
    suite: Vec<String>,
    #[serde(default)]
    tests: Vec<(String, String, Vec<String>)>,
    #[serde(default)]
    unwatched: Option<String>,
    #[serde(default)]
    report: Vec<Use>,
}

/// Each entry with the source of its suite. It is `None` if it cannot be read.
#[derive(Default)]
pub struct Entries(Vec<(String, Option<Written>)>);

impl Entries {
    pub fn add(&mut self, source: &str, json: &str) {
        self.0.push((source.into(), serde_json::from_str(json).ok()));
    }

    /// An entry may use groups that a later one defines, since a merge can reorder suites.
    pub fn finish(mut self) -> Option<Observed> {
        let mut observed = Observed::default();
        let mut numbers: HashMap<String, u32> = HashMap::default();
        for written in self.0.iter_mut().filter_map(|(_, written)| written.as_mut()) {
            observed.host.clone_from(&written.host);
            observed.report.append(&mut written.report);
            for (id, uses) in std::mem::take(&mut written.groups) {
                numbers.entry(id).or_insert_with(|| {
                    observed.groups.push(uses);
                    observed.groups.len() as u32 - 1
                });
            }
        }
        let numbered = |ids: &[String]| -> Option<Vec<u32>> {
            ids.iter().map(|id| numbers.get(id).copied()).collect()
        };
        for (source, written) in self.0 {
            let Some(written) = written else {
                observed.entries.push(Entry { source, ..Entry::default() });
                continue;
            };
            let root = written.root.replace('\\', "/");
            let tests = written.tests.into_iter().filter_map(|(name, started, groups)| {
                Some((name, start_digits(&started), numbered(&groups)?))
            });
            observed.entries.push(Entry {
                path: path::below(&source, root.trim_end_matches('/')).unwrap_or_default().into(),
                source,
                shared: numbered(&written.suite),
                tests: tests.collect(),
                unwatched: written.unwatched.filter(|cause| !cause.is_empty()),
            });
        }
        (!observed.entries.is_empty()).then_some(observed)
    }
}
