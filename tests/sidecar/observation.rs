//! The page, the metrics, the OpenAPI document and the log.

use std::io::{BufRead, BufReader};
use std::process::{ChildStderr, Stdio};

use serde_json::{Value, json};
use testsieve_test_support::{Project, Sidecar, binary};

use crate::firmware::*;
use crate::http::{Request, address};

/// A sidecar whose log nobody reads yet.
fn with_log(project: &Project) -> (Sidecar, BufReader<ChildStderr>) {
    let mut command = project.command(binary());
    let mut process =
        command.args(["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
    let (mut log, mut first) = (BufReader::new(process.stderr.take().unwrap()), String::new());
    log.read_line(&mut first).unwrap();
    (Sidecar { url: first.strip_prefix("listening on ").unwrap().trim().into(), process }, log)
}

#[test]
fn the_page_and_the_metrics_show_savings_and_escapes() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    firmware.test(&sidecar, PASS);
    firmware.select(&sidecar);
    let select = |question: Value| {
        Request::post(&sidecar, "/v1/selections", question.to_string()).send().json()
    };
    let nightly =
        select(json!({ "product": "gateway", "revision": firmware.revision, "all": true }));
    let results = output(nightly["id"].as_str().unwrap(), RADIO_FAILS);
    Request::post(&sidecar, "/v1/results?rig=%3Cscript%3E", results).send().ok();
    select(json!({ "product": "<b>\"\\", "revision": "0", "test_sets": ["a"] }));

    let page = Request::get(&sidecar, "/").send().ok();
    assert!(page.head.contains("content-security-policy: default-src 'none'"));
    for text in ["Tests.Radio.Works", "1 h 0 min", "&lt;script&gt;", "&lt;b&gt;"] {
        assert!(page.body.contains(text), "no {text} in {}", page.body);
    }
    assert!(!page.body.contains("<script"));

    let metrics = Request::get(&sidecar, "/metrics").send().ok().body;
    for line in [
        r#"testsieve_http_requests_total{path="/v1/selections",status="200"} 4"#,
        r#"testsieve_http_request_duration_seconds_count{path="/v1/results"} 2"#,
        r#"testsieve_tests_skipped{product="gateway"} 2"#,
        r#"testsieve_escapes{product="gateway"} 1"#,
        r#"testsieve_selections{product="<b>\"\\"} 1"#,
        "testsieve_ledger_up 1",
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
}

#[test]
fn the_openapi_document_is_whole_and_the_manual_lists_its_paths() {
    let project = Project::empty();
    let sidecar = Sidecar::start(&project);
    let document = Request::get(&sidecar, "/openapi.json").send().json();
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    assert!(
        document["components"]["schemas"]["SelectRequest"]["properties"]["test_sets"].is_object()
    );
    assert_eq!(document["paths"]["/v1/results"]["post"]["parameters"].as_array().unwrap().len(), 4);
    let manual =
        std::fs::read_to_string(testsieve_test_support::source_root().join("docs/http.md"))
            .unwrap();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let method = methods.as_object().unwrap().keys().next().unwrap().to_uppercase();
        let status = Request::new(address(&sidecar), &method, path, "").send().status;
        let of_get = match path.as_str() {
            "/selection" | "/v1/report/selection" | "/v1/report/summary" => 422,
            "/v1/eiffel/trace" => 400,
            _ => 200,
        };
        assert_eq!(status, if method == "GET" { of_get } else { 400 }, "{path}");
        assert!(manual.contains(&format!("`{method} {path}`")), "docs/http.md lacks {path}");
    }
}

#[test]
fn each_request_is_one_line_of_json_without_secrets() {
    let project = Project::empty().with_env("TESTSIEVE_TOKEN", "hush-1");
    let (sidecar, log) = with_log(&project);
    Request::get(&sidecar, "/v1/report?key=hush-2").token("hush-1").send();
    Request::get(&sidecar, "/hush-3").token("hush-4").send();
    Request::post(&sidecar, "/v1/selections", r#"{"hush-5": 1}"#).token("hush-1").send();
    crate::limits::terminate(&project, &sidecar);
    let lines: Vec<String> = log.lines().map(Result::unwrap).collect();
    assert!(!lines.concat().contains("hush"), "{lines:?}");
    let facts = |line: &String| {
        let line: Value = serde_json::from_str(line).unwrap();
        json!([line["event"], line["path"], line["status"], line["caller"]])
    };
    let expected = json!([
        ["request", "/v1/report", 200, "admin"],
        ["request", "other", 401, null],
        ["request", "/v1/selections", 400, "admin"],
        ["stopped", null, null, null],
    ]);
    assert_eq!(lines.iter().map(facts).collect::<Value>(), expected);
}

#[test]
fn a_log_that_nobody_reads_stops_nothing() {
    let project = Project::empty();
    let (mut sidecar, _log) = with_log(&project);
    for _ in 0..800 {
        Request::get(&sidecar, "/healthz").send().ok();
    }
    crate::limits::terminate(&project, &sidecar);
    assert!(sidecar.process.wait().unwrap().success());
}
