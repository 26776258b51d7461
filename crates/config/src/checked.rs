//! Regular expressions and paths that are checked as the configuration is read.

use schemars::JsonSchema;
use serde::Deserialize;
use testsieve_core::path;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Expression(#[schemars(with = "String")] pub regex::Regex);

impl TryFrom<String> for Expression {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        regex::Regex::new(&text).map(Self)
    }
}

/// A folder or file inside the repository.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RepoPath(pub String);

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let tidy = path::tidy(&typed);
        if tidy.starts_with('/')
            || tidy.get(1..3) == Some(":/")
            || tidy.split('/').any(|part| part == "..")
        {
            return Err(format!("`{typed}` must be a path inside the repository, from its root"));
        }
        Ok(Self(tidy))
    }
}
