//! Each page of the dashboard and each other path, beside a large ledger.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::http::Target;

const RUNS: usize = 11;

/// Rows of a Markdown table.
pub fn time(target: &Target, build: &str, input: &str) -> Result<Vec<String>> {
    let report: Value = serde_json::from_slice(&target.send("GET", "/v1/report", "")?)?;
    let id = report["revisions"][0]["sets"][0]["selection"]
        .as_str()
        .context("the report has no selection")?;
    let selection = format!("/selection?id={id}");
    let listed: Value =
        serde_json::from_slice(&target.send("GET", &format!("/v1/report{selection}"), "")?)?;
    let test = listed["tests"][0]["test"].as_str().context("the selection has no test")?;
    let test = format!("/test?name={}", test.replace(' ', "+"));
    let revision = format!("/revision?id={}", target.revision);
    let summary = format!("/v1/report/summary?id={id}");
    let today = report["days"][0]["day"].as_str().unwrap_or_default();
    let pages = [
        ("/", "Revisions"),
        (&revision, "Failed tests"),
        (&summary, "testsieve:"),
        ("/fix", "Rig time"),
        (&selection, "Page 1 of"),
        (&test, "Latest results"),
        ("/test?name=7", "Find"),
        (&format!("/compare?before={today}"), "Before and after"),
        ("/v1/report", "revisions"),
        ("/metrics", "testsieve_"),
        ("/openapi.json", "paths"),
        ("/healthz", "ok"),
    ];
    let frame = json!({ "revision": target.revision, "variables": { "FRAME": "0" } });
    let mut of_board = frame.clone();
    of_board["product"] = "board".into();
    let posts = [
        ("/v1/builds", build.to_owned(), "fingerprint"),
        ("/v1/selections/all", frame.to_string(), "passed_at"),
        ("/v1/verifications", of_board.to_string(), "passed_at"),
        (
            "/v1/coverage",
            json!({ "product": "board", "commits": [target.revision] }).to_string(),
            "main.c",
        ),
        ("/v1/tests", json!({ "product": "board" }).to_string(), "Handles Case"),
        ("/v1/durations", json!({ "product": "board" }).to_string(), "set_00"),
        ("/v1/history/pages", "{}".into(), "Handles Case"),
        (
            "/v1/revocations",
            json!({ "rig": "rig-0", "since": "1d", "reason": "timing" }).to_string(),
            "selections",
        ),
    ];
    let gets = pages.map(|(path, expected)| (path, String::new(), expected));
    let row = |(path, body, expected): (&str, String, &str)| {
        let method = if body.is_empty() { "GET" } else { "POST" };
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            let page = target.send(method, path, &body)?;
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
            "| `{method} {path:.18}` | {input} | {:.1} ms | {:.1} ms |",
            times[RUNS / 2],
            times[RUNS - 1]
        ))
    };
    gets.into_iter().chain(posts).map(row).collect()
}
