//! What is kept of an event.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testsieve_config::check_name;
use testsieve_core::Digest;
use testsieve_core::history::PastOutcome;
use testsieve_core::time::Micros;
use testsieve_system::credentials::stripped_text;

const MOST_KEPT_BYTES: usize = 64 << 10;
const MOST_NAME_BYTES: usize = 2000;
/// As for a selection's own list of changes.
pub(crate) const MOST_FILES: usize = 2000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    ChangeCreated,
    ChangeSubmitted,
    Composition,
    Artifact,
    Deployment,
    /// An artifact stands for a later composition too.
    Reuse,
    Environment,
    Recipes,
    Triggered,
    Started,
    Finished,
    Canceled,
    /// Of a type that says nothing of tests. It is not stored.
    #[default]
    Other,
}

impl Kind {
    pub fn is_change(self) -> bool {
        matches!(self, Self::ChangeCreated | Self::ChangeSubmitted)
    }

    pub fn is_of_a_test(self) -> bool {
        matches!(self, Self::Triggered | Self::Started | Self::Finished | Self::Canceled)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Link {
    Execution,
    /// To the item under test.
    Item,
    Environment,
    /// From a deployment, a reuse, an artifact or a composition to what it is made of.
    Part,
    /// From a submitted change to the created one.
    Change,
    /// To an earlier version, or from a created change to its base.
    Previous,
    /// From a reuse to its artifact.
    Reused,
    /// From a collection to the id of one of its recipes, which is no event.
    Recipe,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Event {
    pub id: String,
    pub kind: Kind,
    pub time: Micros,
    /// Of a test, a commit, an artifact, a composition or an environment.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    pub links: Vec<(Link, String)>,
    /// A change's repository, or an environment's image.
    #[serde(skip_serializing_if = "is_default", with = "testsieve_system::credentials")]
    pub origin: String,
    #[serde(skip_serializing_if = "is_default")]
    pub product: String,
    #[serde(skip_serializing_if = "is_default")]
    pub rig: String,
    #[serde(skip_serializing_if = "is_default")]
    pub manual: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<PastOutcome>,
    /// The recipe that a trigger follows.
    #[serde(skip_serializing_if = "is_default")]
    pub recipe: String,
    /// The environments that were asked for: by recipe, or under no name by a trigger itself.
    #[serde(skip_serializing_if = "is_default")]
    pub asked: BTreeMap<String, String>,
    /// The Robot output from which some testsieve made this event.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<Digest>,
    #[serde(skip_serializing_if = "is_default")]
    pub notes: Notes,
}

/// What the receiver adds to an event. A later copy may bring more.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Notes {
    /// For a result, the product if its trigger names none. For an environment, its label.
    #[serde(skip_serializing_if = "is_default")]
    pub counts_for: Option<String>,
    /// That a source change touched.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<Vec<String>>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Event {
    pub fn targets(&self, link: Link) -> impl Iterator<Item = &str> {
        self.links.iter().filter(move |(own, _)| *own == link).map(|(_, target)| target.as_str())
    }

    pub fn target(&self, link: Link) -> Option<&str> {
        self.targets(link).next()
    }

    /// The name by which `trace` finds it.
    pub fn key(&self) -> Option<&str> {
        let is_found =
            self.kind.is_change() || matches!(self.kind, Kind::Artifact | Kind::Composition);
        Some(self.name.as_str()).filter(|_| is_found)
    }

    /// With the notes of a later copy; `None` if `copy` is another event with the same id.
    pub fn with_notes_of(&self, copy: &Self) -> Option<Self> {
        let notes = Notes {
            counts_for: copy.notes.counts_for.clone().or_else(|| self.notes.counts_for.clone()),
            files: copy.notes.files.clone().or_else(|| self.notes.files.clone()),
        };
        let merged = Self { notes: notes.clone(), ..self.clone() };
        (merged == Self { notes, ..copy.clone() }).then_some(merged)
    }

    /// Ids and names become keys of the ledger. One that it refused would block the queue.
    pub fn check(&self) -> Result<(), String> {
        if self.name.len() > MOST_NAME_BYTES || self.name.contains('\0') {
            return Err(format!("its name has a NUL, or more than {MOST_NAME_BYTES} bytes"));
        }
        check_name(&self.id).map_err(|_| "`meta.id` is no event id".to_owned())?;
        let sound = self.links.iter().all(|(_, target)| check_name(target).is_ok());
        sound.then_some(()).ok_or_else(|| "the `target` of a link is no event id".into())
    }
}

/// A message that is no sound event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetAside {
    /// Where it came from, such as a file and a line.
    pub place: String,
    pub reason: String,
    /// Its first 64 KiB.
    pub message: String,
}

impl SetAside {
    pub fn new(place: String, reason: String, message: &[u8]) -> Self {
        let kept = &message[..message.len().min(MOST_KEPT_BYTES)];
        Self {
            place,
            reason: format!("{:.500}", stripped_text(&reason)),
            message: stripped_text(&String::from_utf8_lossy(kept)),
        }
    }
}
