//! Bundles the listener's Python modules into one file.

use serde_json::Value;

macro_rules! modules {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../python/", $name, ".py")))),*] };
}

const BUNDLE: &str = include_str!("../python/bundle.py");
/// Each after those that it imports.
const MODULES: &[(&str, &str)] = &modules!(
    "digests" "places" "scopes" "origins" "files" "environment" "scripts" "inotify" "descendants"
    "children" "steps" "system_calls" "imports" "options" "robot_calls" "entries" "observer"
);

/// A module for `robot --listener FILE.py`, under any file name. The plan may be `{}`.
pub fn listener(plan_json: &str) -> String {
    // A JSON string, as serde_json escapes it, is also a Python string literal.
    let literal = |text: &str| Value::from(text).to_string();
    let sources: String =
        MODULES.iter().map(|(name, text)| format!("    {name:?}: {},\n", literal(text))).collect();
    let sources = format!("_SOURCES: dict[str, str] = {{\n{sources}}}");
    let plan = format!("_PLAN_JSON = {}", literal(plan_json));
    BUNDLE.replacen("_SOURCES: dict[str, str] = {}", &sources, 1).replacen(
        r#"_PLAN_JSON = "{}""#,
        &plan,
        1,
    )
}
