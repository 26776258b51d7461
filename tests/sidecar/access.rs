//! Tokens, and pages in a browser.

use testsieve_test_support::Sidecar;

use crate::firmware::*;
use crate::http::{Request, address};

fn token(firmware: &Firmware, arguments: &[&str]) -> String {
    let database = firmware.database();
    let arguments = [&["token", "--database", &database], arguments].concat();
    firmware.project.testsieve(&arguments).ok().stdout.trim().into()
}

#[test]
fn any_address_but_loopback_needs_a_token() {
    let project = Firmware::new().project;
    for project in [project.with_env("TESTSIEVE_TOKEN", " "), project] {
        project.testsieve(&["serve", "--listen", "0.0.0.0:0"]).exits(2).says("needs a token");
    }
}

#[test]
fn with_a_token_only_the_health_check_is_open() {
    let project = Firmware::new().project.with_env("TESTSIEVE_TOKEN", "secret");
    let sidecar = Sidecar::start(&project);
    let document = Request::get(&sidecar, "/openapi.json").token("secret").send().json();
    let paths = document["paths"].as_object().unwrap().keys().map(String::as_str);
    for path in paths.chain(["/nowhere", "/healthz/"]).filter(|path| *path != "/healthz") {
        for method in ["GET", "POST"] {
            let request = || Request::new(address(&sidecar), method, path, "");
            request().send().refused(401, "token");
            request().token("secre").send().refused(401, "token");
            request().token("").send().refused(401, "token");
            assert_ne!(request().token("secret").send().status, 401);
        }
    }
    Request::get(&sidecar, "/healthz").send().ok();
    Request::get(&sidecar, "/").token("secret").header("Host", "sidecar.example").send().ok();
}

#[test]
fn named_tokens_are_stored_hashed_and_may_be_read_only() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let results = output(&firmware.select(&sidecar), PASS);
    let ci = token(&firmware, &["create", "ci"]);
    let laptop = token(&firmware, &["create", "laptop", "--read-only"]);
    assert_eq!(token(&firmware, &["list"]), "ci      writes\n  laptop  read-only");
    let listed =
        r#"{"tokens":[{"name":"ci","read_only":false},{"name":"laptop","read_only":true}]}"#;
    assert_eq!(token(&firmware, &["list", "--format", "json"]), listed);
    for name in ["ci", "admin", "(watch)"] {
        firmware
            .project
            .testsieve(&["token", "create", name, "--database", &firmware.database()])
            .exits(2);
    }
    firmware.project.try_sh(&format!("grep -a -e {ci} -e {laptop} ../sidecar.sqlite*")).exits(1);

    firmware.ask(&sidecar).refused(401, "token");
    let post = |path, body: &str, token| Request::post(&sidecar, path, body).token(token).send();
    post("/v1/selections", &firmware.question().to_string(), &laptop).ok();
    post("/v1/results", &results, &laptop).refused(403, "read-only");
    post("/v1/builds", &firmware.record("sensor"), &laptop).refused(403, "read-only");
    post("/v1/revocations", r#"{"rig":"a","since":"1d","reason":"b"}"#, &laptop)
        .refused(403, "read-only");
    post("/v1/results", &results, &ci).ok();

    token(&firmware, &["remove", "ci"]);
    post("/v1/results", &results, &ci).refused(401, "token");
    token(&firmware, &["remove", "laptop"]);
    firmware.ask(&sidecar).refused(401, "token");
}

#[test]
fn a_release_can_trust_one_token_alone() {
    let firmware = Firmware::new();
    let tokens = ["ci", "laptop"].map(|name| token(&firmware, &["create", name]));
    let sidecar = Sidecar::start(&firmware.project);
    let [ci, laptop] =
        tokens.map(|token| sidecar.serving(&firmware.project).with_env("TESTSIEVE_TOKEN", &token));
    let verify = ["verify", "--product", "gateway", "--trust", "ci"];
    laptop.build("gateway");
    laptop.test("gateway");
    ci.testsieve(&verify[..3]).ok();
    ci.testsieve(&verify).exits(1).says("NOT verified");
    ci.testsieve(&[
        "record",
        "--product",
        "gateway",
        &ci.run_robot("gateway", &["--trust", "ci"], &[]),
    ])
    .ok();
    ci.testsieve(&verify).ok().says("recorded by: ci");
    drop(sidecar);
    ci.testsieve(&verify).exits(1);
}

#[test]
fn a_foreign_page_cannot_use_an_open_sidecar() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let results = output(&firmware.select(&sidecar), PASS);
    let post = |name, value: &str| {
        Request::post(&sidecar, "/v1/results", &*results).header(name, value).send()
    };
    for origin in ["https://pages.example", "null", "http://127.0.0.1:1", "http://localhost"] {
        post("Origin", origin).refused(403, "origin");
    }
    for host in ["pages.example", "localhost.pages.example:7878", "127.0.0.1.pages.example"] {
        post("Host", host).refused(403, "loopback");
        Request::get(&sidecar, "/").header("Host", host).send().refused(403, "loopback");
    }
    assert_eq!(firmware.results_in(&firmware.database()), 0);
    post("Origin", &sidecar.url).ok();
    post("Host", "localhost:7878").ok();
    post("Host", "[::1]:7878").ok();
}
