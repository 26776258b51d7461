//! `backfill`, against a mock of Jenkins' remote API.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use testsieve_test_support::{Ran, Sidecar};

use crate::firmware::*;
use crate::http::{Asked, Mock, reply};

/// `ci:secret`.
const LOGIN: &str = "Basic Y2k6c2VjcmV0";
const BRANCH: &str = "/ci/job/team/job/fw%20tests/job/feature%252Fx/";
const ARTIFACT: &str = "out/a b#1.xml";
const ARTIFACT_IN_URL: &str = "/artifact/out/a%20b%231.xml";

/// Under /ci: the folder `team` with the multibranch project `fw tests`, whose one branch has these
/// builds. Each gives the reply to a request for its artifact.
fn jenkins(builds: BTreeMap<u64, Option<String>>) -> Mock {
    Mock::start(move |asked: &Asked| {
        if asked.header("authorization") != Some(LOGIN) {
            return reply("403 Forbidden", "<html>Authentication required</html>");
        }
        let url = reqwest::Url::parse(&format!("http://jenkins{}", asked.target)).unwrap();
        let tree = url.query_pairs().find(|(name, _)| name == "tree").unwrap_or_default().1;
        let folder = |child: &str| json!({ "jobs": [{ "name": child, "url": "http://elsewhere.invalid/" }] });
        let listing = match (url.path(), url.path().strip_prefix(BRANCH)) {
            ("/ci/job/team/api/json", _) => folder("fw tests"),
            ("/ci/job/team/job/fw%20tests/api/json", _) => folder("feature%2Fx"),
            (_, Some("api/json")) => list_builds(&builds, &tree),
            (_, Some(rest)) if rest.ends_with(ARTIFACT_IN_URL) => {
                return builds[&rest.trim_end_matches(ARTIFACT_IN_URL).parse().unwrap()].clone();
            }
            _ => return reply("404 Not Found", ""),
        };
        reply("200 OK", &listing.to_string())
    })
}

fn list_builds(builds: &BTreeMap<u64, Option<String>>, tree: &str) -> Value {
    let newest_first = builds.keys().rev().map(|number| {
        let artifacts = json!([{ "relativePath": "out/fw.elf" }, { "relativePath": ARTIFACT }]);
        json!({ "number": number, "timestamp": number * 1000, "duration": 5, "building": false, "artifacts": artifacts })
    });
    if !tree.contains("allBuilds[") {
        return json!({ "builds": newest_first.take(100).collect::<Value>() });
    }
    let (start, end) =
        tree.trim_end_matches('}').rsplit_once('{').unwrap().1.split_once(',').unwrap();
    json!({ "allBuilds": newest_first.take(end.parse().unwrap()).skip(start.parse().unwrap()).collect::<Value>() })
}

fn backfill(firmware: &Firmware, sidecar: &Sidecar, jenkins: &Mock, arguments: &[&str]) -> Ran {
    let project = sidecar.serving(&firmware.project).at("..");
    let project = project.with_env("JENKINS_USER_ID", "ci").with_env("JENKINS_API_TOKEN", "secret");
    project.testsieve(&[&["backfill", &format!("{}/ci", jenkins.url)], arguments].concat())
}

fn file(content: &str) -> Option<String> {
    reply("200 OK", content)
}

#[test]
fn all_builds_of_a_folder_are_read_once() {
    let firmware = Firmware::new();
    let sidecar = Sidecar::start(&firmware.project);
    let mut builds: BTreeMap<_, _> =
        (4..=205).map(|number| (number, file(&output("", PASS)))).collect();
    builds.insert(1, file(&firmware.record("gateway")));
    builds.insert(2, file("<testsuite/>"));
    builds.insert(3, file(&output("", PASS)[..200]));
    let jenkins = jenkins(builds);
    backfill(&firmware, &sidecar, &jenkins, &["team"])
        .ok()
        .says("read 205 Jenkins builds: 1 build record, 202 new Robot outputs, 0 recorded before")
        .says("is cut off");
    let branch = "team/fw tests/feature%2Fx";
    backfill(&firmware, &sidecar, &jenkins, &[branch])
        .ok()
        .says("0 new Robot outputs, 202 recorded");
    backfill(&firmware, &sidecar, &jenkins, &[branch, "--since", "1d"])
        .ok()
        .says("read 0 Jenkins builds");
    assert_eq!(firmware.results_in(&firmware.database()), 404);
    // Passes that answer no selection prove nothing.
    assert_eq!(firmware.owed(&sidecar), BOTH);
    assert!(jenkins.asked().iter().all(|asked| asked.header("authorization").is_some()));
}

/// The job `rig`, whose builds gave their output to the Robot plugin, and archived only `artifacts`.
/// `serve` gets a build's number, and a path from its address.
fn jenkins_with_robot_plugin(
    builds: u64,
    artifacts: Value,
    serve: impl Fn(u64, &str) -> Option<String> + Send + Sync + 'static,
) -> Mock {
    Mock::start(move |asked: &Asked| {
        let (first, rest) = asked.target.strip_prefix("/ci/job/rig/")?.split_once('/')?;
        if let Ok(number) = first.parse() {
            return serve(number, rest);
        }
        let actions = json!([{}, null, { "_class": "hudson.plugins.robot.RobotBuildAction" }]);
        let actions = if rest.contains("actions") { actions } else { json!([]) };
        let build = |number| json!({ "number": number, "timestamp": number, "artifacts": artifacts, "actions": actions });
        file(&json!({ "allBuilds": (1..=builds).rev().map(build).collect::<Value>() }).to_string())
    })
}

fn listing(names: &str) -> Option<String> {
    reply("200 OK\r\nContent-Type: text/plain;charset=UTF-8", names)
}

#[test]
fn outputs_that_the_robot_plugin_keeps_are_read() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let (passed, failed) = (output(&firmware.select(&sidecar), PASS), output("", RADIO_FAILS));
    let jenkins =
        jenkins_with_robot_plugin(3, json!([]), move |number, path| match (number, path) {
            (1, "robot/report/*plain*") => listing("log.html\noutput.xml\n"),
            (1, "robot/report/output.xml") => file(&passed),
            (2, "robot/report/*plain*") => listing("rig #2/\n"),
            (2, "robot/report/rig%20%232/*plain*") => listing("output-2.xml\n"),
            (2, "robot/report/rig%20%232/output-2.xml") => file(&failed),
            (3, _) => reply("302 Found\r\nLocation: notfound", ""),
            _ => reply("404 Not Found", ""),
        });
    backfill(&firmware, &sidecar, &jenkins, &["rig"])
        .ok()
        .says("2 new Robot outputs")
        .says("/rig/3/ ran Robot, but has kept no output");
    assert_eq!(firmware.owed(&sidecar), ["radio"]);
}

#[test]
fn an_output_in_both_places_is_read_once_and_a_failed_listing_is_a_gap() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let passed = file(&output(&firmware.select(&sidecar), PASS));
    let with_listing = |listing: Option<String>| {
        let passed = passed.clone();
        let serve =
            move |_, path: &str| if path.ends_with('*') { &listing } else { &passed }.clone();
        jenkins_with_robot_plugin(1, json!([{ "relativePath": "output.xml" }]), serve)
    };
    for gap in [reply("500 Oops", ""), file("<html>Sign in</html>"), listing("again/\n")] {
        backfill(&firmware, &sidecar, &with_listing(gap), &["rig"]).exits(2).says("stopped at");
        assert_eq!(firmware.owed(&sidecar), BOTH);
    }
    backfill(&firmware, &sidecar, &with_listing(listing("output.xml\n")), &["rig"])
        .ok()
        .says("1 new Robot output, 0 recorded before");
}

#[test]
fn the_login_goes_to_jenkins_alone() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let results = output(&firmware.select(&sidecar), PASS);
    let storage = Mock::start(move |asked| match &*asked.target {
        "/first" => reply("302 Found\r\nLocation: /second", ""),
        _ => file(&results),
    });
    let jenkins =
        jenkins([(1, reply(&format!("302 Found\r\nLocation: {}/first", storage.url), ""))].into());
    backfill(&firmware, &sidecar, &jenkins, &["team", "--rig", "r1"]).ok();
    assert_eq!(
        storage.asked().iter().map(|asked| asked.header("authorization")).collect::<Vec<_>>(),
        [None, None]
    );
    let proof = &firmware.ask(&sidecar).json()["skip"][0]["proof"];
    assert_eq!(
        (&proof["job_url"], &proof["rig"]),
        (&json!(format!("{}{BRANCH}1/", jenkins.url)), &json!("r1"))
    );

    let url = format!("{}/ci", jenkins.url);
    firmware.project.testsieve(&["backfill", &url, "team"]).exits(2).says("check JENKINS_USER_ID");
    let ran = firmware
        .project
        .testsieve(&["backfill", &url.replace("//", "//ci:secret@"), "team"])
        .exits(2);
    assert!(!ran.stderr.contains("secret"));
    backfill(&firmware, &sidecar, &jenkins, &["team", "nobody"]).exits(2).says("404");
}

#[test]
fn no_pass_is_recorded_without_the_failures_after_it() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let passed = file(&output(&firmware.select(&sidecar), PASS));
    let failed = file(&output("", RADIO_FAILS));
    let broken_off = failed.clone().map(|reply| reply[..300].to_owned());
    for gap in [reply("500 Oops", ""), broken_off] {
        let jenkins = jenkins([(1, passed.clone()), (2, gap)].into());
        backfill(&firmware, &sidecar, &jenkins, &["team"]).exits(2).says("stopped at");
        assert_eq!(firmware.owed(&sidecar), BOTH);
    }
    backfill(&firmware, &sidecar, &jenkins([(1, passed), (2, failed)].into()), &["team"]).ok();
    assert_eq!(firmware.owed(&sidecar), ["radio"]);
}

#[test]
fn an_old_failure_that_arrives_late_only_makes_more_run() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let old = firmware.select(&sidecar);
    firmware.test(&sidecar, ["FAIL", "PASS"]);
    let jenkins = jenkins([(1, file(&output(&old, RADIO_FAILS)))].into());
    backfill(&firmware, &sidecar, &jenkins, &["team"]).ok();
    assert_eq!(firmware.owed(&sidecar), BOTH);
}

#[test]
fn the_failures_in_a_damaged_output_count() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    for damaged in crate::damaged_outputs::damaged("") {
        firmware.test(&sidecar, PASS);
        assert_eq!(firmware.owed(&sidecar), NONE);
        let jenkins = jenkins([(1, file(&damaged))].into());
        backfill(&firmware, &sidecar, &jenkins, &["team"]).ok().says("only its 1 failed test");
        assert_eq!(firmware.owed(&sidecar), ["radio"]);
    }
}
