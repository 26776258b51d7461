//! Pipelines that have nothing but curl.

use serde_json::{Value, json};
use testsieve_test_support::{Sidecar, names};

use crate::firmware::*;
use crate::http::Request;

fn ask(sidecar: &Sidecar, question: Value) -> Value {
    Request::post(sidecar, "/v1/selections", question.to_string()).send().json()
}

#[test]
fn curl_and_robot_alone_prune_the_sets() {
    let firmware = Firmware::new();
    let sidecar = Sidecar::start(&firmware.project);
    let shell = firmware.project.with_env("URL", &sidecar.url);
    firmware.record("gateway");
    let built = shell.sh("curl -fsS --data-binary @../dep.xml $URL/v1/builds").json();
    assert_eq!(built["revision"], firmware.revision);

    let question = json!({ "product": "gateway", "revision": firmware.revision, "test_sets": ["radio", "new", "power"] });
    let select = || {
        shell
            .with_env("BODY", &question.to_string())
            .sh(r#"curl -fsS -d "$BODY" $URL/v1/selections"#)
            .json()
    };
    let first = select();
    assert_eq!(first["test_sets"], json!(["radio", "new", "power"]));

    shell.with_env("ID", first["id"].as_str().unwrap()).sh(
        r#"robot --quiet -d .. --log NONE --report NONE --suite radio tests
        gzip < ../output.xml | curl -fsS -H 'Content-Encoding: gzip' --data-binary @- "$URL/v1/results?selection=$ID&rig=r1""#,
    );
    let second = select();
    assert_eq!(second["test_sets"], json!(["new", "power"]));
    assert_eq!(second["skip"][0]["proof"]["rig"], "r1");
}

#[test]
fn what_is_unknown_stays_in() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    firmware.test(&sidecar, PASS);
    let sets = |product: &str, revision: &str| {
        let question = json!({ "product": product, "revision": revision, "test_sets": BOTH });
        names(&ask(&sidecar, question)["test_sets"], "")
    };
    assert_eq!(sets("gateway", &firmware.revision[..7]), NONE);
    for revision in [&"0".repeat(40), &firmware.revision[..6], "", "main", "%"] {
        assert_eq!(sets("gateway", revision), BOTH, "{revision}");
    }
    assert_eq!(sets("sensor", &firmware.revision), BOTH);
    let unnamed = ask(&sidecar, json!({ "product": "gateway", "revision": "0000000" }));
    assert_eq!(unnamed["test_sets"], json!(BOTH));
    // An empty list would read as "run nothing".
    let question = json!({ "product": "valve", "revision": firmware.revision }).to_string();
    Request::post(&sidecar, "/v1/selections", question).send().refused(422, "test_sets");
}

#[test]
fn a_build_of_a_dirty_tree_has_no_revision() {
    let firmware = Firmware::new();
    let sidecar = Sidecar::start(&firmware.project);
    firmware.project.append("main.c", "int more;\n");
    let built = Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().json();
    assert_eq!(built["revision"], Value::Null);
    assert!(firmware.test(&sidecar, PASS)["history_only"].is_string());
    assert_eq!(firmware.owed(&sidecar), BOTH);
}

#[test]
fn a_set_stays_in_while_any_build_of_the_revision_owes_it() {
    let (mut firmware, sidecar) = Firmware::with_sidecar();
    firmware.test(&sidecar, PASS);
    assert_eq!(firmware.owed(&sidecar), NONE);
    firmware.project = firmware.project.with_env("FLAVOUR", "debug");
    Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().ok();
    assert_eq!(firmware.owed(&sidecar), BOTH);
    // Nobody knows which of the two these ran on.
    firmware.test(&sidecar, PASS);
    assert_eq!(firmware.owed(&sidecar), BOTH);
}

#[test]
fn one_call_answers_for_all_products() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    Request::post(&sidecar, "/v1/builds", firmware.record("sensor")).send().ok();
    firmware.test(&sidecar, RADIO_FAILS);
    let all = |question: Value| {
        Request::post(&sidecar, "/v1/selections/all", question.to_string()).send()
    };
    let products = &all(json!({ "revision": firmware.revision })).json()["products"];
    assert_eq!(names(products, "product"), ["gateway", "sensor"]);
    assert_eq!(products[0]["test_sets"], json!(["radio"]));
    assert_eq!(products[1]["test_sets"], json!(BOTH));
    all(firmware.question()).refused(422, "leave out `product`");
}
