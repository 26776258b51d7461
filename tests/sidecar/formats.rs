//! What each format of the ledger and the coverage XML stored still opens whole.
//!
//! A folder in `tests/formats` holds one build of `lamp`, a pass, a failure and a manual verdict.
//! A release that changes a format adds a folder. None is ever edited.

use std::fs;

use serde_json::json;
use testsieve_test_support::{Project, Sidecar, names, source_root};

#[test]
fn every_stored_format_opens_whole() {
    let folders: Vec<_> = fs::read_dir(source_root().join("tests/formats")).unwrap().collect();
    assert!(!folders.is_empty());
    for folder in folders.into_iter().map(|entry| entry.unwrap().path()) {
        let project = Project::empty();
        let ledger = project.outside("sidecar.sqlite");
        fs::copy(folder.join("ledger.sqlite"), &ledger).unwrap();
        project.testsieve(&["ledger", "check", "--database", &ledger]).ok().says("sound");

        let sidecar = Sidecar::start(&project);
        let client = sidecar.serving(&project);
        let results = client.testsieve(&["history", "export"]).ok().stdout;
        assert_eq!(results, fs::read_to_string(folder.join("results.csv")).unwrap());

        let xml = folder.join("coverage.xml");
        let text = fs::read_to_string(&xml).unwrap();
        let commit = &text.split_once("commit=\"").unwrap().1[..40];
        let post = |client: &Project, path: &str, body: serde_json::Value| {
            let curl = format!("curl -fsS -d \"$BODY\" \"$TESTSIEVE_SERVER/v1/{path}\"");
            client.with_env("BODY", &body.to_string()).sh(&curl).json()
        };
        let request = json!({ "product": "lamp", "revision": commit, "max_age": "5000w" });
        let selection = post(&client, "selections", request);
        assert_eq!(names(&selection["skip"], "test"), ["Tests.Boot.Boots"]);
        assert_eq!(names(&selection["run"], "test"), ["Tests.Dimmer.Dims"]);
        assert_eq!(selection["run"][0]["reasons"][0]["kind"], "failed");

        // Read today, the XML gives the build that its own release stored.
        let fresh = Project::empty();
        let other_sidecar = Sidecar::start(&fresh);
        let other = other_sidecar.serving(&fresh);
        other.testsieve(&["upload", xml.to_str().unwrap()]).ok();
        let request = json!({ "product": "lamp", "commits": [commit] });
        let [stored, read_today] = [&client, &other].map(|client| {
            let mut reply = post(client, "coverage", request.clone());
            // A plan's digest covers fields that later formats have dropped.
            reply["builds"][0][0]["checkout"]["plan"].take().as_str().unwrap();
            reply
        });
        assert_eq!(names(&stored["builds"][0][1], "path"), ["main.c", "pins.h"]);
        assert_eq!(read_today, stored);
        let unproved = post(&other, "selections", json!({ "product": "lamp", "revision": commit }));
        let mut tests = names(&unproved["run"], "test");
        tests.sort();
        assert_eq!(tests, ["Tests.Boot.Boots", "Tests.Dimmer.Dims"]);
    }
}
