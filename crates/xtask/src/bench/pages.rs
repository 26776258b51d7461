//! Each page of the dashboard, beside a large ledger.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::http::Target;

const RUNS: usize = 11;

/// Rows of a Markdown table.
pub fn time(target: &Target, input: &str) -> Result<Vec<String>> {
    let report: Value = serde_json::from_slice(&target.send("GET", "/v1/report", "")?)?;
    let id = report["revisions"][0]["sets"][0]["selection"]
        .as_str()
        .context("the report has no selection")?;
    let selection = format!("/selection?id={id}");
    let listed: Value =
        serde_json::from_slice(&target.send("GET", &format!("/v1/report{selection}"), "")?)?;
    let test = listed["tests"][0]["test"].as_str().context("the selection has no test")?;
    let test = format!("/test?name={}", test.replace(' ', "+"));
    let today = report["days"][0]["day"].as_str().unwrap_or_default();
    let pages = [
        ("/", "Recent revisions"),
        ("/fix", "Rig time"),
        (&selection, "Page 1 of"),
        (&test, "Latest results"),
        ("/test?name=7", "Find"),
        (&format!("/compare?before={today}"), "Welch"),
    ];
    let row = |(path, expected): (&str, &str)| {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            let page = target.send("GET", path, "")?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
            let is_short = expected == "Page 1 of"
                && listed["tests"].as_array().is_some_and(|tests| tests.len() <= 500);
            ensure!(
                is_short || String::from_utf8_lossy(&page).contains(expected),
                "{path} lacks `{expected}`"
            );
        }
        times.sort_by(f64::total_cmp);
        Ok(format!(
            "| `{path:.16}` | {input} | {:.1} ms | {:.1} ms |",
            times[RUNS / 2],
            times[RUNS - 1]
        ))
    };
    pages.into_iter().map(row).collect()
}
