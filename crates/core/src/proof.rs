//! What, beside the rule itself, can stop a pass from being proof.

use crate::build::Artifact;
use crate::frame::Frame;
use crate::time::Micros;
use crate::{Reason, Why};

/// Where a pass came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub rig: String,
    /// The name of the token that recorded it.
    pub recorder: String,
    pub robot_version: String,
    pub selected_at: Micros,
    pub received_at: Micros,
}

/// Withdraws the passes of a rig that was broken from `since` until the revocation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revocation {
    pub rig: String,
    pub since: Micros,
    pub revoked_at: Micros,
    pub reason: String,
}

impl Revocation {
    /// A run that began before the revocation is withdrawn even if its result arrives after it.
    pub fn withdraws(&self, origin: &Origin) -> bool {
        self.withdraws_run(&origin.rig, origin.selected_at, origin.received_at)
    }

    pub fn withdraws_run(&self, rig: &str, began_at: Micros, ended_at: Micros) -> bool {
        rig == self.rig && ended_at >= self.since && began_at <= self.revoked_at
    }
}

/// What the asker wants of a pass.
#[derive(Debug, Clone, Default)]
pub struct Demands<'a> {
    pub revocations: &'a [Revocation],
    /// The recorders that count; all, if empty.
    pub trusted: &'a [String],
    /// Only passes on byte-identical artifacts count.
    pub exact: bool,
    /// Of the product's most recent results in this environment.
    pub latest_robot_version: Option<&'a str>,
}

impl Demands<'_> {
    pub fn objection(&self, origin: &Origin, then: &Frame, now: &Frame) -> Option<Reason> {
        if let Some(revocation) =
            self.revocations.iter().find(|revocation| revocation.withdraws(origin))
        {
            return Some(
                Why::Revoked.because(format!("rig {}: {}", revocation.rig, revocation.reason)),
            );
        }
        if !self.trusted.is_empty() && !self.trusted.contains(&origin.recorder) {
            return Some(Why::Untrusted.reason());
        }
        if !self.same_robot(origin, then, now) {
            return Some(Why::RobotChanged.because(&origin.robot_version));
        }
        if self.exact && (hashes(now).is_empty() || !has_same_bytes(then, now)) {
            return Some(Why::OtherImage.reason());
        }
        let asking = now
            .builds
            .iter()
            .find(|build| build.facts.asks_full_run && origin.selected_at < build.facts.built_at);
        asking.map(|build| {
            Why::All.because(format!("the commit of {} asks for it", build.facts.component))
        })
    }

    /// The `robot` that the selecting machine finds need not be the one that runs the tests. While
    /// it stays the same, the latest results tell which version runs.
    fn same_robot(&self, origin: &Origin, then: &Frame, now: &Frame) -> bool {
        match &now.robot_version {
            Some(found) if *found == origin.robot_version => true,
            Some(_) if now.robot_version != then.robot_version => false,
            _ => self.latest_robot_version.is_none_or(|latest| latest == origin.robot_version),
        }
    }
}

pub fn has_same_bytes(then: &Frame, now: &Frame) -> bool {
    hashes(then) == hashes(now)
}

fn hashes(frame: &Frame) -> Vec<&str> {
    let mut hashes: Vec<&str> = frame
        .builds
        .iter()
        .flat_map(|build| &build.facts.artifacts)
        .map(|Artifact { sha256, .. }| &**sha256)
        .collect();
    hashes.sort_unstable();
    hashes
}
