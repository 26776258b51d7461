//! Bad, large and slow requests, and shutting down.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use testsieve_test_support::{Project, Sidecar};

use crate::eventually;
use crate::firmware::*;
use crate::http::{Reply, Request, address, connect};

fn gzipped(project: &Project, script: &str) -> Vec<u8> {
    project.sh(&format!("{{ {script}; }} | gzip -1 > ../body.gz"));
    std::fs::read(project.outside("body.gz")).unwrap()
}

pub fn terminate(project: &Project, sidecar: &Sidecar) {
    project.sh(&format!("kill -TERM {}", sidecar.process.id()));
}

#[test]
fn bad_bodies_are_refused_and_leave_the_ledger_as_it_was() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let (record, results) = (firmware.record("sensor"), output(&firmware.select(&sidecar), PASS));
    let rows = |to| {
        firmware
            .project
            .testsieve(&["ledger", "backup", to, "--database", &firmware.database()])
            .ok()
            .stdout
    };
    let before = rows("../before.sqlite");
    let post = |path, body: &[u8]| Request::post(&sidecar, path, body).send();
    for path in ["/v1/builds", "/v1/selections", "/v1/results", "/v1/revocations", "/v1/coverage"] {
        for body in [&b""[..], b"{", b"[]", b"null", b"{\"product\": 7}", b"\xff\xfe\0", b"<a/>"] {
            post(path, body).refused(400, "request body");
        }
    }
    post("/v1/selections", br#"{"product": "gateway", "enviroment": "lab"}"#)
        .refused(400, "enviroment");
    post("/v1/selections", br#"{"product": "gateway"}"#).refused(422, "revision");
    post("/v1/selections?environment=lab", firmware.question().to_string().as_bytes())
        .refused(400, "query");
    for (path, xml) in [("/v1/builds", &record), ("/v1/results", &results)] {
        for length in (1..xml.trim_end().len()).step_by(xml.len() / 20) {
            post(path, &xml.as_bytes()[..length]).refused(400, "request body");
        }
        let encoded =
            |name| Request::post(&sidecar, path, &**xml).header("Content-Encoding", name).send();
        encoded("gzip").refused(400, "unpacked");
        encoded("br").refused(415, "gzip");
    }
    post("/v1/results?product=sensor", results.as_bytes()).refused(422, "not for sensor");
    post("/v1/results?rigg=a", results.as_bytes()).refused(400, "rigg");
    post("/v1/results", output("", PASS).as_bytes()).refused(422, "needs a product");
    post("/metrics", b"").refused(405, "method");
    post("/v2/results", b"").refused(404, "openapi");
    assert_eq!(rows("../after.sqlite"), before);
}

#[test]
fn deep_nesting_is_refused() {
    let (_firmware, sidecar) = Firmware::with_sidecar();
    let deep = |start: &str, level: &str| start.to_owned() + &level.repeat(100_000);
    let post = |path, body| Request::post(&sidecar, path, body).send();
    post("/v1/builds", deep(r#"{"build": {"extra": "#, "[")).refused(400, "recursion limit");
    post("/v1/results", deep("<robot>", "<suite>")).refused(400, "nested too deeply");
    post("/v1/results", deep("<robot><suite><test>", "<kw>")).refused(400, "nested too deeply");
    post("/v1/builds", deep("", "<coverage>")).refused(400, "coverage XML");
}

#[test]
fn large_bodies_are_refused_before_they_are_sent_or_once_unpacked() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let announce = |path, bytes: u64| {
        Request::post(&sidecar, path, "").header("Content-Length", &bytes.to_string()).send()
    };
    announce("/v1/selections", (32 << 20) + 1).refused(413, "32 MiB");
    announce("/v1/results", (256 << 20) + 1).refused(413, "256 MiB");
    let post = |path, script| {
        Request::post(&sidecar, path, gzipped(&firmware.project, script))
            .header("Content-Encoding", "gzip")
            .send()
    };
    post("/v1/selections", "head -c 33M /dev/zero").refused(413, "32 MiB");
    // Members of a gzip file add up.
    let blanks = gzipped(&firmware.project, "head -c 1M /dev/zero | tr '\\0' ' '").repeat(257);
    let body = [gzipped(&firmware.project, "echo '<robot>'"), blanks].concat();
    Request::post(&sidecar, "/v1/results", body)
        .header("Content-Encoding", "gzip")
        .send()
        .refused(413, "256 MiB");
    let chunked = "head -c 33M /dev/zero | curl -sS -T - -X POST $URL/v1/builds";
    firmware.project.with_env("URL", &sidecar.url).try_sh(chunked).says("32 MiB");
}

#[test]
#[cfg(target_os = "linux")]
fn many_large_bodies_at_once_take_little_memory() {
    let (_firmware, sidecar) = Firmware::with_sidecar();
    let request = Request::post(&sidecar, "/v1/builds", vec![b'x'; 20 << 20]);
    std::thread::scope(|scope| {
        for _ in 0..24 {
            scope.spawn(|| request.send().refused(400, "JSON"));
        }
    });
    assert!(peak_mib(&sidecar) < 250);
}

#[cfg(target_os = "linux")]
fn peak_mib(sidecar: &Sidecar) -> u32 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", sidecar.process.id())).unwrap();
    let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
    peak.parse::<u32>().unwrap() >> 10
}

#[test]
#[cfg(target_os = "linux")]
fn a_failure_with_a_huge_message_stands_and_takes_little_memory() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let project = &firmware.project;
    let mebibyte = gzipped(project, "head -c 1M /dev/zero | tr '\\0' x");
    for (mib, status) in [(200, 200), (300, 413)] {
        firmware.test(&sidecar, PASS);
        assert_eq!(firmware.owed(&sidecar), NONE);
        let results = output(&firmware.select(&sidecar), RADIO_FAILS);
        let (start, end) = results.split_once(r#""FAIL" elapsed="1800"/>"#).unwrap();
        project.write("../start", format!(r#"{start}"FAIL">"#));
        project.write("../end", format!("</status>{end}"));
        let [start, end] = ["cat ../start", "cat ../end"].map(|script| gzipped(project, script));
        let request =
            Request::post(&sidecar, "/v1/results", [start, mebibyte.repeat(mib), end].concat());
        assert_eq!(request.header("Content-Encoding", "gzip").send().status, status);
        assert_eq!(firmware.owed(&sidecar), ["radio"]);
    }
    assert!(peak_mib(&sidecar) < 150);
    let page = Request::get(&sidecar, "/v1/report/test?name=Tests.Radio.Works").send().ok().body;
    assert!(page.contains(&format!("\"{}\"", "x".repeat(2000))), "{page}");
}

#[test]
fn slow_clients_are_cut_off_and_hold_up_nobody() {
    let firmware = Firmware::new();
    let sidecar = firmware.serve(&firmware.database(), &["--patience", "1s"]);
    let silent = connect(address(&sidecar)).unwrap();
    let mut half_a_head = connect(address(&sidecar)).unwrap();
    half_a_head.write_all(b"POST /v1/results HTTP/1.1\r\nHo").unwrap();
    let begin = || {
        Request::post(&sidecar, "/v1/results", "<")
            .header("Content-Length", "9999")
            .begin()
            .unwrap()
    };
    let stalled: Vec<_> = (0..20).map(|_| begin()).collect();
    let mut dripping = begin();
    Request::get(&sidecar, "/v1/report").send().ok();
    eventually(|| dripping.write_all(b" ").is_err());
    for stream in stalled {
        Reply::read(stream).unwrap().refused(408, "too slowly");
    }
    for mut stream in [silent, half_a_head] {
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn a_shutdown_finishes_the_requests_that_have_begun() {
    let (firmware, mut sidecar) = Firmware::with_sidecar();
    let results = output(&firmware.select(&sidecar), PASS);
    let request = Request::post(&sidecar, "/v1/results", "")
        .header("Content-Length", &results.len().to_string());
    let mut begun = request.header("Expect", "100-continue").begin().unwrap();
    begun.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    terminate(&firmware.project, &sidecar);
    eventually(|| connect(address(&sidecar)).is_err());
    begun.write_all(results.as_bytes()).unwrap();
    Reply::read(begun).unwrap().ok();
    assert!(sidecar.process.wait().unwrap().success());
    assert_eq!(firmware.results_in(&firmware.database()), 2);
}

#[test]
fn a_shutdown_does_not_wait_for_an_endless_upload() {
    let firmware = Firmware::new();
    let mut sidecar = firmware.serve(&crate::postgres::new_database(), &["--patience", "1s"]);
    let request = Request::post(&sidecar, "/v1/results", "").header("Content-Length", "200000000");
    let mut upload = request.header("Expect", "100-continue").begin().unwrap();
    upload.read_exact(&mut [0; 12]).unwrap();
    terminate(&firmware.project, &sidecar);
    let start = Instant::now();
    eventually(|| upload.write_all(&[b' '; 20_000]).is_err());
    assert!(sidecar.process.wait().unwrap().success());
    assert!(start.elapsed() < Duration::from_secs(15));
}
