//! Who is to blame for rig time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testsieve_core::compare::NO_SOURCE_CHANGED;
use testsieve_core::{Reason, Why, path};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum CostKind {
    Unclaimed,
    Stamp,
    Header,
    Source,
    /// Flags, the toolchain or variables.
    Build,
    TestCode,
    /// The ledger could not be reached.
    Fallback,
    UnknownBuild,
    UnreadableSuite,
    FullRun,
    Always,
    Expired,
    Failed,
    NeverPassed,
    /// Revoked, untrusted, or under another Robot.
    Withdrawn,
    /// Steps, suite setups and teardowns, and the start of Robot.
    SetUp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub kind: CostKind,
    /// Empty if no file is to blame.
    pub path: String,
    /// A test with several causes shares its time among them.
    pub seconds: f64,
}

/// Each distinct cause among a test's reasons. Files come before causes that name none.
pub fn causes(reasons: &[Reason]) -> Vec<(CostKind, &str)> {
    let named =
        reasons.iter().filter_map(|reason| Some((kind_of(reason), reason.path.as_deref()?)));
    let mut causes: Vec<_> = named.collect();
    causes.sort_unstable();
    causes.dedup();
    if causes.is_empty() {
        causes.extend(reasons.first().map(|reason| (kind_of(reason), "")));
    }
    causes
}

fn kind_of(reason: &Reason) -> CostKind {
    match (reason.kind, reason.path.as_deref()) {
        (Why::Unclaimed | Why::BuildFile, _) => CostKind::Unclaimed,
        (Why::TestChanged | Why::TestCode | Why::Surroundings | Why::Configuration, _) => {
            CostKind::TestCode
        }
        (Why::NoEvidence, _) => CostKind::Fallback,
        (Why::UnknownBuild, _) => CostKind::UnknownBuild,
        (Why::UnknownTests, _) => CostKind::UnreadableSuite,
        (Why::All, _) => CostKind::FullRun,
        (Why::Always | Why::After, _) => CostKind::Always,
        (Why::Expired, _) => CostKind::Expired,
        (Why::Failed | Why::FailedRepeatedly, _) => CostKind::Failed,
        (Why::NeverPassed, _) => CostKind::NeverPassed,
        (Why::Revoked | Why::Untrusted | Why::RobotChanged | Why::OtherImage, _) => {
            CostKind::Withdrawn
        }
        _ if reason.detail.as_deref() == Some(NO_SOURCE_CHANGED) => CostKind::Stamp,
        (_, Some(file)) if path::has_extension(file, &["h", "hh", "hpp", "hxx", "inc"]) => {
            CostKind::Header
        }
        (_, Some(_)) => CostKind::Source,
        (_, None) => CostKind::Build,
    }
}
