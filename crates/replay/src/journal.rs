//! A replay's results so far, on disk, so that it can go on after an interruption.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use testsieve_core::Reason;
use testsieve_git::ObjectId;
use testsieve_system::disk;

/// One product at one commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub commit: String,
    pub product: String,
    /// `None` if the build failed.
    pub fingerprint: Option<String>,
    /// The fingerprint differs from that of the product's last good build.
    pub image_changed: bool,
    /// The old and new text of each unmasked stamp that had a part in the image's change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stamps: Vec<[String; 2]>,
    /// About the configured stamp symbols.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// A changed file is in the compiler's dependency files.
    pub thesis: bool,
    /// Why the hook flags the product, if it does.
    pub hook: Option<Reason>,
    #[serde(flatten)]
    pub configured: Answer,
    /// With the value of `unclaimed` that the configuration does not have.
    pub other_setting: Answer,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    /// Why testsieve runs the product's tests; empty if it skips them.
    pub reasons: Vec<Reason>,
    pub selection: String,
}

impl Answer {
    pub fn runs(&self) -> bool {
        !self.reasons.is_empty()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// The rows of each finished commit, the base first.
    pub commits: Vec<Vec<Row>>,
    /// For the commit that is being built: what had to be asked before its builds.
    pub before_building: Option<Before>,
    /// For each product, the name under which the texts of its last good build are kept.
    #[serde(default)]
    pub texts: BTreeMap<String, String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Before {
    pub commit: String,
    pub hook: BTreeMap<String, Reason>,
    pub in_depfiles: Vec<String>,
}

pub struct Journal {
    file: PathBuf,
    pub state: State,
}

impl Journal {
    pub fn open(folder: &Path, commits: &[ObjectId]) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let file = folder.join("journal.json");
        let is_this_range = |state: &State| {
            state
                .commits
                .iter()
                .zip(commits)
                .all(|(rows, commit)| rows.iter().all(|row| row.commit == *commit))
        };
        let state = fs::read(&file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .filter(is_this_range);
        if state.is_none() {
            fs::remove_dir_all(folder)?;
        }
        Ok(Self { file, state: state.unwrap_or_default() })
    }

    pub fn save(&self) -> Result<()> {
        disk::replace(&self.file, &serde_json::to_vec(&self.state)?)
            .with_context(|| format!("cannot write {}", self.file.display()))
    }

    pub fn commits_done(&self) -> usize {
        self.state.commits.len()
    }

    /// Of the first `commits`, less the base.
    pub fn rows(&self, commits: usize) -> Vec<Row> {
        self.state.commits.iter().take(commits).skip(1).flatten().cloned().collect()
    }

    pub fn last_fingerprint(&self, product: &str) -> Option<&str> {
        self.state
            .commits
            .iter()
            .rev()
            .flatten()
            .filter(|row| row.product == product)
            .find_map(|row| row.fingerprint.as_deref())
    }
}
