//! Adds what events do not say: the product, an environment's label, and a commit's files.

use std::str::FromStr;

use testsieve_core::tags::is_like;

use crate::event::MOST_FILES;
use crate::{Event, Kind};

type FilesOf = dyn Fn(&str) -> Option<Vec<String>> + Send + Sync;

#[derive(Default)]
pub struct Intake {
    /// For results that name none.
    pub product: Option<String>,
    /// The first that matches counts.
    pub environments: Vec<EnvironmentRule>,
    /// Looks a commit up in the clones at hand.
    pub files_of: Option<Box<FilesOf>>,
}

/// `LABEL=PATTERN`.
#[derive(Debug, Clone)]
pub struct EnvironmentRule {
    label: String,
    pattern: String,
}

impl FromStr for EnvironmentRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(_, pattern)| !pattern.is_empty());
        let (label, pattern) = parts.ok_or("write LABEL=PATTERN, such as 'lab=Radio rig *'")?;
        Ok(Self { label: label.trim().into(), pattern: pattern.into() })
    }
}

impl Intake {
    pub fn annotate(&self, event: &mut Event) {
        match event.kind {
            Kind::Finished if event.notes.counts_for.is_none() => {
                event.notes.counts_for.clone_from(&self.product)
            }
            Kind::Environment => {
                let texts = [&event.name, &event.origin, &event.rig];
                let matches = |rule: &&EnvironmentRule| {
                    texts.iter().any(|text| !text.is_empty() && is_like(&rule.pattern, text))
                };
                event.notes.counts_for =
                    self.environments.iter().find(matches).map(|rule| rule.label.clone());
            }
            kind if kind.is_change() && is_commit(&event.name) => {
                let files = self.files_of.as_ref().and_then(|files_of| files_of(&event.name));
                event.notes.files = files.map(|files| files.into_iter().take(MOST_FILES).collect());
            }
            _ => {}
        }
    }

    /// Those of the changes whose commits a clone has fetched since their events came.
    pub fn with_files(&self, mut changes: Vec<Event>) -> Vec<Event> {
        changes.iter_mut().for_each(|change| self.annotate(change));
        changes.retain(|change| change.notes.files.is_some());
        changes
    }
}

/// Anything else, such as `main`, would mean another commit in each clone.
pub(crate) fn is_commit(name: &str) -> bool {
    name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
