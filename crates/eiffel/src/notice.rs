//! What waits in the outbox. It is short, so that writing it costs a request little; the events are
//! made from it when they are sent.

use serde::{Deserialize, Serialize};
use testsieve_core::Digest;
use testsieve_core::time::Micros;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub time: Micros,
    /// May be empty, like all that follows.
    pub domain: String,
    pub selection: String,
    pub product: String,
    pub environment: String,
    /// As the history names it.
    pub build: String,
    pub subject: Subject,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Selection {
        strategy: String,
        /// Best first, each with its tests. A set without tests is to run whole.
        sets: Vec<(String, Vec<String>)>,
    },
    Results {
        output: Digest,
        rig: String,
        #[serde(with = "testsieve_system::credentials")]
        job_url: String,
        /// The events of the commits that were built.
        changes: Vec<String>,
        tests: Vec<Ran>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub test: String,
    pub ending: Ending,
    pub seconds: f64,
    pub message: String,
    /// The selection has a recipe for it.
    pub selected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Passed,
    Failed,
    /// It failed on a rig that turned out to be broken.
    RigFault,
    /// It was skipped, or the run stopped before it.
    Canceled,
}
