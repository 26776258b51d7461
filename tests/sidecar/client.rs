//! The command line, with a sidecar that is well, down, hanging or confused.

use std::time::{Duration, Instant};

use serde_json::json;
use testsieve_test_support::{Project, Sidecar, names};

use crate::eventually;
use crate::firmware::*;
use crate::http::{Mock, Request, address, reply};

#[track_caller]
fn assert_selects_everything(project: &Project, server: &str, cause: &str) {
    let project = project.with_env("TESTSIEVE_SERVER", server);
    let select = ["select", "--product", "gateway", "--format", "json", "--timeout", "2s"];
    let ran = project.testsieve(&select).ok();
    assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    assert!(ran.json()["fallback"].as_str().unwrap().contains(cause));
    assert_eq!(names(&ran.json()["run"], "set"), BOTH);
}

#[test]
fn everything_runs_when_the_sidecar_is_down_hangs_or_talks_nonsense() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let project = &firmware.project;
    assert_selects_everything(project, &Mock::start(|_| None).url, "timed out");
    let no_tests = json!({ "id": "1", "product": "gateway", "test_sets": [], "sets": [], "run": [], "skip": [], "deferred": [] });
    let elsewhere = Mock::start(|_| None);
    for (answer, cause) in [
        (Some("SSH-2.0\r\n".into()), "did not answer"),
        (Some(String::new()), "did not answer"),
        (Some("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{".into()), "broke off"),
        (reply("200 OK", "<html>Sign in</html>"), "cannot be read"),
        (reply("200 OK", "{}"), "cannot be read"),
        (reply("200 OK", &no_tests.to_string()), "does not list"),
        (reply("502 Bad Gateway", ""), "502"),
        (reply("401 Unauthorized", r#"{"error": "who?"}"#), "who?"),
        (reply("409 Conflict", r#"{"error": "more"}"#), "documents"),
        (reply(&format!("307 Elsewhere\r\nLocation: {}", elsewhere.url), ""), "307"),
    ] {
        let no_uses =
            json!({ "facts": [], "volatile": [], "last": { "groups": {}, "suites": {} } });
        let mock = Mock::start(move |asked| match &*asked.target {
            "/v1/uses" => reply("200 OK", &no_uses.to_string()),
            _ => answer.clone(),
        });
        assert_selects_everything(project, &mock.url, cause);
    }
    assert!(elsewhere.asked().is_empty());
    let url = sidecar.url.clone();
    drop(sidecar);
    assert_selects_everything(project, &url, "did not answer");
}

#[test]
fn results_from_an_outage_arrive_exactly_once() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    // It passes requests on, and loses the first three replies: a timeout after the commit.
    let (behind, lost) = (address(&sidecar).to_owned(), std::sync::atomic::AtomicUsize::new(0));
    let proxy = Mock::start(move |asked| {
        let answer = Request::new(&behind, "POST", &asked.target, asked.body.clone()).send();
        match lost.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0..3 => Some(String::new()),
            _ => reply(&format!("{} Passed on", answer.status), &answer.body),
        }
    });
    let project = firmware.project.with_env("TESTSIEVE_SERVER", &proxy.url);
    let selection = firmware.select(&sidecar);
    for statuses in [PASS, RADIO_FAILS, PASS] {
        project.write("../output.xml", output(&selection, statuses));
        project
            .testsieve(&["record", "--product", "gateway", "../output.xml"])
            .ok()
            .says("are kept");
    }
    assert_eq!(firmware.results_in(&firmware.database()), 2);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| project.testsieve(&["upload"]).ok());
        }
    });
    assert_eq!(firmware.results_in(&firmware.database()), 6);
    assert_eq!(project.sh("find .git -name '*.results'").stdout, "");
    assert_eq!(firmware.owed(&sidecar), ["radio"]);
}

#[test]
fn long_messages_do_not_keep_failures_from_the_sidecar() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    firmware.test(&sidecar, PASS);
    let failed =
        format!(r#"<test name="More"><status status="FAIL">{}</status></test>"#, "x".repeat(2000));
    let results = output("", PASS).replacen("<test ", &(failed.repeat(17_000) + "<test "), 1);
    firmware.project.write("../output.xml", results);
    let record = ["record", "--product", "gateway", "--timeout", "60s", "../output.xml"];
    sidecar.serving(&firmware.project).testsieve(&record).ok().says("17000 failed");
    assert_eq!(firmware.owed(&sidecar), ["power"]);
}

#[test]
fn coverage_that_was_made_offline_can_be_uploaded() {
    let firmware = Firmware::new();
    firmware.record("gateway");
    let sidecar = Sidecar::start(&firmware.project);
    let outside = sidecar.serving(&firmware.project).at("..");
    outside.sh("head -c 300 dep.xml > cut.xml");
    outside.testsieve(&["upload", "dep.xml", "cut.xml"]).exits(2).says("cut.xml");
    firmware.ask(&sidecar).refused(422, "no build");
    outside.testsieve(&["upload", "dep.xml"]).ok().says(&firmware.revision);
    assert_eq!(firmware.test(&sidecar, PASS)["clean"], 2);
}

#[test]
fn a_laptop_fetches_coverage_and_its_hook_never_waits() {
    let firmware = Firmware::new();
    let sidecar = Sidecar::start(&firmware.project);
    let ci = sidecar.serving(&firmware.project);
    ci.write("radio.c", "int radio;\n");
    ci.append(
        "build.sh",
        "[ $1 = sensor ] || radio=radio.c; echo \"out/$1.o: main.c $radio\" > out/$1.d\n",
    );
    ci.replace(
        "testsieve.toml",
        "gateway.bin\"]",
        "gateway.bin\"]\ndepfiles = [\"out/gateway.d\"]",
    );
    ci.append("testsieve.toml", "depfiles = [\"out/sensor.d\"]\n");
    ci.commit("Add the radio");
    ci.build("gateway");
    ci.build("sensor");
    let clone = |name: &str| {
        ci.sh(&format!("git clone -q . ../{name}"));
        let laptop = ci.at(&format!("../{name}"));
        laptop.testsieve(&["hook", "install"]).ok();
        laptop.append("radio.c", "int more;\n");
        laptop
    };

    let laptop = clone("fetches");
    assert_eq!(laptop.affected(&[]), ["gateway", "sensor"]);
    laptop.testsieve(&["fetch"]).ok().says("gateway: ");
    assert_eq!(laptop.affected(&[]), ["gateway"]);

    let laptop = clone("refreshes");
    laptop.commit("Change the radio");
    laptop.append("radio.c", "int most;\n");
    eventually(|| laptop.affected(&[]) == ["gateway"]);

    let hanging = Mock::start(|_| None);
    let laptop = clone("hangs")
        .with_env("TESTSIEVE_SERVER", &hanging.url)
        .with_env("TESTSIEVE_TIMEOUT", "20s");
    let start = Instant::now();
    laptop.commit("Change the radio");
    assert!(start.elapsed() < Duration::from_secs(15));
    eventually(|| !hanging.asked().is_empty());
}
