//! A sidecar that hangs, trickles, floods, or says something well-formed and wrong.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use testsieve_test_support::{Project, Sidecar};

use crate::http::{Mock, Request, address, reply};
use crate::scene::*;

type Edit = fn(&mut Value);

#[derive(Default)]
struct Behaviour {
    behind: String,
    hangs_on: Option<&'static str>,
    hung: usize,
    edit: Option<Edit>,
}

/// Stands between the command line and a real sidecar.
pub struct Relay(Mock, Arc<Mutex<Behaviour>>);

impl Relay {
    pub fn to(sidecar: &Sidecar) -> Self {
        let shared = Arc::new(Mutex::new(Behaviour::default()));
        let behaviour = shared.clone();
        let mock = Mock::start(move |asked| {
            let mut behaviour = behaviour.lock().unwrap();
            if behaviour.hangs_on == Some(&asked.target) {
                behaviour.hung += 1;
                return None;
            }
            let request = Request::new(&behaviour.behind, "POST", &asked.target, &*asked.body);
            let Some(mut answer) = request.try_send() else { return Some(String::new()) };
            let edit = behaviour.edit.filter(|_| asked.target != "/v1/uses");
            if let (200, Some(edit)) = (answer.status, edit) {
                let mut value = serde_json::from_str(&answer.body).unwrap();
                edit(&mut value);
                answer.body = value.to_string();
            }
            reply(&format!("{} Passed on", answer.status), &answer.body)
        });
        let relay = Self(mock, shared);
        relay.lead_to(sidecar);
        relay
    }

    pub fn serving(&self, project: &Project) -> Project {
        project.with_env("TESTSIEVE_SERVER", &self.0.url)
    }

    pub fn lead_to(&self, sidecar: &Sidecar) {
        self.1.lock().unwrap().behind = address(sidecar).into();
    }

    pub fn hang_on(&self, path: &'static str) {
        self.1.lock().unwrap().hangs_on = Some(path);
    }

    pub fn edit(&self, edit: Edit) {
        self.1.lock().unwrap().edit = Some(edit);
    }

    pub fn mend(&self) {
        let mut behaviour = self.1.lock().unwrap();
        (behaviour.hangs_on, behaviour.edit) = (None, None);
    }

    pub fn asked(&self) -> usize {
        self.0.asked().len()
    }

    pub fn hung(&self) -> usize {
        self.1.lock().unwrap().hung
    }
}

/// Answers with white space that never ends, `size` bytes at a time.
fn endless(size: usize, pause: Duration) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            std::thread::spawn(move || {
                let _ = stream.read(&mut [0; 1 << 16]);
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                let spaces = vec![b' '; size];
                while stream.write_all(&spaces).is_ok() {
                    std::thread::sleep(pause);
                }
            });
        }
    });
    url
}

#[test]
fn every_command_gets_past_a_broken_sidecar() {
    let local = built();
    let failed = output(&local, "image", "FAIL");
    let answering =
        |status: &'static str, body: String| Mock::start(move |_| reply(status, &body)).url;
    let servers = [
        Mock::start(|_| None).url,
        endless(1, Duration::from_millis(20)),
        endless(1 << 20, Duration::ZERO),
        answering("200 OK", "<html>Sign in</html>".into()),
        answering("200 OK", r#"{"id": "1", "product": "ima"#.into()),
        answering("500 Oops", json!({ "error": "é".repeat(50_000) }).to_string()),
    ];
    for server in servers {
        let project =
            local.with_env("TESTSIEVE_SERVER", &server).with_env("TESTSIEVE_TIMEOUT", "300ms");
        let run = |script: &str| project.try_sh(&format!("timeout 60 {script}"));
        assert_nothing_is_skipped("image", run);
        assert!(run("testsieve select -p image --format json").stdout.len() < 20_000);
        assert_builds_end_as_their_commands("plain", run);
        run("testsieve collect -p plain").ok().says("<coverage").says("will be sent later");
        run(&format!("testsieve record -p image {failed}")).ok().says("are kept");
        run("testsieve fetch").exits(2).says("the sidecar at");
        run("testsieve affected").ok();
    }
    assert_eq!(local.sh("ls .git/testsieve/spool/*/*.results").stdout.lines().count(), 6);
}

#[test]
fn a_well_formed_selection_that_is_wrong_skips_nothing() {
    let local = built();
    let sidecar = Sidecar::start(&local);
    let relay = Relay::to(&sidecar);
    let project = relay.serving(&local);
    record(&project, "image", "FAIL");
    assert_eq!(project.owed_sets("image"), ["one"]);
    let edits: [Edit; 7] = [
        |answer| answer["product"] = json!("plain"),
        |answer| answer["run"] = json!([]),
        |answer| answer["run"] = json!([answer["run"][0], answer["run"][0]]),
        |answer| answer["test_sets"] = json!([]),
        |answer| answer["sets"] = json!([]),
        |answer| answer["run"][0]["test"] = json!("Tests.One.Other"),
        |answer| (answer["run"][0]["set"], answer["test_sets"]) = (json!("two"), json!(["two"])),
    ];
    for edit in edits {
        relay.edit(edit);
        assert_nothing_is_skipped("image", |script| project.try_sh(script));
    }
    relay.edit(|answer| (answer["deferred"], answer["run"]) = (answer["run"].take(), json!([])));
    project.testsieve(&["verify", "-p", "image"]).exits(1);

    relay.mend();
    let partial = project.select("image", &[]).to_string();
    let deaf = Mock::start(move |_| reply("200 OK", &partial));
    let full = local.select("image", &["--all", "--server", &deaf.url]);
    assert_eq!(full["test_sets"], json!(BOTH));
}

#[test]
fn results_stay_until_the_sidecar_confirms_these_very_ones() {
    let local = built();
    let sidecar = Sidecar::start(&local);
    let relay = Relay::to(&sidecar);
    let project = relay.serving(&local);
    let failed = output(&project, "image", "FAIL");
    let edits: [Edit; 2] = [
        |answer| answer["outputs"][0]["name"] = json!("another.xml"),
        |answer| answer["outputs"][0]["tests"] = json!(0),
    ];
    for edit in edits {
        relay.edit(edit);
        project.testsieve(&["record", "-p", "image", &failed]).ok().says("are kept");
    }
    relay.mend();
    project.testsieve(&["upload"]).ok();
    assert_eq!(project.sh("find .git -name '*.results*'").stdout, "");
}

#[test]
fn a_coverage_run_keeps_its_failures_when_the_sidecar_fails_after_it() {
    let local = built();
    local.replace(
        "testsieve.toml",
        "build = 'sh build.sh image'",
        "build = 'cd out/image; cc --coverage -MD -c ../../src/main.c; cc --coverage -o fw main.o'\ncoverage = {}",
    );
    local.write("src/main.c", "int main(void) { return 0; }\n");
    local.append(
        "tests/two.robot",
        "    Environment Variable Should Not Be Set    TESTSIEVE_TOKEN\n",
    );
    local.sh("git commit -qanm Instrument; rm out/image/*; testsieve build -p image");
    let sidecar = Sidecar::start(&local);
    let relay = Relay::to(&sidecar);
    let project = relay.serving(&local);
    pass(&project, "image");
    project.write("../fail-one", "");
    relay.hang_on("/v1/results");
    let coverage_run = "testsieve coverage run -p image --timeout 3s";
    project.with_env("TESTSIEVE_TOKEN", "secret").try_sh(coverage_run).exits(1).says("are kept");
    relay.mend();
    assert_eq!(project.owed_sets("image"), ["one"]);

    let broken = Mock::start(|_| reply("200 OK", "<html>"));
    local
        .with_env("TESTSIEVE_SERVER", &broken.url)
        .try_sh(coverage_run)
        .exits(2)
        .says("cannot be read");
    local.try_sh(&format!("ulimit -f 0; {coverage_run}")).exits(2).says("ledger");
}
