//! Why a test runs, or why the hook flags a product.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Why {
    Source,
    BuildFile,
    NewFile,
    OldCoverage,
    NoCoverage,
    Input,
    Metafile,
    TestCode,
    Configuration,
    Unclaimed,
    ProductChanged,
    FunctionChanged,
    DataChanged,
    #[serde(rename = "untraced")]
    Unmeasured,
    TestChanged,
    Surroundings,
    NeverPassed,
    Failed,
    FailedRepeatedly,
    Expired,
    Revoked,
    Untrusted,
    RobotChanged,
    OtherImage,
    Always,
    All,
    UnknownBuild,
    UnknownTests,
    NoEvidence,
    Deferred,
    After,
}

impl Why {
    fn phrase(self) -> &'static str {
        match self {
            Self::Source => "used by the build",
            Self::BuildFile => "a build file, and no complete build was watched",
            Self::NewFile => "new, and the build could pick it up",
            Self::OldCoverage => "the build may have come to use it",
            Self::NoCoverage => "no file coverage yet",
            Self::Input => "a configured input",
            Self::Metafile => "its metafile entry changed",
            Self::TestCode => "matches a test-code rule",
            Self::Configuration => "the configuration changed",
            Self::Unclaimed => "no build, test or rule claims it",
            Self::ProductChanged => "the product changed",
            Self::FunctionChanged => "it executed",
            Self::DataChanged => "code that it may run refers to",
            Self::Unmeasured => "it has no current function coverage",
            Self::TestChanged => "test code changed",
            Self::Surroundings => "its surroundings changed",
            Self::NeverPassed => "no clean pass yet",
            Self::Failed => "failed, with no clean pass since",
            Self::FailedRepeatedly => "failed repeatedly",
            Self::Expired => "its pass is older than max-age",
            Self::Revoked => "its pass was revoked",
            Self::Untrusted => "its pass was not recorded by a trusted token",
            Self::RobotChanged => "it passed under another Robot Framework version",
            Self::OtherImage => "it passed on an image that is not byte for byte this one",
            Self::Always => "its test set always runs",
            Self::After => "a set that comes after it runs",
            Self::All => "a full run",
            Self::UnknownBuild => "the product's fingerprint is unknown",
            Self::UnknownTests => "the suite cannot be read in full",
            Self::Deferred => "deferred, and still owed",
            Self::NoEvidence => "evidence is unavailable",
        }
    }

    /// Whether the reason is a guess of the hook, which building before and after would settle.
    pub fn is_about_the_build(self) -> bool {
        matches!(
            self,
            Self::Source | Self::BuildFile | Self::NewFile | Self::OldCoverage | Self::NoCoverage
        )
    }

    pub fn reason(self) -> Reason {
        Reason { kind: self, path: None, detail: None }
    }

    pub fn at(self, path: impl Into<String>) -> Reason {
        Reason { kind: self, path: Some(path.into()), detail: None }
    }

    pub fn because(self, detail: impl Into<String>) -> Reason {
        self.reason().with(detail)
    }
}

#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Reason {
    pub kind: Why,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Reason {
    pub fn with(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, &self.path, &self.detail) {
            (Why::Surroundings, None, Some(sentence)) => return out.write_str(sentence),
            (Why::TestChanged, Some(path), Some(clause)) if clause.starts_with("which ") => {
                return write!(out, "{path}, {clause}, changed");
            }
            _ => {}
        }
        if let Some(path) = &self.path {
            write!(out, "{path}: ")?;
        }
        out.write_str(self.kind.phrase())?;
        self.detail.iter().try_for_each(|detail| match self.kind {
            Why::FunctionChanged | Why::DataChanged => write!(out, " {detail}, which changed"),
            _ => write!(out, " ({detail})"),
        })
    }
}

pub const MOST_PER_TEST: usize = 5;

/// Keeps a list of reasons short enough to repeat for every test, and says what it left out.
pub fn shortened(mut reasons: Vec<Reason>, most: usize) -> Vec<Reason> {
    if let Some(first_cut) = reasons.get(most) {
        let rest = first_cut.kind.because(format!("and {} more", reasons.len() - most));
        reasons.truncate(most);
        reasons.push(rest);
    }
    reasons
}
