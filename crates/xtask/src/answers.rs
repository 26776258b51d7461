//! Reads what testsieve and Robot print.

use anyhow::{Context, Result};
use serde_json::Value;

pub fn list<'a>(object: &'a Value, key: &str) -> Result<&'a [Value]> {
    object[key]
        .as_array()
        .map(Vec::as_slice)
        .with_context(|| format!("no list `{key}` in {object}"))
}

pub fn strings<'a>(object: &'a Value, key: &str) -> Result<Vec<&'a str>> {
    Ok(list(object, key)?.iter().filter_map(Value::as_str).collect())
}

/// From the JSON of `affected`, sorted.
pub fn affected_products(answer: &Value) -> Result<Vec<&str>> {
    let affected = list(answer, "products")?.iter().filter(|product| product["affected"] == true);
    let mut names: Vec<&str> = affected.filter_map(|product| product["name"].as_str()).collect();
    names.sort_unstable();
    Ok(names)
}

/// From the last line like `31 tests, 30 passed, 1 failed`.
pub fn tests_run_by_robot(console: &str) -> Option<usize> {
    let summary = console.lines().rfind(|line| line.contains(" passed, "))?;
    summary.split(' ').next()?.parse().ok()
}
