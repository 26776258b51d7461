//! Robot variables as a command line gives them. The name of a typed one is `NAME: TYPE`.

use std::collections::BTreeMap;

use crate::tags;

/// Splits `NAME:VALUE` or `NAME: TYPE:VALUE` into name and value, as Robot does.
pub fn parse(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_once(':')?;
    let kind = rest.strip_prefix(' ').and_then(|rest| rest.split_once(':'));
    Some(match kind.filter(|(kind, _)| !kind.is_empty()) {
        Some((_, value)) => (&text[..text.len() - value.len() - 1], value),
        None => (name, rest),
    })
}

pub fn without_type(name: &str) -> &str {
    name.split_once(": ").map_or(name, |(name, _)| name)
}

pub fn is_secret(name: &str) -> bool {
    name.split_once(": ").is_some_and(|(_, kind)| kind.to_lowercase().contains("secret"))
}

/// Equal for the names that Robot takes for one variable.
pub fn identity(name: &str) -> String {
    tags::fold(without_type(name))
}

/// The last value of each variable, however its name is spelled or typed.
pub fn merged(variables: impl IntoIterator<Item = (String, String)>) -> BTreeMap<String, String> {
    let by_identity: BTreeMap<_, _> =
        variables.into_iter().map(|variable| (identity(&variable.0), variable)).collect();
    by_identity.into_values().collect()
}
