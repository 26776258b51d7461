//! One result of `doctor`.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Ok,
    Warning,
    Broken,
    Misconfigured,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// A stable name for what was checked.
    pub check: &'static str,
    pub severity: Severity,
    pub product: Option<String>,
    pub message: String,
    pub details: Vec<String>,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(check: &'static str, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Ok, message.into());
        Self { check, severity, product: None, message, details: Vec::new(), fix: None }
    }

    pub fn warning(
        check: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { severity: Severity::Warning, fix: Some(fix.into()), ..Self::ok(check, message) }
    }

    pub fn broken(check: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Broken, ..Self::warning(check, message, fix) }
    }

    pub fn misconfigured(message: impl Into<String>) -> Self {
        let fix = "correct the configuration; `testsieve schema` describes every key";
        Self { severity: Severity::Misconfigured, ..Self::warning("configuration", message, fix) }
    }

    pub fn about(self, product: &str) -> Self {
        Self { product: Some(product.into()), ..self }
    }

    pub fn with(self, details: impl IntoIterator<Item = String>) -> Self {
        Self { details: details.into_iter().collect(), ..self }
    }
}
