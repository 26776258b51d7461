//! The failures in a damaged output count, by every way in.

use testsieve_test_support::Sidecar;

use crate::eventually;
use crate::firmware::*;
use crate::http::Request;

/// Each holds a failure of `radio`, and a pass of `power` that proves nothing.
pub fn damaged(selection: &str) -> [String; 2] {
    let whole = output(selection, RADIO_FAILS);
    let deep = format!("{}{}<kw ", "<kw>".repeat(6000), "</kw>".repeat(6000));
    [whole[..whole.rfind("</test>").unwrap()].into(), whole.replacen("<kw ", &deep, 1)]
}

/// `deliver` gets a sidecar at which everything has passed.
fn for_each_damage(options: &[&str], deliver: impl Fn(&Firmware, &Sidecar, String)) {
    for kind in 0..2 {
        let firmware = Firmware::new();
        firmware.project.sh("mkdir ../jobs");
        let sidecar = firmware.serve(&firmware.database(), options);
        Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().ok();
        firmware.test(&sidecar, PASS);
        assert_eq!(firmware.owed(&sidecar), NONE);
        deliver(&firmware, &sidecar, damaged(&firmware.select(&sidecar))[kind].clone());
        eventually(|| firmware.owed(&sidecar) == ["radio"]);
    }
}

#[test]
fn over_http() {
    for_each_damage(&[], |_, sidecar, output| {
        let reply = Request::post(sidecar, "/v1/results?product=gateway", output).send();
        assert_eq!(reply.status, 400);
        assert!(reply.body.contains("only its 1 failed test can count"), "{}", reply.body);
    });
}

#[test]
fn in_a_watched_folder() {
    for_each_damage(&["--watch", "../jobs"], |firmware, _, output| {
        firmware.project.write("../jobs/output.xml", output)
    });
}

#[test]
fn through_record() {
    for_each_damage(&[], |firmware, sidecar, output| {
        firmware.project.write("../output.xml", output);
        let project = sidecar.serving(&firmware.project);
        project.testsieve(&["record", "-p", "gateway", "../output.xml"]).exits(2);
    });
}
