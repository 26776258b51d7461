//! Bundles the listener's Python modules into one file.

use serde_json::Value;

macro_rules! modules {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../python/", $name, ".py")))),*] };
}

const BUNDLE: &str = include_str!("../python/bundle.py");
/// Each after those that it imports.
const MODULES: &[(&str, &str)] = &modules!(
    "digests" "places" "scopes" "origins" "files" "listings" "descendants" "environment" "redaction"
    "outskirts" "tracked" "spelling" "scripts" "folders" "inotify" "file_events" "children" "steps" "system_calls"
    "imports" "options" "robot_calls" "entries" "pabot" "observer"
);

/// A module for `robot --listener FILE.py`, under any file name. The plan may be `{}`.
pub fn listener(plan_json: &str) -> String {
    let sources: String =
        MODULES.iter().map(|(name, text)| format!("    {name:?}: {},\n", literal(text))).collect();
    let sources = format!("_SOURCES: dict[str, str] = {{\n{sources}}}");
    with_plan(&BUNDLE.replacen("_SOURCES: dict[str, str] = {}", &sources, 1), plan_json)
}

/// Gives one of testsieve's Python modules its orders.
pub fn with_plan(module: &str, plan_json: &str) -> String {
    module.replacen(r#"_PLAN_JSON = "{}""#, &format!("_PLAN_JSON = {}", literal(plan_json)), 1)
}

/// A JSON string, as serde_json escapes it, is also a Python string literal.
fn literal(text: &str) -> String {
    Value::from(text).to_string()
}
